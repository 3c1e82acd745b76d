"""A digest of the code behind a cached result, so that no edit or upgrade leaves a stale one in use."""

import functools
import hashlib
import re
import sys
from pathlib import Path

IMPORT = re.compile(r"^from (vidstate[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@functools.cache
def source_digest(module: str) -> str:
    """Of a module that has been imported, and of all vidstate's that it imports, however indirectly."""
    sources, waiting = dict[str, str](), [module]
    while waiting:
        if (name := waiting.pop()) in sys.modules and name not in sources:
            sources[name] = Path(sys.modules[name].__file__ or "").read_text("utf-8")
            for parent, names in IMPORT.findall(sources[name]):
                waiting += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return hashlib.sha256(ascii(sources).encode()).hexdigest()
