"""`.vidstate` files: a zip of versioned JSON and `.npy` arrays. Loading unpickles nothing, and runs no stored code."""

import dataclasses
import importlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import equinox as eqx
import numpy as np

import vidstate
from vidstate.io.files import write_bytes
from vidstate.models.parameters import Declaration
from vidstate.models.priors import Prior
from vidstate.models.schema import Schema
from vidstate.models.structures.markov import Markov
from vidstate.models.structures.topology import Ergodic, LeftToRight, Mask, Topology

VERSION = 2
INDEX = "vidstate.json"
MAX_BYTES = 2**32  # unpacked
UNLISTED = {f"vidstate.{kind.__name__}": kind for kind in (Ergodic, LeftToRight, Prior, Schema)}
# The parts of a scene, each with its module. They are imported only when a file has them, since some need OpenCV.
SCENE_PARTS = {
    "ActivityChain": "models.papers.activity_chain",
    "KindRates": "models.papers.activity_chain",
    "LogLength": "models.papers.named_kinds",
    "Examples": "video.activities.teaching.examples",
    "NamedSegmenter": "video.activities.teaching.named_segmenter",
    "Naming": "video.activities.teaching.naming",
    "Sight": "video.activities.events.sight",
    "Background": "video.activities.segmenters.default.background",
    "ChainSegmenter": "video.activities.segmenters.default.chain_segmenter",
    "Gauge": "video.activities.segmenters.default.gauge",
    "Timing": "video.activities.segmenters.default.timing",
    "ModelSegmenter": "video.activities.segmenters.own_model",
    **dict.fromkeys(("Dce", "Fbr", "Mohmm"), "video.activities.segmenters.paper.methods"),
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model, a fit or a scene. The file is replaced only once the new one is whole."""
    write_bytes(path, packed(model))


def packed(model: Any) -> bytes:
    arrays, content = list[np.ndarray](), io.BytesIO()
    index = json.dumps({"format": "vidstate", "version": VERSION, "content": _encoded(model, arrays)}, indent=1)
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(INDEX), index, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            np.save(member := io.BytesIO(), array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{number}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def load(path: str | os.PathLike[str], emissions: Iterable[type] = ()) -> Any:
    """Read what `save` wrote. `emissions` supplies any classes of your own that the file uses."""
    own = {kind.__name__: kind for kind in emissions}
    content = Path(path).read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MAX_BYTES:
                raise _RefusalError(f"it unpacks to {size:,} bytes, above the limit of {MAX_BYTES:,}")
            index = json.loads(archive.read(INDEX))
            if index["version"] > VERSION:
                raise _RefusalError(f"it has format version {index['version']}, which needs a newer vidstate")
            return _decoded(index["content"], archive, own)
    except _RefusalError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"cannot load {path}: it is a damaged file, or not a .vidstate file") from error


class _RefusalError(Exception):
    """A sound file that cannot be loaded here."""


def _encoded(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if eqx.is_array(value):
        arrays.append(np.asarray(value))
        return {"array": len(arrays) - 1}
    if isinstance(value, tuple | list):
        return [_encoded(item, arrays) for item in value]
    if isinstance(value, Markov):
        value = value.with_values({"topology": _portable(value.topology, value.order)})
    name = _name(type(value))
    return {
        "class": name,
        "fields": {f.name: _encoded(getattr(value, f.name), arrays) for f in dataclasses.fields(value)},
    }


def _portable(topology: Topology, order: int | None) -> Topology:
    """A user's predicate as the mask that it gives, since code is never stored."""
    if type(topology) in (Ergodic, LeftToRight, Mask):
        return topology
    if order is None:
        raise ValueError("a model whose topology is a function can be saved only once it has parameters")
    return Mask(topology.moves(order), topology.starts(order))


def _name(kind: type) -> str:
    if dataclasses.is_dataclass(kind):
        for name in (f"vidstate.{kind.__name__}", f"vidstate.video.{kind.__name__}"):
            if _built_in(name) is kind:
                return name
    if issubclass(kind, Declaration):
        return kind.__name__
    raise ValueError(f"cannot save a {kind.__name__}: a .vidstate file holds models, fits and scenes, made of arrays")


def _built_in(name: str) -> Any:
    """Only vidstate's own public names, and the parts of a scene, can be reached."""
    package, _, attribute = name.rpartition(".")
    if package == "vidstate.video" and attribute in SCENE_PARTS:
        return getattr(importlib.import_module(f"vidstate.{SCENE_PARTS[attribute]}"), attribute)
    module: Any = {"vidstate": vidstate, "vidstate.video": vidstate.video}.get(package)
    return getattr(module, attribute) if module and attribute in module.__all__ else UNLISTED.get(name)


def _decoded(value: Any, archive: zipfile.ZipFile, own: dict[str, type]) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(item, archive, own) for item in value)
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "array" in value:
        return np.load(io.BytesIO(archive.read(f"{value['array']}.npy")), allow_pickle=False)
    fields = {name: _decoded(item, archive, own) for name, item in value["fields"].items()}
    if value["class"] == "vidstate.video.Segmenter":  # only version 1 has a class of that name
        from vidstate.video.activities.upgrade import from_version_1

        return from_version_1(fields)
    kind = own.get(value["class"]) or _built_in(value["class"])
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise _RefusalError(f"it uses the class {value['class']}; if that is yours, pass it in `emissions=[...]`")
    if unknown := fields.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise _RefusalError(f"the class {value['class']} has no field {', '.join(sorted(unknown))}")
    if kind not in own.values():
        return kind(**fields)
    instance: Any = object.__new__(kind)  # a user's constructor may take other arguments than its fields
    defaults = {field.name: field.default for field in dataclasses.fields(kind)}
    if absent := [name for name, value in (defaults | fields).items() if value is dataclasses.MISSING]:
        raise _RefusalError(f"it has no value for the field {absent[0]} of {value['class']}")
    vars(instance).update(defaults | fields)
    return instance
