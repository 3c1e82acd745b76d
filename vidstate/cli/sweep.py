"""`vidstate sweep`: compare models and orders on a table."""

import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vidstate.cli.options import Output, Overwrite
from vidstate.cli.terminal import progress, say
from vidstate.io.files import write_text
from vidstate.io.result_folder import result_folder

MODEL_HELP = (
    "EMISSION or EMISSION:STRUCTURE, such as poisson, student-t:semi-markov or full-gaussian:mixture. Give several to "
    "compare them; an unknown name lists them all. [default: gaussian:hmm]"
)
COLUMNS_HELP = "The columns to model, separated by commas. [default: all numbers but times and indexes]"
HELD_OUT_HELP = "Also fit without this share of the rows, such as 0.2, and score them."
FILES = ("report.html", "bic.csv", "model.vidstate")


def sweep(
    table: Annotated[Path, Argument(metavar="TABLE", hidden=True)],
    output: Output,
    overwrite: Overwrite = False,
    model: Annotated[list[str] | None, Option("--model", "-m", metavar="NAMES", help=MODEL_HELP)] = None,
    columns: Annotated[list[str] | None, Option("--columns", "-c", metavar="NAMES", help=COLUMNS_HELP)] = None,
    orders: Annotated[str, Option(metavar="RANGES", help="The numbers of states, such as 1-8 or 2,4,8.")] = "1-8",
    held_out: Annotated[float | None, Option(metavar="SHARE", help=HELD_OUT_HELP)] = None,
    restarts: Annotated[int | None, Option(metavar="N", help="Of EM, for each fit. [default: 8]")] = None,
    max_iterations: Annotated[int | None, Option(metavar="N", help="Of EM, for each restart. [default: 500]")] = None,
    seed: Annotated[int, Option(metavar="N", help="For the random starts.")] = 0,
) -> None:
    """Fit mixtures or HMMs to a numeric table, and compare models and numbers of states by BIC.

    TABLE is a CSV or the like, or - for standard input. Writes report.html, bic.csv and model.vidstate, the best fit.

    \b
    Example:
      vidstate sweep visits.csv -m poisson,negative-binomial -o results
    """
    import vidstate as vs
    from vidstate.cli.model_names import named_model
    from vidstate.reports.sweep import report
    from vidstate.tables.observations import choose_observations
    from vidstate.tables.reader import read_table

    variants = {name: named_model(name) for name in _listed(model or ["gaussian"])}
    tried = _parse_orders(orders)
    read = read_table(table)
    observations = choose_observations(read, list(_listed(columns or [], whole=read.columns)))
    limits = {"restarts": restarts, "max_iterations": max_iterations}
    with result_folder(output, FILES, [table if str(table) != "-" else Path("/dev/stdin")], overwrite) as out:
        for note in observations.notes:
            say(note)
        with progress("Fitting") as show, observations.locating_errors():
            result = vs.sweep(
                variants,
                observations.frame,
                tried,
                seed=seed,
                held_out=held_out,
                progress=lambda done, total: show(done / total),
                **{name: limit for name, limit in limits.items() if limit is not None},
            )
        result.save(out.draft / "bic.csv")
        vs.save(result.best.model, out.draft / "model.vidstate")
        write_text(out.draft / "report.html", report(result, Path(observations.source).name, observations.notes))
    print(result)
    say(f"Report: {output / 'report.html'}")


def _listed(values: list[str], whole: Container[str] = ()) -> Iterator[str]:
    """The items of a repeated option, split at commas, except for those in `whole`: a column's name may have one."""
    for value in values:
        yield from [value] if value in whole else (item.strip() for item in value.split(",") if item.strip())


def _parse_orders(text: str) -> list[int]:
    from vidstate.models.structures.base import MAX_STATES

    orders: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"\s*(\d+)\s*(?:(?:-|–|\.\.)\s*(\d+)\s*)?", part)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if not 1 <= first <= last:
            raise ValueError(f"--orders takes numbers from 1 and rising ranges, such as 1-8 or 2,4,8, not `{text}`")
        if last > MAX_STATES:
            raise ValueError(f"order {last:,} is above the limit of {MAX_STATES:,} states")
        orders.update(range(first, last + 1))
    return sorted(orders)
