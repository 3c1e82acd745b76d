"""What each source is called, in messages and as a folder."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from vidstate.tables.rows import STANDARD_INPUT
from vidstate.video.media.streams import HOST, URL, check_scheme, exists, public_name

LONGEST = 60  # characters, which at four bytes each still fit in a file's name
SAFE = re.compile(rf"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w. -]{{0,{LONGEST - 2}}}\w)?")  # on Windows too

Address = str | os.PathLike[str] | int
Addresses = Address | Iterable[Address] | Mapping[str, Address]


class Source(NamedTuple):
    name: str
    address: str  # may hold a password
    label: str  # for warnings and errors


def named_sources(given: Addresses) -> list[Source]:
    if isinstance(given, Mapping):
        pairs: list[tuple[str | None, str]] = [(str(name), str(address)) for name, address in given.items()]
    else:
        pairs = [_split(str(each)) for each in ([given] if isinstance(given, str | os.PathLike | int) else given)]
    if not pairs:
        raise ValueError("there are no sources")
    if sum(address == STANDARD_INPUT for _, address in pairs) > 1:
        raise ValueError("standard input can be only one of the sources")
    taken = _checked([name for name, _ in pairs if name is not None])
    for chosen, address in pairs:
        if not address.strip():
            raise ValueError(f"{chosen or 'a source'} has an empty address")
    sources = []
    for chosen, address in pairs:
        check_scheme(address)
        stem = _stem(address)
        options = chain([stem], (f"{stem}-{number}" for number in count(2)))
        name = chosen or next(option for option in options if option.casefold() not in taken)
        taken.add(name.casefold())
        sources.append(Source(name, address, name if chosen or len(pairs) > 1 else public_name(address)))
    return sources


def _split(text: str) -> tuple[str | None, str]:
    name, equals, address = text.partition("=")
    if not equals or URL.match(text) or exists(text):
        return None, text
    if URL.match(address) or (SAFE.fullmatch(name) and (name != "video" or not address or exists(address))):
        return name, address
    return None, text  # such as a camera on Windows


def _checked(names: list[str]) -> set[str]:
    """Many file systems ignore letter case. A bad name is not repeated, since it may be a misplaced address."""
    if not all(map(SAFE.fullmatch, names)):
        rule = f"up to {LONGEST} letters, digits and underscores, with any spaces, dots and hyphens between them"
        raise ValueError(f"a source's name must suit a folder: {rule}")
    folded = [name.casefold() for name in names]
    if twice := next((name for name in names if folded.count(name.casefold()) > 1), None):
        raise ValueError(f"more than one source is named {twice}")
    return set(folded)


def _stem(address: str) -> str:
    if url := URL.match(address):
        stem = host[1] if (host := HOST.fullmatch(url[2])) else "stream"
    elif address == STANDARD_INPUT:
        stem = "stdin"
    elif address.isdecimal():
        stem = f"camera-{address}"
    elif exists(address) and Path(address).is_dir():
        stem = Path(address).resolve().name
    else:
        stem = Path(address.removesuffix(".gz")).stem if public_name(address) == address else ""
    stem = re.sub(r"[^\w.-]+", "-", stem)[: LONGEST - 4].strip(".-")
    return stem if SAFE.fullmatch(stem) else "source"
