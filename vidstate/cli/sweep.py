"""`vidstate sweep`: compare models and orders on a table."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from vidstate.cli.options import By, NoTime, Output, Overwrite, TableFile, Time
from vidstate.cli.terminal import plain, progress, say
from vidstate.io.files import write_text
from vidstate.io.result_folder import result_folder

MODEL_HELP = (
    "EMISSION or EMISSION:STRUCTURE, such as poisson, student-t:semi-markov or 'gaussian(shared=scale):mixture'. For "
    "an emission for each column, write step=gamma,angle=von-mises. Give several to compare them; an unknown name "
    "lists them all. [default: gaussian:hmm]"
)
COLUMNS_HELP = "The columns to model, separated by commas. [default: all numbers but times, indexes and ids]"
INPUTS_HELP = "Columns of covariates. They drive the transitions, unless the emission is a regression."
SUMMARY_HELP = "Whether to work out the best fit's standard errors."
HELD_OUT_HELP = "Also fit without this share of the rows, such as 0.2, and score them."
FILES, SUMMARY_FILES = ("report.html", "bic.csv", "model.vidstate", "states.csv"), ("summary.html", "estimates.csv")


def sweep(
    table: TableFile,
    output: Output,
    overwrite: Overwrite = False,
    model: Annotated[list[str] | None, Option("--model", "-m", metavar="NAMES", help=MODEL_HELP)] = None,
    columns: Annotated[list[str] | None, Option("--columns", "-c", metavar="NAMES", help=COLUMNS_HELP)] = None,
    by: By = None,
    inputs: Annotated[list[str] | None, Option(metavar="COLUMNS", help=INPUTS_HELP)] = None,
    time: Time = None,
    no_time: NoTime = False,
    orders: Annotated[str, Option(metavar="RANGES", help="The numbers of states, such as 1-8 or 2,4,8.")] = "1-8",
    held_out: Annotated[float | None, Option(metavar="SHARE", help=HELD_OUT_HELP)] = None,
    restarts: Annotated[int | None, Option(metavar="N", help="Of EM, for each fit. [default: 8 or more]")] = None,
    max_iterations: Annotated[int | None, Option(metavar="N", help="Of EM, for each restart. [default: 500]")] = None,
    seed: Annotated[int, Option(metavar="N", help="For the random starts.")] = 0,
    summary: Annotated[bool, Option(help=SUMMARY_HELP)] = True,
) -> None:
    """Fit mixtures or HMMs to a table, and compare models and numbers of states by BIC.

    TABLE is a CSV or the like, or - for standard input. Writes report.html and bic.csv, and for the best fit
    model.vidstate, states.csv, estimates.csv and summary.html.

    \b
    Examples:
      vidstate sweep visits.csv -m poisson,negative-binomial -o results
      vidstate sweep tracks.csv -m step=gamma,angle=von-mises --by animal --inputs slope -o results
    """
    import vidstate as vs
    from vidstate.cli.model_names import named_models
    from vidstate.cli.table_data import listed, observations_for, without_warnings_said_otherwise, write_states
    from vidstate.inference.uncertainty.analysis import MAX_PARAMETERS
    from vidstate.reports import summary as summary_page
    from vidstate.reports.sweep import report
    from vidstate.tables.reader import read_table

    tried, read = _parse_orders(orders), read_table(table)
    chosen, ids, covariates = (listed(names, read) for names in (columns, by, inputs))
    variants = named_models(model or ["gaussian"], read.columns, bool(covariates))
    observations = observations_for(variants.values(), read, chosen, [*covariates, *([time] if time else [])], ids)
    frame, title = observations.frame, Path(observations.source).name
    options: dict[str, Any] = {
        "by": ids or None,
        "inputs": covariates or None,
        "columns": chosen or None,
        "restarts": restarts,
    }
    options |= {"time": False if no_time else time, "max_iterations": max_iterations}
    sources = [table if str(table) != "-" else Path("/dev/stdin")]
    with (
        result_folder(output, FILES + SUMMARY_FILES * summary, sources, overwrite) as out,
        without_warnings_said_otherwise(),
    ):
        out.claim((), obsolete=SUMMARY_FILES)
        for note in observations.notes:
            say(note)
        with progress("Fitting") as show, observations.locating_errors():
            result = vs.sweep(
                variants,
                frame,
                tried,
                seed=seed,
                held_out=held_out,
                progress=lambda done, total: show(done / total),
                **{name: value for name, value in options.items() if value is not None},
            )
            best, has_summary = result.best, summary and result.best.n_parameters <= MAX_PARAMETERS
            show(0, "Summarising")
            result.save(out.draft / "bic.csv")
            vs.save(best.model, out.draft / "model.vidstate")
            write_states(out.draft / "states.csv", best.model, read, frame, ids, None)
            write_text(out.draft / "report.html", report(result, title, observations.notes, has_summary))
            if has_summary:
                estimates = vs.summary(best, frame, by=ids or None)
                estimates.save(out.draft / "estimates.csv")
                write_text(out.draft / "summary.html", summary_page.report(estimates, title, observations.notes))
    for note in best.notes:
        say(note)
    print(plain(str(result)))
    if summary and not has_summary:
        say(f"The best fit has over {MAX_PARAMETERS:,} parameters, so it gets no standard errors.")
    say(f"Report: {output / 'report.html'}" + f"\nEstimates: {output / 'summary.html'}" * has_summary)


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
