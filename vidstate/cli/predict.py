"""`vidstate predict`: the states of a table's rows, under a saved model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vidstate.cli.options import By, NoTime, Overwrite, TableFile, Time
from vidstate.cli.terminal import say
from vidstate.io.result_folder import result_folder


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", hidden=True)],
    table: TableFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where the states go, as a CSV.")],
    overwrite: Overwrite = False,
    by: By = None,
    time: Time = None,
    no_time: NoTime = False,
) -> None:
    """Give each row of a table its state, and each state's probability, under a fitted model.

    MODEL is a .vidstate file, such as the one that `sweep` writes. TABLE needs the model's columns and inputs.

    \b
    Example:
      vidstate predict results/model.vidstate new.csv --by animal -o states.csv
    """
    import vidstate as vs
    from vidstate.cli.table_data import listed, observations_for, write_states
    from vidstate.tables.reader import read_table

    loaded = vs.load(model)
    if not isinstance(fitted := loaded.model if isinstance(loaded, vs.Fit) else loaded, vs.Model):
        raise ValueError(
            f"{model} holds a {type(loaded).__name__}, and not a model; a scene goes to `activity --scene`"
        )
    read = read_table(table)
    ids = listed(by, read)
    observations = observations_for([fitted], read, [], [time] if time else [], ids)
    inputs = [model, table if str(table) != "-" else Path("/dev/stdin")]
    names = [output.name] if "#" not in output.name else []  # in a claim, it would stand for any number
    with result_folder(output.parent, names, inputs, overwrite) as out, observations.locating_errors():
        for note in observations.notes:
            say(note)
        write_states(out.draft / output.name, fitted, read, observations.frame, ids, False if no_time else time)
    say(f"States: {output}")
