"""The measured part of the performance page, and its plot."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from experiments.benchmarks.measuring import Cost, Row

BEGIN, END = "<!-- measured: begin -->", "<!-- measured: end -->"
PLOT = "images/performance.png"
LIBRARIES = ("jax", "numpy", "numba", "av", "opencv-python-headless")
WIN, LOSS = "#2b6cb0", "#c05621"


class Measured(NamedTuple):
    method: str
    rows: list[Row]
    growth: dict[str, tuple[Cost, Cost]]  # at a job's size, and at ten times that


def write_page(docs: Path, benchmarks: Sequence[Measured]) -> None:
    rows = [row for benchmark in benchmarks for row in benchmark.rows]
    _plot(rows).savefig(docs / PLOT, dpi=110)
    parts = [
        f"![How many times as fast as each peer vidstate is]({PLOT})",
        _table(("Work", "Peer", "Peer, s", "vidstate, s", "Ratio"), map(_cells, rows)),
        _losses(rows),
        _machine(),
        "### Method",
        "\n".join(f"- {' '.join(benchmark.method.split())}" for benchmark in benchmarks),
        "### Ten times the size",
        _table(
            ("Work", "Seconds", "Growth", "Peak MB"),
            (_growth(work, *costs) for benchmark in benchmarks for work, costs in benchmark.growth.items()),
        ),
    ]
    page = docs / "performance.md"
    before, _, after = re.split(f"{BEGIN}|{END}", page.read_text(encoding="utf-8"))
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]), encoding="utf-8")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def _cells(row: Row) -> list[str]:
    return [row.work, row.peer, f"{row.peer_seconds:.3g}", f"{row.own_seconds:.3g}", _times(row.ratio)]


def _growth(work: str, small: Cost, large: Cost) -> list[str]:
    seconds, peak = f"{small.seconds:.3g} → {large.seconds:.3g}", f"{small.megabytes:,.0f} → {large.megabytes:,.0f}"
    return [work, seconds, _times(large.seconds / small.seconds), peak]


def _times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 1 else f"{ratio:.1f}×"


def _losses(rows: Sequence[Row]) -> str:
    lost = [f"- {row.work}, against {row.peer}" for row in rows if row.ratio < 1]
    return "\n".join(["vidstate is the slower on:", "", *lost]) if lost else "vidstate is the slower on no row."


def _machine() -> str:
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in LIBRARIES)]
    return f"Measured on {os.cpu_count()} {platform.machine()} cores, with {', '.join(versions)}."


def _plot(rows: Sequence[Row]) -> Figure:
    figure = Figure(figsize=(9, 0.45 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    labels, ratios = [f"{row.work}\n{row.peer}".replace("`", "") for row in rows], [row.ratio for row in rows]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=[WIN if r >= 1 else LOSS for r in ratios])
    axes.bar_label(bars, [_times(ratio) for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(min(1, *ratios) / 2.2, max(ratios) * 2.2), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("The peer's time ÷ vidstate's")
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}×"), minor_formatter=NullFormatter())
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["left", "top", "right"]].set_visible(False)
    return figure
