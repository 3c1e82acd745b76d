"""Each number among a model's parameters, named by its state, column, input and level."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vidstate.models.constraints import is_simplex
from vidstate.models.emissions.composite import simple_parts
from vidstate.models.inputs import chosen_inputs, readers
from vidstate.models.parameters import Sizes, Slot, is_traced
from vidstate.models.schema import Schema
from vidstate.models.wording import printable

if TYPE_CHECKING:
    from vidstate.models.structures.base import Model

SHOWN_ROWS, SHOWN_STATES = 200, 24


class Entry(NamedTuple):
    name: str  # the parameter's dotted name
    place: tuple[int, ...]  # in its array
    title: str  # the parameter as it is shown
    state: int | None  # None if the number is that of all states
    labels: tuple[str, ...]  # the rest of its place, in words

    @property
    def label(self) -> str:
        """Such as `mean[0, step]`."""
        inside = ", ".join([*([] if self.state is None else [str(self.state)]), *self.labels])
        return f"{self.title}[{inside}]" if inside else self.title


def entries(model: "Model", slots: dict[str, Slot], columns: int) -> list[Entry]:
    """The emission's first. Repeats are left out, and so are zeros that the declaration or the data rule out."""
    schema = model.schema or Schema()
    own_columns = {part.path: part.columns for part in simple_parts(model.emission, tuple(range(columns)))}
    found: list[Entry] = []
    for name in sorted(slots, key=lambda name: not name.startswith("emission.")):
        own = next((own for path, own in own_columns.items() if name.startswith(f"{path}.")), ())
        found += _of_parameter(model, schema, name, slots[name], own, len(own) < columns)
    repeats = Counter(entry.label for entry in found)
    clashing = {entry.name for entry in found if repeats[entry.label] > 1}
    return [entry._replace(title=entry.name) if entry.name in clashing else entry for entry in found]


def _of_parameter(
    model: "Model", schema: Schema, name: str, slot: Slot, columns: Sequence[int], is_part: bool
) -> Iterator[Entry]:
    axes = (*("states", *["components"] * len(slot.stack))[: len(slot.stack)], *model.axes(name))
    reader = readers(model).get(name[: name.rfind(".") + 1])
    inputs = schema.input_names
    words: dict[Any, Sequence[Any]] = {
        "columns": [(schema.columns or model.emission.column_names() or range(max(columns) + 1))[i] for i in columns],
        "inputs": inputs if reader is None or reader.inputs is None else [_named(inputs, i) for i in reader.inputs],
        "lags": [f"lag {lag + 1}" for lag in range(max(slot.own, default=0))],
    }
    skipped = len(slot.stack) if slot.shared else 0
    allowed = np.broadcast_to(True if slot.allowed is None else slot.allowed, slot.shape)
    is_triangle = slot.constraint.event_dim == 2 and not is_simplex(slot.constraint) and slot.own[-1] == slot.own[-2]
    for rest in np.ndindex(slot.shape[skipped:]):
        place = (0,) * skipped + rest
        if not allowed[place] or (is_triangle and place[-1] > place[-2]):
            continue
        if axes[-2:] == ("columns", "categories") and columns and schema.levels:
            words["categories"] = schema.levels[columns[place[-2]]] or ()
        shown = [(axis, index) for axis, index in zip(axes[skipped:], rest, strict=True)]
        state = shown.pop(0)[1] if shown and shown[0][0] == "states" else None
        labels = [_named(words.get(axis, ()), index) for axis, index in shown if axis != "columns" or columns]
        if is_part and "columns" not in axes:
            labels += words["columns"][:1]
        title = name.rpartition(".")[2] if name.startswith("emission.") else name
        yield Entry(name, place, title, state, tuple(map(str, labels)))


def input_count(model: "Model") -> int:
    """How many inputs a model with parameters takes."""
    if model.schema and model.schema.inputs:
        return len(model.schema.indicators)
    chosen = chosen_inputs(model)
    numbered = max((item + 1 for item in chosen if isinstance(item, int)), default=0)
    return max(model.size("inputs") or 0, numbered, len(chosen))


def _named(names: Sequence[Any], index: Any) -> Any:
    return names[index] if index in range(len(names)) else index


def estimates_text(model: "Model") -> str:
    """A row for each parameter and a column for each state; or nothing, unless the model has all its values."""
    import pandas as pd

    values, columns = model.values(), model.size("columns") or 1
    try:
        slots = model.slots(Sizes(model.order or 0, columns, input_count(model)))
    except ValueError:
        return ""
    if is_traced(values) or any(np.shape(values.get(name, [])) != slot.shape for name, slot in slots.items()):
        return ""
    rows: dict[str, dict[str, str]] = {}
    for entry in entries(model, slots, columns):
        value, axes = values[entry.name][entry.place], model.axes(entry.name)
        if "categories" in axes and values[entry.name][(..., *entry.place[-2:])].max() < 1e-9:  # no row had this code
            continue
        labels = [f"to {entry.labels[0]}", *entry.labels[1:]] if axes[:2] == ("states", "states") else entry.labels
        cells = rows.setdefault(printable(f"{entry.title} {', '.join(labels)}"), {})
        cells["all" if entry.state is None else f"state {entry.state}"] = number_text(value, slots[entry.name])
    headings = [*(f"state {state}" for state in range(model.order or 0)), "all"]
    table = pd.DataFrame(list(rows.values()), list(rows), headings).dropna(axis=1, how="all")
    return table.to_string(na_rep="", max_rows=SHOWN_ROWS, max_cols=SHOWN_STATES)


def number_text(value: float, slot: Slot) -> str:
    return f"{value:.4f}" if is_simplex(slot.constraint) and not 1e-9 < value < 1e-4 else f"{value:.6g}"
