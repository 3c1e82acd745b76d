"""The edges between superpixels, within frames and along the flow, and the solving of a field over them."""

import numpy as np

from vidstate.inference.mrf.solving import solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.models.papers.cue_fields import Evidence, TieField
from vidstate.video.objects.dense.mosaic import BACK, ONWARD
from vidstate.video.objects.dense.pooling import Cues, Pools

SOLVER = TRWS(max_iterations=12, tolerance=1e-4, polish=False)


def tied(pools: Pools, cues: Cues, chosen: np.ndarray, allowed: np.ndarray | None = None) -> Evidence:
    """The chosen nodes with their cues, and the edges among them. `allowed` is (frames, cells, labels)."""
    mosaic, nodes = pools.mosaic, np.arange(chosen.size).reshape(chosen.shape)
    linked = {ONWARD: np.s_[:-1], BACK: np.s_[1:]}
    onward = [np.stack([nodes, mosaic.reached(way, nodes)], -1)[part].reshape(-1, 2) for way, part in linked.items()]
    edges, along = np.concatenate([pools.edges, *onward]), [pools.same_thing[way][part] for way, part in linked.items()]
    kept, beside = chosen.ravel()[edges].all(axis=1), np.zeros(len(pools.edges), np.float32)
    within = {"same colour": pools.same_colour, "same colour and motion": pools.same_colour * pools.same_motion}
    ties = {name: np.pad(tie.ravel(), (0, len(edges) - len(beside)))[kept] for name, tie in within.items()}
    ties["along flow"] = np.concatenate([beside, *along], axis=None)[kept]
    cues = {name: cue[chosen] for name, cue in cues.items()}
    return Evidence(cues, (np.cumsum(chosen) - 1)[edges[kept]], ties, True if allowed is None else allowed[chosen])


def decide(field: TieField, evidence: Evidence) -> np.ndarray:
    return solve(field.mrf(evidence), SOLVER).labels
