"""`vidstate demo`. Each scene is a file `demo_NAME.py` beside this one, with a function `show(folder)`."""

import importlib
from pathlib import Path
from typing import Annotated

from typer import Option

from vidstate.files import prepare_folder


def demo(output: Annotated[Path, Option("--output", "-o", help="The folder for the videos and results.")]) -> None:
    """Render small scenes with known truth, run the pipelines on them, and compare."""
    prepare_folder(output)
    for scene in sorted(Path(__file__).parent.glob("demo_*.py")):
        importlib.import_module(f"{__package__}.{scene.stem}").show(output)
