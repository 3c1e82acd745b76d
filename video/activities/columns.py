"""Matching the columns of one count table with another's, in any order and letter case."""

from collections.abc import Sequence
from dataclasses import replace

from vidstate.tables.names import listing, name_key
from vidstate.video.activities.counts import Counts


def positions(wanted: Sequence[str], found: Sequence[str], owner: str) -> list[int]:
    """Where each wanted column lies among those found. `owner` says, for the error, whose columns are wanted."""
    key = str if set(wanted) == set(found) else name_key
    ours, theirs = {key(name): name for name in wanted}, {key(name): index for index, name in enumerate(found)}
    missing = [name for name in wanted if key(name) not in theirs]
    extra = [name for name in found if key(name) not in ours]
    if missing or extra:
        faults = [f"{kind}: {listing(names)}" for kind, names in (("missing", missing), ("unknown", extra)) if names]
        raise ValueError(f"the columns differ from those of {owner} ({'; '.join(faults)})")
    return [theirs[key(name)] for name in wanted]


def reordered(counts: Counts, wanted: tuple[str, ...], owner: str) -> Counts:
    if counts.columns == wanted:
        return counts
    return replace(counts, values=counts.values[:, positions(wanted, counts.columns, owner)], columns=wanted)
