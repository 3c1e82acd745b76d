"""Every number that affects what the default detector finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sight:
    """Lengths are pixels of the grid, and times are seconds."""

    grid_pixels: int = 160 * 120  # every picture is scaled to about this many
    scales: int = 4  # levels of the pyramid; the pixels of the coarsest are called cells
    least_area: float = 8.0  # of a thing
    sway: int = 6  # how far scenery may move from its place

    surprise: float = 2.5  # times a place's noise, which makes a difference real
    proof: float = 3.5  # times the noise within sway, which shows a visitor
    over_median: float = 8.0  # a difference must also be this many times the frame's median one,
    most_excess: float = 3.0  # though that raises the bar by no more than this factor
    least_contrast: float = 12.0  # levels from the background, however quiet the place
    least_motion: float = 7.0  # levels from a step ago, likewise
    darkest: float = 64.0  # those two shrink with a picture's peak, from white down to this level

    shade: float = 0.1  # the share by which local light may change between frames
    light_cells: int = 5  # the side of the median filter that tells light from things: 3 or 5
    same_view: float = 0.6  # the correlation of edges that shows the same surface in another light
    share: float = 0.25  # the least part of a blob, a neighbourhood or a picture that speaks for the whole
    intact: float = 0.1  # with less of the background left to see, it is learnt afresh

    step: float = 0.5  # between the frames that show motion, and between those that teach
    calm: float = 2.0  # without change, after which something is at rest
    doubt: float = 8.0  # within which a thing must prove a visitor, while the background takes it in
    pause: float = 30.0  # the longest stop within a visit, and the longest opening
    memory: float = 30.0  # of the noise
    search: float = 900.0  # how far into a recording to look for the scene at rest, if its opening is never calm
    rise: float = 1.0  # for the pixel change history to reach 1 on foreground,
    fall: float = 2.0  # and to return to 0 off it

    @property
    def gap(self) -> int:
        """Foreground closer than this is one thing. It is half the sway, made odd."""
        return self.sway // 2 | 1
