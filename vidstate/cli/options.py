"""Arguments and options that several commands share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

Clip = Annotated[Path, Argument(metavar="VIDEO", hidden=True)]  # arguments are told of in the text, without their types
Output = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the results go.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files there that are not vidstate's own results.")]
Fps = Annotated[float | None, Option(metavar="RATE", help="Of images, or of a video without times. [default: 25]")]
RandomSeed = Annotated[int, Option(min=0, metavar="N", help="For the random starts.")]
WithSam = Annotated[bool, Option("--sam", help="Use SAM 2, which the sam extra installs. It is downloaded once.")]
SamModel = Annotated[str | None, Option(metavar="NAME", help="Use this SAM 2: a folder, or a name on Hugging Face.")]
TableFile = Annotated[Path, Argument(metavar="TABLE", hidden=True)]
By = Annotated[list[str] | None, Option(metavar="COLUMN", help="The ids that split the table into sequences.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="The clock. [default: a column of dates, or named time]")]
NoTime = Annotated[bool, Option("--no-time", help="Take the rows as they stand, one step each, whatever their times.")]


def seconds_option(text: str) -> Any:
    return Option(metavar="SECONDS", help=text, parser=_seconds)


def _seconds(given: str | float) -> float:
    from vidstate.video.activities.clock import read_seconds

    with suppress(ValueError):
        return float(given) if (seconds := read_seconds(str(given))) is None else seconds
    raise BadParameter(f"{given!r} is not a length of time such as 5, 5s, 1:30 or 2min")
