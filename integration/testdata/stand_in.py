"""Prints template.yaml after SAM's transform, with a queue in the function's place.

LocalStack cannot create a function without Docker. It can create all the rest,
and the schedule's rule then sends its event to the queue.
"""

import json
from pathlib import Path

from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse


def main() -> None:
    source = yaml_parse(Path("template.yaml").read_text())
    source["Resources"]["PollerFunction"]["Properties"]["CodeUri"] = "s3://unused/unused"
    template = transform(source, {}, None)
    resources = {name: r for name, r in template["Resources"].items() if not r["Type"].startswith("AWS::Lambda::")}
    resources["PollerFunction"] = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "ticks"}}
    print(json.dumps({**template, "Resources": resources}))


main()
