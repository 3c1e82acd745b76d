"""Models as the command line spells them, such as `step=gamma,angle=von-mises:semi-markov`. Names follow the API's."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import Any

import vidstate as vs
from vidstate.models.emissions.base import AnyEmission, SimpleEmission
from vidstate.models.structures.base import Model

CALL = r"\s*([\w-]+)\s*(?:\(([^()]*)\))?\s*"  # a name, and perhaps its options
TERM = re.compile(rf"(?:(.+?)=)??{CALL}(?::{CALL})?", re.DOTALL)  # [COLUMN=]EMISSION[:STRUCTURE]
COMMA = re.compile(r",(?![^()]*\))")  # outside brackets
INFLATED = "zero-inflated-"


def emissions() -> dict[str, Any]:
    return {name: kind for name, kind in _public(SimpleEmission).items() if kind is not vs.ZeroInflated}


def structures() -> dict[str, Any]:
    chains = {
        "stationary": partial(vs.HMM, stationary=True),
        "left-to-right": partial(vs.HMM, topology=vs.left_to_right),
    }
    return _public(Model) | chains


def named_models(options: Iterable[str], columns: Container[str] = (), has_inputs: bool = False) -> dict[str, Model]:
    """Commas separate models, unless they separate the columns of one."""
    models = {}
    for option in options:
        terms = [term for term in COMMA.split(option) if term.strip()]
        by_column = any((match := TERM.fullmatch(term)) and match[1] for term in terms)
        for name in [option.strip()] if by_column else map(str.strip, terms):
            models[name] = _model(name, columns, has_inputs)
    return models


def _model(text: str, columns: Container[str], has_inputs: bool) -> Model:
    """Inputs that no emission reads drive the transitions, unless a structure is named."""
    parts, structure, pending = [], None, ""
    for piece in COMMA.split(text):
        term = TERM.fullmatch(pending + piece)
        pending = (
            "" if term and (term[1] or piece == text) else f"{pending}{piece},"
        )  # a column's name may have a comma
        if term and not pending:
            parts.append((_group(term[1] or "", columns), _emission(term[2], term[3])))
            structure = term.group(4, 5) if term[4] else structure
    if pending.strip(", "):
        raise ValueError(
            f"cannot read the model `{text}`: write EMISSION, or COLUMN=EMISSION for each, then :STRUCTURE"
        )
    emission = (
        vs.Product([part for _, part in parts], [group for group, _ in parts]) if any(parts[0][0]) else parts[0][1]
    )
    is_driven = has_inputs and not any(map(_takes_inputs, (part for _, part in emission.descendants())))
    name, options = structure or ("input-hmm" if is_driven else "hmm", None)
    return _made("structure", name, options, structures())(emission)


def _takes_inputs(part: Any) -> bool:
    is_reader = isinstance(part, vs.Regression) or (isinstance(part, vs.Binomial) and part.trials is None)
    return is_reader and part.inputs is None


def _group(text: str, columns: Container[str]) -> list[str]:
    return [text.strip()] if text.strip() in columns else [name.strip() for name in text.split("+")]


def _emission(name: str, options: str | None) -> AnyEmission:
    name = name.lower().replace("_", "-")
    emission = _made("model", name.removeprefix(INFLATED), options, emissions())()
    return vs.ZeroInflated(emission) if name.startswith(INFLATED) else emission


def _made(what: str, name: str, options: str | None, choices: dict[str, Any]) -> Callable[..., Any]:
    """The class, with options such as `lags=2,shared=scale` filled in."""
    if (name := name.lower().replace("_", "-")) not in choices:
        more = f", each also with `{INFLATED}` before it" if what == "model" else ""
        raise ValueError(f"unknown {what} `{name}`; choose from {', '.join(choices)}{more}")
    fields = dataclasses.fields(getattr(choices[name], "func", choices[name]))
    known = {field.name: field for field in fields if field.metadata.get("static")}
    known = {key: field for key, field in known.items() if key not in ("fixed", "priors", "schema", "topology")}
    values = {}
    for option in filter(str.strip, (options or "").split(",")):
        key, _, text = (part.strip() for part in option.partition("="))
        if (key := key.lower().replace("-", "_")) not in known or not text:
            raise ValueError(f"`{name}` has no option `{option.strip()}`; it takes {', '.join(f'{k}=' for k in known)}")
        values[key] = _value(key, text, known[key].default)
    return partial(choices[name], **values)


def _value(key: str, text: str, default: Any) -> Any:
    if key in ("inputs", "shared"):
        return [item.strip() for item in text.split("+")]
    if isinstance(default, bool) and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"\d+" if not isinstance(default, float) else r"\d*\.?\d+", text) and not isinstance(default, bool):
        return float(text) if isinstance(default, float) else int(text)
    if key == "trials":
        return text
    raise ValueError(f"`{key}` takes {'true or false' if isinstance(default, bool) else 'a number'}, not `{text}`")


def _public(base: type) -> dict[str, Any]:
    """The public classes of a kind, by their hyphenated names."""
    classes = (getattr(vs, name) for name in dir(vs) if name[0].isupper())
    return {
        re.sub(r"(?<=[a-z])(?=[A-Z])", "-", kind.__name__).lower(): kind
        for kind in classes
        if isinstance(kind, type) and issubclass(kind, base) and not inspect.isabstract(kind)
    }
