"""QQ plots of a fit's residuals."""

import numpy as np
from scipy.special import betaincinv, ndtri

from vidstate.inference.queries.residuals import normal_scores
from vidstate.inference.uncertainty.analysis import Analysis
from vidstate.reports.decoded import Decoded
from vidstate.reports.page import GREY, INK, colour, embed, figure, panels, shortened

QUANTILES = 600  # drawn, evenly spaced along the axis


def draw_residuals(analysis: Analysis, decoded: Decoded) -> str:
    """The band holds each ranked score of a right model with the intervals' probability."""
    scores, tail = normal_scores(analysis.fit.model, analysis.data, 0), (1 - analysis.delta.level) / 2
    with figure(11, 0.2 + 2.7 * -(-len(decoded.columns) // 4)) as drawing:
        for place, axes in enumerate(panels(drawing, len(decoded.columns), 4)):
            own = scores[:, decoded.columns[place]]
            own = np.sort(own[~np.isnan(own)])
            expected = ndtri((np.arange(len(own)) + 0.5) / max(len(own), 1))
            ranks = np.arange(len(own))
            if len(own) > QUANTILES:
                ranks = np.unique(np.searchsorted(expected, np.linspace(expected[0], expected[-1], QUANTILES)))
            band = (ndtri(betaincinv(ranks + 1, len(own) - ranks, share)) for share in (tail, 1 - tail))
            axes.fill_between(expected[ranks], *band, color=GREY, linewidth=0)
            axes.axline((0, 0), slope=1, color=INK, linewidth=0.6)
            axes.scatter(expected[ranks], own[ranks], s=7, color=colour(0), linewidths=0, zorder=3, rasterized=True)
            axes.set(xlabel="normal quantile", ylabel="residual")
            axes.set_title(shortened(decoded.names[place]), loc="left")
        return embed(drawing)
