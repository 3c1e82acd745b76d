"""The `vidstate` command. Each command has its own file, and imports JAX and the video libraries only when run."""

import io
import logging
import os
import re
import sys
import warnings
from importlib.metadata import version
from typing import Annotated

import platformdirs
import typer

from vidstate.cli import activity, demo, layers, predict, propagate, regions, score, sweep, watch
from vidstate.cli.terminal import describe, say
from vidstate.inference.runtime.interrupts import repeat_lost_interrupt

STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
INTERRUPTED = 130

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

for _command in (
    demo.demo,
    activity.activity,
    watch.watch,
    sweep.sweep,
    predict.predict,
    layers.layers,
    regions.regions,
    propagate.propagate,
    score.score,
):
    app.command(short_help=(_command.__doc__ or "").partition("\n")[0])(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"vidstate {version('vidstate')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Latent-state models, and video segmentation built on them."""


def _set_up_jax() -> None:
    """Through the environment, which worker processes inherit: keep compiled code, and leave them room on a GPU."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", platformdirs.user_cache_dir("vidstate"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # A cache that cannot be read or written costs time and changes no result.
    warnings.filterwarnings("ignore", message="Error (reading|writing) persistent compilation cache")


def _refuse_misplaced_streams(arguments: list[str]) -> None:
    """Any other command would take a URL for a missing file, and print it with its password."""
    if arguments[:1] != ["watch"] and any(STREAM.match(argument) for argument in arguments):
        raise ValueError("only `vidstate watch` reads a stream; the other commands need a file")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # accented names survive an ASCII locale
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    _set_up_jax()
    sys.unraisablehook = repeat_lost_interrupt
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    for library in ("distributed.client", "matplotlib"):  # they log what we report in a line, or what costs only time
        logging.getLogger(library).disabled = True
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # they would break into ours
    try:
        _refuse_misplaced_streams(sys.argv[1:])
        app()
    except (ValueError, OSError, MemoryError) as error:
        say(f"error: {describe(error)}")
        sys.exit(1)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:  # all is tidy, but a library that was cut short may have left a thread waiting
            os._exit(INTERRUPTED)
        raise
