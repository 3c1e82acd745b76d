"""`vidstate score`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vidstate.cli.options import seconds_option
from vidstate.cli.terminal import plain

COUNTS = ["true", "found", "false"]
FIRST = "The number in the name of frame 0's true mask, for regions and masks."


def score(
    files: Annotated[list[Path], Argument(metavar="RESULT TRUTH", hidden=True)],
    tolerance: Annotated[float, seconds_option("Two breakpoints this near match.")] = 2.0,
    least_gap: Annotated[float, seconds_option("Drop a true breakpoint so soon after another.")] = 0.0,
    margin: Annotated[float, seconds_option("Leave out breakpoints this near either end.")] = 2.0,
    first: Annotated[int | None, Option(metavar="N", help=FIRST)] = None,
) -> None:
    """Compare segments, layers, regions or masks with ground truth, and print a table.

    Give one pair or more. A RESULT is a command's folder, its main file or masks, or a .jsonl from `watch`.

    \b
    Example:
      vidstate score results/night night.truth.csv --tolerance 5
    """
    import pandas as pd

    from vidstate.video.scoring import kinds

    if len(files) % 2:
        raise ValueError(f"results and truths come in pairs, and {files[-1]} has no truth after it")
    options: dict[str, dict[str, Any]] = {
        "segments": {"tolerance": tolerance, "least_gap": least_gap, "margin": margin},
        "regions": {"first": first},
        "masks": {"first": first},
    }
    rows = []
    for result, truth in zip(files[::2], files[1::2], strict=True):
        kind = kinds.kind_of(result)
        if first is not None and kind not in ("regions", "masks"):
            raise ValueError(f"--first is for regions and masks, and {result} holds {kind}")
        rows.append(kinds.score(result, truth, kind=kind, **options.get(kind, {})))
    table = pd.concat(rows)
    names = [plain(str(result)) for result in files[::2]]
    if len(table) > 1:
        overall = {column: table[column].agg("sum" if column in COUNTS else "mean") for column in table}
        table, names = pd.concat([table.astype(object), pd.DataFrame([overall], dtype=object)]), [*names, "all"]
    table.insert(0, "result", names)
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
