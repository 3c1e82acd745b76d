"""A progress bar for long calls from Python."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[int, int], None]  # told how much is done, and of how much

DELAY = 2.0  # seconds; a quicker call shows nothing


@contextmanager
def progress_bar(stage: str, wanted: Report | bool | None) -> Iterator[Report | None]:
    """The caller's own function, or a bar on standard error. Unless asked for, it needs a terminal or a notebook."""
    if callable(wanted):
        yield wanted
    elif wanted or (wanted is None and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))):
        from tqdm import tqdm

        with tqdm(desc=stage, delay=0 if wanted else DELAY, leave=False) as bar:

            def report(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            yield report
    else:
        yield None
