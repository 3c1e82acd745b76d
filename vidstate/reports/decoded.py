"""A fit's most probable states, summarised and drawn over the data at a cost that hardly grows with its size."""

import itertools
import warnings
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from vidstate.inference.data.sequences import Data
from vidstate.reports.page import PALETTE, embed, figure, panels, shortened, state_legend

MAX_COLUMNS = 8
RANKING_CELLS = 2_000_000  # sampled to find the columns worth drawing
BINS = 1000  # about one for each pixel across
POINTS = 6000  # drawn for each column, besides each bin's extremes
JOINED_POINTS = 1500  # a line through more of them is a grey wall
RIBBON_LEVELS = 24
MAX_BOUNDARIES = 60
CLOSE_UP_ROWS = 500
SCATTERED_COLUMNS = 4
COLOURS = to_rgba_array(PALETTE)


@dataclass(frozen=True)
class Decoded:
    """All sequences end to end, with the columns that best tell the states apart."""

    path: np.ndarray
    order: int
    values: np.ndarray
    columns: np.ndarray  # their numbers in the data
    names: list[str]
    levels: list[tuple | None]
    width: int  # the columns of the data, shown or not
    starts: np.ndarray  # each sequence's first row
    index: Any  # the rows' times or labels, if the data are frames

    @classmethod
    def of(cls, data: Data, path: np.ndarray, order: int) -> Self:
        """Rows that only fill a gap in the times are left out."""
        x, starts, index = data.x, np.cumsum(data.lengths) - data.lengths, None
        if origin := data.origin:
            by_time = np.argsort(origin.places)
            places, (first, *others) = origin.places[by_time], origin.indexes
            index = origin.clock.times.rename(origin.clock.name) if origin.clock else first.append(others)
            x, path, starts, index = x[places], path[places], np.searchsorted(places, starts), index[by_time]
        shown = _telling_columns(x, path, order)
        names = [data.names[column] if data.names else f"column {column}" for column in shown]
        levels = [data.schema.levels[column] if data.schema and data.schema.levels else None for column in shown]
        return cls(path, order, x[:, shown], shown, names, levels, x.shape[1], starts, index)

    def states(self) -> list[dict[str, Any]]:
        """Each state's share of the rows, its visits, and its mean in each column."""
        enters = np.append(True, np.diff(self.path) != 0)
        enters[self.starts] = True
        rows, visits = (np.bincount(part, minlength=self.order) for part in (self.path, self.path[enters]))
        means = np.where(list(map(bool, self.levels)), np.nan, _state_means(self.values, self.path, self.order))
        return [
            {
                "share": rows[state] / len(self.path),
                "visits": visits[state],
                "stay": rows[state] / visits[state] if visits[state] else np.nan,
                "means": means[state],
            }
            for state in range(self.order)
        ]

    def busiest(self, length: int) -> range:
        """The stretch of this length, of those that tile the rows, in which the state changes most often."""
        changes = np.flatnonzero(np.diff(self.path)) // length
        start = min(int(np.bincount(changes, minlength=1).argmax()) * length, len(self.path) - length)
        return range(start, start + length)

    def draw(self, rows: range) -> str:
        """A ribbon of the states, above each column with its points in their states' colours."""
        heights = [0.3, *[1.9 if len(self.names) < 3 else 1.1] * len(self.names)]
        with figure(11, sum(heights) + 0.5) as drawing:
            ribbon, *below = drawing.subplots(len(heights), sharex=True, height_ratios=heights)
            self._draw_ribbon(ribbon, rows)
            for column, panel in enumerate(below):
                self._draw_column(panel, column, rows)
            self._label_rows(below[-1], rows)
            return embed(drawing)

    def scatter(self) -> str:
        """Each pair of the first few columns, with its points in their states' colours."""
        rows, rng = _spread(len(self.path), POINTS), np.random.default_rng(0)
        rows, pairs = rng.permutation(rows), list(itertools.combinations(range(len(self.names))[:SCATTERED_COLUMNS], 2))
        values = self.values[rows]
        for cells in values.T:
            if 1 < len(distinct := np.unique(cells[~np.isnan(cells)])) < len(cells) / 10:
                cells += np.diff(distinct).min() * rng.uniform(-0.3, 0.3, len(cells))
        with figure(11, 0.4 + 3.2 * -(-len(pairs) // 3)) as drawing:
            for (across, up), axes in zip(pairs, panels(drawing, len(pairs), 3), strict=True):
                colours, size = COLOURS[self.path[rows] % len(COLOURS)], np.clip(4000 / len(rows), 3, 16)
                axes.scatter(values[:, across], values[:, up], s=size, c=colours, linewidths=0, rasterized=True)
                axes.set(xlabel=shortened(self.names[across], 40), ylabel=shortened(self.names[up], 40))
                self._label_levels(axes.xaxis, across)
                self._label_levels(axes.yaxis, up)
            state_legend(drawing, self.order)
            return embed(drawing)

    def _draw_ribbon(self, axes: Axes, rows: range) -> None:
        """Where a pixel spans several rows, it is split between their states."""
        bins = np.array_split(self.path[rows.start : rows.stop], len(rows) if len(rows) < 2 * BINS else BINS)
        levels = (np.arange(RIBBON_LEVELS) + 0.5) / RIBBON_LEVELS
        states = np.column_stack([np.sort(part)[(levels * len(part)).astype(int)] for part in bins])
        edges = rows.start - 0.5 + np.cumsum([0, *map(len, bins)])
        axes.pcolormesh(edges, np.arange(RIBBON_LEVELS + 1), COLOURS[states % len(COLOURS)], rasterized=True)
        axes.set_axis_off()

    def _draw_column(self, axes: Axes, column: int, rows: range) -> None:
        drawn = rows.start + _thinned(self.values[rows.start : rows.stop, column])
        values, colours = self.values[drawn, column], COLOURS[self.path[drawn] % len(COLOURS)]
        boundaries = self.starts[(self.starts > rows.start) & (self.starts < rows.stop)]
        if len(rows) <= JOINED_POINTS:
            line = (np.insert(part.astype(float), boundaries - rows.start, np.nan) for part in (drawn, values))
            axes.plot(*line, color="#c9cfd6", linewidth=0.7, zorder=1)
        size = np.clip(2500 / len(drawn), 2.5, 16)
        axes.scatter(drawn, values, s=size, c=colours, linewidths=0, zorder=2, rasterized=True)
        if len(boundaries) <= MAX_BOUNDARIES:
            axes.vlines(
                boundaries - 0.5, 0, 1, "#5b6672", "dashed", linewidth=0.6, transform=axes.get_xaxis_transform()
            )
        axes.set_title(shortened(self.names[column]), loc="left", fontsize=9, pad=2)
        self._label_levels(axes.yaxis, column)

    def _label_levels(self, axis: Any, column: int) -> None:
        if (levels := self.levels[column]) and len(levels) <= MAX_COLUMNS:
            axis.set_ticks(range(len(levels)), [shortened(level, 12) for level in levels])

    def _label_rows(self, axes: Axes, rows: range) -> None:
        axes.set_xlim(rows.start - 0.5, rows.stop - 0.5)
        spaced = MaxNLocator(7, steps=[1, 2, 5, 10], integer=True).tick_values(rows.start, rows.stop)
        ticks = [int(tick) for tick in spaced if int(tick) in rows]
        axes.set_xticks(ticks, [_row_label(tick if self.index is None else self.index[tick]) for tick in ticks])
        axes.set_xlabel(shortened(getattr(self.index, "name", None) or "row"))


def _row_label(value: Any) -> str:
    if isinstance(value, datetime):
        return str(value)[: len("2025-03-14 23:59:50")].removesuffix(" 00:00:00").replace(" ", "\n")
    return f"{value:.12g}" if isinstance(value, float) else shortened(value)


def _state_means(values: np.ndarray, path: np.ndarray, order: int) -> np.ndarray:
    """(states, columns), NaN where a state has no observed cell."""
    sums = [np.bincount(path, np.nan_to_num(column), order) for column in values.T]
    counts = [np.bincount(path, ~np.isnan(column), order) for column in values.T]
    with np.errstate(invalid="ignore"):
        return np.divide(sums, counts).T


def _telling_columns(values: np.ndarray, path: np.ndarray, order: int) -> np.ndarray:
    """The columns in which the states explain the largest share of the variance, in their own order."""
    sample = _spread(len(values), RANKING_CELLS // values.shape[1])
    values, path = values[sample], path[sample]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # empty and constant columns rank last
        explained = np.nanvar(_state_means(values, path, order)[path], axis=0) / np.nanvar(values, axis=0)
    return np.sort(np.argsort(-explained, kind="stable")[:MAX_COLUMNS])


def _spread(length: int, count: int) -> np.ndarray:
    """All rows, or about `count` at random: a fixed stride could fall in step with the data."""
    return np.arange(length) if length <= count else np.unique(np.random.default_rng(0).integers(length, size=count))


def _thinned(values: np.ndarray) -> np.ndarray:
    """The rows to draw: a sample, and each bin's lowest and highest, so that no outlier is lost."""
    if len(values) <= POINTS:
        return np.arange(len(values))
    size = -(-len(values) // BINS)
    bins = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
    lowest, highest = np.nan_to_num(bins, nan=np.inf).argmin(1), np.nan_to_num(bins, nan=-np.inf).argmax(1)
    firsts = np.arange(len(bins)) * size
    return np.unique(np.concatenate([_spread(len(values), POINTS), firsts + lowest, firsts + highest]))
