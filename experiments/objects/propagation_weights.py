"""Learn the weights that carry masks on rendered scenes, and write them to models/papers/carried_masks.json.

The cues depend on the beliefs of earlier frames, and so on the weights. Each pass follows objects with the latest
weights, and the next are fitted to all passes so far (DAgger: Ross, Gordon and Bagnell, 2011).

./run python -m experiments.objects.propagation_weights
"""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import numpyro.distributions as dist
from scipy.special import expit

import vidstate as vs
from vidstate.models.papers.carried_masks import WEIGHTS_FILE, MaskModel
from vidstate.models.papers.cue_fields import CueNetwork, Evidence, TieField, joined, tie_field
from vidstate.video.media.frames import open_video
from vidstate.video.objects.masks.crops import Crop
from vidstate.video.objects.masks.follower import Follower, Look
from vidstate.video.objects.masks.odds import Odds, against_rivals, pool, weigh
from vidstate.video.objects.masks.pixel_mrf import decide, grid_evidence
from vidstate.video.objects.masks.propagator import beliefs_of
from vidstate.video.objects.masks.shots import first_shot
from vidstate.video.scoring.mask_scores import jaccard
from vidstate.video.synthetic.roaming_scene import RoamingScene

PASSES, SCENES, FRAMES = 5, 48, 32  # each pass has scenes of its own
PIXELS, SAMPLE = 120, 200_000  # drawn from each crop, and from all of those for a fit
MIXTURES, ITERATIONS = 16, 150
PRIORS = {name: dist.Normal(0, 0.2) for name in ("evidence", "mixing", "gains")}
ASTRAY = 0.1  # the J below which no cue could find the object
MISHAPS = {"none": 0.81, "hole": 0.075, "leak": 0.075, "loss": 0.04}  # the chances that one begins in a frame
TILE = 6  # pixels along a piece of outline, on which the likelihood of ties is exact
NO_TIES = tie_field({"cues": {"odds": 1}, "ties": {"beside": 0}})


class Lesson(NamedTuple):
    """What one crop teaches."""

    cues: dict[str, np.ndarray]
    labels: np.ndarray
    tile: Evidence
    tile_labels: np.ndarray


class Mishaps:
    """Spoils beliefs for some frames at a time, so that the weights learn to recover."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._kind, self._left = random, "none", 0

    def spoil(self, belief: np.ndarray) -> np.ndarray:
        random = self._random
        if not self._left:
            self._kind = random.choice([*MISHAPS], p=[*MISHAPS.values()])
            self._left = 1 if self._kind == "none" else random.integers(1, 7)
            self._place, self._axes = random.uniform(0.2, 0.8, 2), random.uniform(0.05, 0.25, 2)
        self._left -= 1
        if self._kind in ("none", "loss"):
            return belief * (self._kind == "none")
        centre, axes = ((own * belief.shape[::-1]).astype(int).tolist() for own in (self._place, self._axes))
        return cv2.ellipse(belief.copy(), centre, axes, 0, 0, 360, float(self._kind == "leak"), cv2.FILLED)


def observed(seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The frames as they are after encoding, and the masks."""
    scene = RoamingScene(seed, FRAMES, changing=True)
    with tempfile.TemporaryDirectory() as folder:
        scene.write(path := Path(folder) / "scene.mp4")
        return [image for _, image in open_video(path).frames()], scene.masks


def lessons(model: MaskModel | None, seed: int) -> list[Lesson]:
    cv2.setNumThreads(1)
    return [*_lessons(model, *observed(seed), np.random.default_rng(seed))]


def _lessons(
    model: MaskModel | None, images: list[np.ndarray], masks: np.ndarray, random: np.random.Generator
) -> Iterator[Lesson]:
    """With no model yet, the beliefs are the truth."""
    rounds = model.rounds if model else ()
    first, *stills = first_shot(images)
    followers = {name: Follower(first, belief) for name, belief in beliefs_of(masks[0], first).items()}
    mishaps, whole = {name: Mishaps(random) for name in followers}, Crop.whole(first.fine.shape, first.fine.shape)
    for still, after, mask in zip(stills, [*stills[1:], None], masks[1:], strict=False):
        others = {name: [own.belief for other, own in followers.items() if other != name] for name in followers}
        looks = {name: own.look(still, after, others[name]) for name, own in followers.items()}
        odds = against_rivals({name: weigh(look, rounds) for name, look in looks.items()})
        for name, look in looks.items():
            truth = look.crop.take((mask == name).astype(np.float32), whole)
            belief = expit(decide(model.outline, odds[name].values, look.colours)) if model else truth
            if len(rounds) == 1:
                pool(look, odds[name].values)
            if look.asked.any() and (jaccard(belief > 0.5, truth > 0.5) > ASTRAY or not np.any(mask == name)):
                yield _lesson(look, odds[name], truth > 0.5, random)
            followers[name].settle(look, mishaps[name].spoil(belief))


def _lesson(look: Look, odds: Odds, truth: np.ndarray, random: np.random.Generator) -> Lesson:
    drawn = random.permutation(look.asked.sum())[:PIXELS]
    doubt = -np.abs(odds.values) + random.gumbel(size=truth.shape)
    top, left = np.maximum(np.subtract(np.unravel_index(doubt.argmax(), doubt.shape), TILE // 2), 0)
    box = np.s_[top : top + TILE, left : left + TILE]
    tile = grid_evidence(odds.values[box], look.colours[box], np.ones_like(truth[box]))
    cues = {name: cue[drawn].astype(np.float32) for name, cue in look.cues.items()}
    return Lesson(cues, truth[look.asked][drawn], tile, truth[box].ravel())


def fit_round(taught: Sequence[Lesson], names: tuple[str, ...], start: CueNetwork | None) -> CueNetwork:
    """To the lessons that have these cues."""
    random, taught = np.random.default_rng(0), [own for own in taught if names[-1] in own.cues]
    mixing, offsets, gains = (random.normal(0, 0.1, shape) for shape in ((MIXTURES, len(names)), MIXTURES, MIXTURES))
    start = start or CueNetwork(names, 0.0, np.zeros(len(names)), mixing, offsets, gains, priors=PRIORS)
    labels = np.concatenate([own.labels for own in taught])
    drawn = random.permutation(len(labels))[:SAMPLE]
    example = np.hstack([start.stacked(own.cues) for own in taught])[:, drawn]
    return vs.fit(start, example, labels=labels[drawn], max_iterations=ITERATIONS).model


def fit_outline(taught: Sequence[Lesson]) -> TieField:
    """The odds keep their scale, which the rounds have fitted to all pixels, and not only to doubtful ones."""
    tiles = joined([own.tile for own in taught])
    field = TieField(tuple(tiles.cues), np.ones(1), ties=tuple(tiles.ties), fixed=("evidence",))
    return vs.fit(field, tiles, labels=np.concatenate([own.tile_labels for own in taught])).model


def learn() -> MaskModel:
    """The first pass has no beliefs to pool, so it gives only the first round."""
    model, taught = None, list[Lesson]()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        for number in range(PASSES):
            seeds = range(number * SCENES, (number + 1) * SCENES)
            latest = [own for scene in workers.map(partial(lessons, model), seeds) for own in scene]
            taught += latest
            starts = [*(model.rounds if model else ()), None]
            pairs = zip((taught[0], latest[0]), starts, strict=False)
            rounds = tuple(fit_round(taught, tuple(own.cues), start) for own, start in pairs)
            model = MaskModel(rounds, fit_outline(latest) if number else NO_TIES)
    return model


def main() -> None:
    WEIGHTS_FILE.write_text(learn().to_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
