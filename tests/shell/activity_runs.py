"""Running a command in this process, through the same entry point as the installed command."""

import contextlib
import io
import warnings
from unittest import mock

import pytest

from vidstate.cli import main


def run(*arguments):
    return run_command("activity", *arguments)


def run_command(*arguments):
    """The exit code and the lines on standard error."""
    errors = io.StringIO()
    with (
        mock.patch("sys.argv", ["vidstate", *map(str, arguments)]),
        mock.patch.dict("os.environ"),
        mock.patch("sys.unraisablehook"),
        warnings.catch_warnings(),
        contextlib.redirect_stderr(errors),
        pytest.raises(SystemExit) as ending,
    ):
        warnings.simplefilter("always", UserWarning)
        main()
    return ending.value.code, errors.getvalue().splitlines()


def complaints(lines):
    return [line for line in lines if line.startswith(("error", "warning"))]
