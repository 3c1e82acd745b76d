"""The steps from a clip's superpixels and tracks to layers of both."""

from collections import deque

import numpy as np

from vidstate.models.papers.dense_layers import DenseModel
from vidstate.video.objects.dense.figure_cues import figure_cues
from vidstate.video.objects.dense.sharing import share_out
from vidstate.video.objects.dense.things import find_things
from vidstate.video.objects.dense.ties import SOLVER, decide, tied
from vidstate.video.objects.dense.track_cues import Pins
from vidstate.video.objects.layers.depth_order import MOST_SPLITS, stack_groups
from vidstate.video.objects.layers.links import Links
from vidstate.video.objects.layers.movement import Movement
from vidstate.video.objects.layers.similarity import similarity_links
from vidstate.video.objects.layers.stacks import Stack, StackEvidence

STILL = 0  # the group of the still scene; things follow
MOST_THINGS = 10  # unless a count is given
DOUBT = 0.05  # the least share of a track that any group has


class DenseLayering:
    """`moving` marks the nodes that move. A node's group is `STILL`, or its thing."""

    def __init__(self, model: DenseModel, pins: Pins) -> None:
        self.model, self.pins, everywhere = model, pins, np.ones(pins.pools.mosaic.shape, bool)
        cues = deque(figure_cues(pins, model.rounds), maxlen=1).pop()
        self.moving = decide(model.figure, tied(pins.pools, cues, everywhere)).reshape(everywhere.shape) > 0

    def stack(
        self, movement: Movement, hidden: Links, count: int | None, random: np.random.Generator
    ) -> tuple[Stack, np.ndarray]:
        """The tracks' layers, of which there are at most `count`, and each node's group."""
        most = MOST_THINGS if count is None else count - 1
        thing = find_things(self.model.pairs, self.pins, movement, self.moving, most, random)
        least = int(most > 0 and self.moving.any())  # what moves is one thing, if it has too few tracks to divide
        groups = np.arange(1 + max(thing.max() + 1, least))
        allowed = self.moving[..., None] == (groups != STILL)
        group = share_out(self.model.sharing, self.pins, np.where(thing < 0, -1, thing + 1), allowed)
        shares = np.column_stack([self.pins.of_tracks(group == each) for each in groups])
        costs = -np.log(shares + DOUBT) * np.sqrt(self.pins.tracks.lengths)[:, None]
        evidence = StackEvidence(movement.tracks, costs, similarity_links(movement), hidden, SOLVER)
        return stack_groups(evidence, MOST_SPLITS if count is None else count - len(groups), still=STILL), group

    def moving_layers(self, layer: np.ndarray) -> np.ndarray:
        """(layers,): whether most points of each layer's tracks are on nodes that move."""
        lengths = self.pins.tracks.lengths
        return np.bincount(layer, lengths * self.pins.of_tracks(self.moving)) > np.bincount(layer, lengths) / 2

    def node_layers(self, layer: np.ndarray, group_of_layer: np.ndarray, group: np.ndarray) -> np.ndarray:
        """Each node takes one of its group's layers, or any if the group has none."""
        allowed = group[..., None] == group_of_layer
        return share_out(self.model.sharing, self.pins, layer, allowed | ~allowed.any(axis=2, keepdims=True))
