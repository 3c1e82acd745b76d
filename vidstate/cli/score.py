"""`vidstate score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from vidstate.cli.options import seconds_option
from vidstate.cli.terminal import plain

COUNTS = ["true", "found", "false"]


def score(
    files: Annotated[list[Path], Argument(metavar="RESULT TRUTH", hidden=True)],
    tolerance: Annotated[float, seconds_option("Two breakpoints this near match.")] = 2.0,
    least_gap: Annotated[float, seconds_option("Drop a true breakpoint so soon after another.")] = 0.0,
    margin: Annotated[float, seconds_option("Leave out breakpoints this near either end.")] = 2.0,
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
    options = {"segments": {"tolerance": tolerance, "least_gap": least_gap, "margin": margin}}
    rows = []
    for result, truth in zip(files[::2], files[1::2], strict=True):
        kind = kinds.kind_of(result)
        rows.append(kinds.score(result, truth, kind=kind, **options.get(kind, {})))
    table = pd.concat(rows)
    names = [plain(str(result)) for result in files[::2]]
    if len(table) > 1:
        overall = {column: table[column].agg("sum" if column in COUNTS else "mean") for column in table}
        table, names = pd.concat([table.astype(object), pd.DataFrame([overall], dtype=object)]), [*names, "all"]
    table.insert(0, "result", names)
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
