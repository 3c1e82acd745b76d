"""Every number that affects what the default detector finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sight:
    """Lengths are pixels of the grid, times are seconds, and levels are out of 255 in a well-lit picture."""

    grid_pixels: int = 160 * 120  # every picture is scaled to about this many
    scales: int = 4  # levels of the pyramid; light is measured on the coarsest
    surprise: float = 2.5  # times a place's noise, which makes a difference real
    proof: float = 3.5  # and which, beyond what sway explains, shows a visitor
    over_median: float = 8.0  # it must also be this many times the frame's median difference,
    most_excess: float = 3.0  # though that raises the bar by no more than this factor
    least_contrast: float = 10.0  # levels from the background, however quiet the place
    least_motion: float = 6.0  # levels from a step ago, likewise
    well_lit: float = 160.0  # in a picture with a lower peak those two shrink in proportion,
    darkest: float = 48.0  # down to this peak, below which the picture may show nothing
    least_area: float = 8.0  # of a thing
    gap: int = 3  # foreground closer than this is one thing
    sway: int = 6  # how far scenery may move from its place
    shade: float = 0.1  # the share by which local light may change in a step
    light_cells: int = 5  # the side, in the coarsest pixels, of the median that tells light from things: 3 or 5
    upheaval: float = 0.25  # the share of the picture whose change may be one of lighting,
    same_view: float = 0.6  # if its edges still correlate this well with the background's
    intact: float = 0.1  # with less of the background left to see, it is learnt afresh
    growth: float = 3.0  # the most by which a thing's area changes between frames
    step: float = 0.5  # between the frames that show motion, and between those that teach
    background_memory: float = 10.0
    noise_memory: float = 30.0
    novelty: float = 0.25  # the share of a blob that no sway explains, which makes it a visitor
    calm: float = 2.0  # of stillness that shows the scene at rest
    pause: float = 30.0  # the longest stop within a visit, and the longest that any frame is held back
    doubt: float = 8.0  # within which a thing must show that it is not scenery
    lively: float = 3.0  # a thing is described without the parts that stopped this long before the rest
    history: tuple[float, float] = (1.0, 2.0)  # for the pixel change history to rise to 1, and to fall to 0
