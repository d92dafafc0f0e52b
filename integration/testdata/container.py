"""Prints, as JSON, what `sam local invoke ARGS...` would give its container.

SAM's own code reads the arguments, samconfig.toml, the template and the
variables file. Only the part that needs Docker is replaced.
"""

import json
import os
import sys
from pathlib import Path
from unittest.mock import create_autospec, patch

from samcli.cli.main import cli as sam
from samcli.commands.local.invoke import cli as invoke
from samcli.lib.providers.sam_function_provider import SamFunctionProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider
from samcli.local.lambdafn.env_vars import EnvironmentVariables


def parse_arguments() -> tuple[str, str, str, dict[str, str]]:
    """Returns the template, the event, the variables file and the parameters."""
    run = create_autospec(invoke.do_cli)
    with patch.object(invoke, "do_cli", run):
        sam.main(["local", "invoke", *sys.argv[1:]], prog_name="sam", standalone_mode=False)
    given = dict(zip(invoke.do_cli.__code__.co_varnames, run.call_args.args))
    return given["template"], given["event"], given["env_vars"], given["parameter_overrides"]


def main() -> None:
    template, event, variables_file, parameters = parse_arguments()
    stacks, _ = SamLocalStackProvider.get_stacks(template, parameter_overrides=parameters)
    (function,) = SamFunctionProvider(stacks).get_all()
    variables = EnvironmentVariables(
        function.name,
        function.memory,
        function.timeout,
        function.handler,
        function.logging_config,
        variables=function.environment["Variables"],
        override_values=json.loads(Path(variables_file).read_text()).get(function.name),
    ).resolve()
    code_dir = os.path.abspath(function.codeuri)
    print(json.dumps({"codeDir": code_dir, "event": Path(event).read_text(), "variables": variables}))


main()
