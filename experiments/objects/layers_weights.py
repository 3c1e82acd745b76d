"""Learn the weights of dense layers on rendered scenes, and write them to models/papers/dense_layers.json.

./run python -m experiments.objects.layers_weights
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpyro.distributions as dist

import vidstate as vs
from vidstate.models.papers.cue_fields import CueField, Evidence, TieField, joined
from vidstate.models.papers.dense_layers import WEIGHTS_FILE, DenseModel
from vidstate.video.media.frames import open_video
from vidstate.video.objects.dense.figure_cues import figure_cues
from vidstate.video.objects.dense.sharing import sharing_evidence
from vidstate.video.objects.dense.things import draw_pairs
from vidstate.video.objects.dense.ties import decide, tied
from vidstate.video.objects.dense.track_cues import Pins, pin_clip
from vidstate.video.objects.layers.movement import measure
from vidstate.video.synthetic.roaming_scene import RoamingScene

SCENES, ROUNDS = 48, 4
SAMPLE = 3000  # nodes or pairs of each scene
TIED_FRAMES = np.s_[10:13]  # of each scene, for the strengths of ties
PRIOR = {"evidence": dist.Normal(0, 0.15)}  # narrow, since the nodes of a scene are far from independent
TEMPERING = 0.5  # of the ties: at the pseudo-likelihood's own strength they lower J on these scenes


class Scene(NamedTuple):
    pins: Pins
    truth: np.ndarray  # each node's commonest id


def observed(seed: int) -> Scene:
    """The scene as it is after encoding."""
    scene = RoamingScene(seed)
    with tempfile.TemporaryDirectory() as folder:
        scene.write(path := Path(folder) / "scene.mp4")
        return labelled(pin_clip(open_video(path)), scene.masks)


def labelled(pins: Pins, masks: np.ndarray) -> Scene:
    mosaic = pins.pools.mosaic
    counts = np.zeros((*mosaic.shape, masks.max() + 1), int)
    for frame, mask in enumerate(masks):
        np.add.at(counts[frame], (mosaic.labels[frame], mask), 1)
    return Scene(pins, counts.argmax(axis=2))


def fit_cues(examples: Sequence[Evidence], labels: Sequence[np.ndarray], random: np.random.Generator) -> CueField:
    """With no edges, a sample of all the scenes' nodes is one example."""
    drawn = [random.permutation(own.size)[:SAMPLE] for own in labels]

    def sample(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([array[some] for array, some in zip(arrays, drawn, strict=True)])

    cues = {name: sample([example.cues[name] for example in examples]) for name in examples[0].cues}
    return vs.fit(CueField(tuple(cues), priors=PRIOR), Evidence(cues), labels=sample(labels)).model


def fit_ties(nodes: CueField, examples: Sequence[Evidence], labels: Sequence[np.ndarray]) -> TieField:
    """The cues' weights stay as they are, since the pseudo-likelihood would trade them for smoothness."""
    whole = joined(examples)
    field = TieField(nodes.cues, nodes.evidence, ties=tuple(whole.ties), fixed=("evidence",))
    field = vs.fit(field, whole, labels=np.concatenate(labels)).model
    return field.with_values({"agreement": TEMPERING * field.agreement})


def learn_figure(scenes: Sequence[Scene], random: np.random.Generator) -> tuple[list[CueField], TieField, list]:
    """The rounds, the field that decides, and what that finds to move in each scene."""
    rounds: list[CueField] = []
    labels = [(scene.truth > 0).ravel() for scene in scenes]
    for cues in zip(*(figure_cues(scene.pins, rounds) for scene in scenes), strict=True):
        field = fit_cues([Evidence({name: cue.ravel() for name, cue in own.items()}) for own in cues], labels, random)
        if len(rounds) == ROUNDS:
            break
        rounds.append(field)
    some, everywhere = np.zeros(scenes[0].truth.shape, bool), np.ones(scenes[0].truth.shape, bool)
    some[TIED_FRAMES] = True
    examples = [tied(scene.pins.pools, own, some) for scene, own in zip(scenes, cues, strict=True)]
    figure = fit_ties(field, examples, [own[some.ravel()] for own in labels])
    found = (decide(figure, tied(scene.pins.pools, own, everywhere)) for scene, own in zip(scenes, cues, strict=True))
    return rounds, figure, [own.reshape(everywhere.shape) > 0 for own in found]


def learn_things(
    scenes: Sequence[Scene], moving: Sequence[np.ndarray], random: np.random.Generator
) -> tuple[CueField, TieField]:
    """Only scenes with several things have both answers to give."""
    pairs, same, shared, labels = [], [], [], []
    for (pins, truth), found in zip(scenes, moving, strict=True):
        drawn = draw_pairs(pins, measure(pins.tracks), found, random)
        if truth.max() < 2 or not len(drawn.edges):
            continue
        thing = np.argmax([pins.of_tracks(truth == name) for name in range(truth.max() + 1)], axis=0)
        is_known = thing[drawn.edges].all(axis=1)
        pairs.append(Evidence({name: cue[is_known] for name, cue in drawn.cues.items()}))
        same.append(np.equal(*thing[drawn.edges[is_known].T]))
        voters = np.where(np.isin(np.arange(len(thing)), drawn.edges) & (thing > 0), thing > 1, -1)
        shared.append(sharing_evidence(pins, voters, np.dstack([found & (truth > 0)] * 2)))
        labels.append(truth[found & (truth > 0)] > 1)
    return fit_cues(pairs, same, random), fit_ties(fit_cues(shared, labels, random), shared, labels)


def learn(scenes: Sequence[Scene]) -> DenseModel:
    random = np.random.default_rng(0)
    rounds, figure, moving = learn_figure(scenes, random)
    return DenseModel(tuple(rounds), figure, *learn_things(scenes, moving, random))


def main() -> None:
    WEIGHTS_FILE.write_text(learn([observed(seed) for seed in range(SCENES)]).to_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
