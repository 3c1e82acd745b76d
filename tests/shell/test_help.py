import re
import shlex

import pytest
import typer
from typer.testing import CliRunner

from vidstate.cli import app

COMMANDS = typer.main.get_command(app).commands


def shown(*command):
    return CliRunner().invoke(app, [*command, "--help"]).stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_a_whole_summary_an_example_that_parses_and_no_python_types(name, tmp_path):
    text = shown(name)
    summary = " ".join(text.split("\n\n")[1].split())
    assert summary.endswith(".") and summary in " ".join(shown().split())
    assert not re.search(r"<(path|int|float|str|list)|\b(Path|None|INTEGER|FLOAT|TEXT)\b", text, re.ASCII)
    examples = re.findall(rf"^ +vidstate {name} (.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(example))
    if "--paper" in text:
        assert text.rindex("\n  --paper") > text.index("\n  --fps")
