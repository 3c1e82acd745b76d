"""The numbers that the default segmenter is given. A scene stores them, so that it always cuts in the same way."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """Lengths are in seconds, and evidence in nats."""

    briefer: float = 10.0  # how many times briefer than the scene's visits a burst or a pause is
    bursts: tuple[float, float] = (0.6, 30.0)  # the bounds on that; the first is over a lone frame at 2 Hz
    pauses: tuple[float, float] = (1.0, 600.0)
    interlude: float = 120.0  # the longest pause between two different kinds
    lasting: float = 60.0  # the longest hole to be bridged, the slowest background, the least part that starts a kind
    windows: tuple[float, float] = (0.25, 10.0)  # the shortest and the longest
    steps: float = 4.0  # windows in a time scale, and units of evidence on its kind in a brief visit
    surprises: tuple[float, ...] = (0.5, 2.0, 4.5, 8.0)  # where each level of surprise begins
    quietest: float = 0.05  # the share of the time in which a column shows its background
    sharpness: float = 10.0  # the evidence for a visit over a burst that each time scale of its length adds
    longest_memory: float = 5.0  # a long visit gives a unit of evidence on its kind this often
    handover: float = 17.0  # the price, in such a visit, of one kind following another at once
    floor: float = 1e-4  # of a usual strength, so that one unexpected event does not rule a kind out
    novelty: float = 1e-3  # the share of visits expected to be unlike any kind
    most_kinds: int = 40
    reach: float = 2.0  # windows by which a breakpoint may move, to the row at which the counts change
    sure: float = 0.9  # the probability at which a change is reported on-line, or a brief spell is a visit

    def least_lengths(self, visit: float, rest: float) -> tuple[float, float]:
        """The shortest visit and the shortest rest, from the usual ones. Brief rests halve the pauses."""
        pause = min(max(rest, visit / 2), visit)
        return _within(visit / self.briefer, self.bursts), _within(pause / self.briefer, self.pauses)

    def window(self, time_scale: float, step: float) -> float:
        """A whole number of rows that are `step` apart."""
        return step * max(round(_within(time_scale / self.steps, self.windows) / step), 1)

    def memory(self, visit: float, window: float) -> float:
        """The seconds that give one unit of evidence on the kind of a visit this long."""
        return max(min(visit / self.steps, self.longest_memory), window / 2)


def _within(value: float, bounds: tuple[float, float]) -> float:
    return min(max(value, bounds[0]), bounds[1])
