"""Check that imports follow the directions in docs/architecture.md. Prints each breach and exits 1 if there is any."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

# The parts of vidstate that each folder may import. The shell may import all of them.
ALLOWED = {
    "models": {"models"},
    "tables": {"tables"},
    "inference": {"models", "tables", "inference"},
    "video": {"models", "tables", "inference", "video"},
}
VIDEO_ONLY = {"av", "cv2"}


def imports(path: Path) -> Iterator[tuple[int, str]]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.lineno, f"{node.module}.{alias.name}") for alias in node.names)


def is_allowed(folder: str, name: str) -> bool:
    package, part, *_ = [*name.split("."), ""]
    if package in VIDEO_ONLY:
        return folder == "video"
    if package == "optax":
        return folder not in ("models", "tables")
    return package != "vidstate" or folder not in ALLOWED or part in ALLOWED[folder]


def breaches(root: Path) -> list[str]:
    return [
        f"{path.relative_to(root)}:{line}: {folder}/ may not import {name}"
        for folder in [*ALLOWED, "vidstate"]
        for path in sorted((root / folder).rglob("*.py"))
        if path.resolve().is_relative_to((root / folder).resolve())
        for line, name in imports(path)
        if not is_allowed(folder, name)
    ]


if __name__ == "__main__":
    sys.exit("\n".join(breaches(Path.cwd())) or 0)
