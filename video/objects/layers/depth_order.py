"""Stacking motion groups in depth, and splitting a group that lies both behind and in front of another."""

import numpy as np

from vidstate.video.objects.layers.links import between
from vidstate.video.objects.layers.refinement import refine
from vidstate.video.objects.layers.stacks import Stack, StackEvidence

LABEL_COST = 75.0  # what a split must gain
LEAST_RESOLVED = 0.4  # and its share of the contradiction that prompts it: tracking errors cannot be resolved
CONFLICTS_TRIED = 2  # pairs of layers, for each split
MOST_SPLITS = 4
ORDERING = 10.0, 2.0  # one layer is before another on this much evidence, if it is this many times that for the reverse


def is_settled(hidden: np.ndarray) -> np.ndarray:
    """Where the evidence is enough to say that the column's layer hides the row's."""
    return hidden >= np.maximum(ORDERING[0], ORDERING[1] * hidden.T)


def stack_groups(evidence: StackEvidence, most_splits: int = MOST_SPLITS, *, still: int | None = None) -> Stack:
    """Order the motion groups, and then add one layer at a time while it pays for itself.

    The group of the `still` scene is behind each one that it is not known to hide. Other ties put the larger behind.
    """
    by_size = np.argsort(-np.bincount(evidence.group, minlength=evidence.costs.shape[1]), kind="stable").tolist()
    hidden = between(evidence.group, evidence.hidden, len(by_size))
    if still is not None:
        hidden[:, still] *= is_settled(hidden)[:, still]
    groups = _back_to_front(hidden, sorted(by_size, key=lambda group: group != still))
    stack = evidence.solve(groups, (False,) * len(groups))
    while sum(stack.is_split) < most_splits and (split := _best_split(evidence, stack)):
        stack = split
    return _reordered(evidence, refine(evidence, _reordered(evidence, stack))) if any(stack.is_split) else stack


def _reordered(evidence: StackEvidence, stack: Stack) -> Stack:
    """A new layer is put beside the one that prompted it, and may belong before or behind others too."""
    layers = list(range(len(stack.groups)))
    order = _back_to_front(between(stack.solution.labels, evidence.hidden, len(layers)), layers)
    if list(order) == layers:
        return stack
    return min(stack, evidence.restack(stack, order), key=lambda each: each.solution.energy)


def _back_to_front(hidden: np.ndarray, preferred: list[int]) -> tuple[int, ...]:
    """Each place goes to the one that least hides those that are left; if several do not, to the first preferred."""
    hides = np.maximum(hidden.T - hidden, 0)
    left, order = list(preferred), []
    while left:
        order.append(left.pop(hides[np.ix_(left, left)].sum(axis=1).argmin()))
    return tuple(order)


def _best_split(evidence: StackEvidence, stack: Stack) -> Stack | None:
    """Where a layer hides one said to be in front of it, put a copy of the larger on the other's far side."""
    labels, count = stack.solution.labels, len(stack.groups)
    against = np.tril(between(labels, evidence.hidden, count), -1)
    sizes = np.bincount(labels, evidence.tracks.lengths, count)
    for pair in np.argsort(-against, axis=None)[:CONFLICTS_TRIED]:
        front, back = divmod(int(pair), count)
        if against[front, back] <= LABEL_COST:
            break
        layer, place = (back, front + 1) if sizes[back] > sizes[front] else (front, back)
        trial = _with_copy(evidence, stack, layer, place)
        if stack.solution.energy - trial.solution.energy > max(LABEL_COST, LEAST_RESOLVED * against[front, back]):
            return trial
    return None


def _with_copy(evidence: StackEvidence, stack: Stack, layer: int, place: int) -> Stack:
    groups = (*stack.groups[:place], stack.groups[layer], *stack.groups[place:])
    return evidence.solve(groups, (*stack.is_split[:place], True, *stack.is_split[place:]))
