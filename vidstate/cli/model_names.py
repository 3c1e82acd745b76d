"""Models as the command line spells them: an emission, and after a colon a structure. Both follow the public names."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import vidstate as vs
from vidstate.models.emissions.base import SimpleEmission
from vidstate.models.structures.base import Model


def emissions() -> dict[str, Callable[[], SimpleEmission]]:
    return _public(SimpleEmission)


def structures() -> dict[str, Callable[[SimpleEmission], Model]]:
    chains = {
        "stationary": partial(vs.HMM, stationary=True),
        "left-to-right": partial(vs.HMM, topology=vs.left_to_right),
    }
    return _public(Model) | chains


def named_model(name: str) -> Model:
    """The model for a name such as `poisson` or `full-gaussian:mixture`."""
    emission, _, structure = name.lower().replace("_", "-").partition(":")
    return _chosen("structure", structure or "hmm", structures())(_chosen("model", emission, emissions())())


def _chosen(what: str, name: str, choices: dict[str, Any]) -> Any:
    if name not in choices:
        raise ValueError(f"unknown {what} `{name}`; choose from {', '.join(choices)}")
    return choices[name]


def _public(base: type) -> dict[str, Any]:
    """The public classes of a kind that need no inputs, which a table does not have, by their hyphenated names."""
    classes = (getattr(vs, name) for name in dir(vs) if name[0].isupper())
    return {
        re.sub(r"(?<=[a-z])(?=[A-Z])", "-", kind.__name__).lower(): kind
        for kind in classes
        if isinstance(kind, type)
        and issubclass(kind, base)
        and not inspect.isabstract(kind)
        and not _reads_inputs(kind)
    }


def _reads_inputs(kind: Any) -> bool:
    return any("inputs" in (spec.axes or ()) for spec in kind.specs().values())
