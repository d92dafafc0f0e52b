"""Prints a template after SAM's transform, with a queue in the function's place.

    stand_in.py TEMPLATE QUEUE_NAME

LocalStack cannot create a function without Docker. It can create all the rest,
and the schedule's rule then sends its event to the queue.
"""

import json
import sys
from pathlib import Path

from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse


def main() -> None:
    source = yaml_parse(Path(sys.argv[1]).read_text())
    source["Resources"]["PollerFunction"]["Properties"]["CodeUri"] = "s3://unused/unused"
    template = transform(source, {}, None)
    resources = {name: r for name, r in template["Resources"].items() if not r["Type"].startswith("AWS::Lambda::")}
    resources["PollerFunction"] = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": sys.argv[2]}}
    print(json.dumps({**template, "Resources": resources}))


main()
