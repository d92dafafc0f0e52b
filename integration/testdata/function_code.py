"""Prints where the function's code is, after SAM's transform with the default parameters.

    function_code.py TEMPLATE
"""

import json
import sys
from pathlib import Path

from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse


def main() -> None:
    template = transform(yaml_parse(Path(sys.argv[1]).read_text()), {}, None)
    code = template["Resources"]["PollerFunction"]["Properties"]["Code"]
    print(json.dumps({key: template["Parameters"][value["Ref"]]["Default"] for key, value in code.items()}))


main()
