"""The default method on generated counts, under easier and harder conditions."""

import pandas as pd

import vidstate as vs
from experiments.activities.dockings import TOLERANCE
from experiments.activities.generated_counts import Conditions, end_to_end, recordings
from experiments.activities.methods import scene_scores, show

SEEDS = range(10, 15)
CONDITIONS = {
    "standard": Conditions(),
    "a third of the events": Conditions(busy=0.3),
    "strong drift": Conditions(drift=0.5),
    "a stray event every 12 s": Conditions(noise=0.04),
    "pauses of up to 45 s": Conditions(longest_pause=45),
}


def measure(seed: int, conditions: Conditions) -> dict[str, float]:
    """Seven recordings learn one scene. The Rand index is over all of them, so a state must mean the same in each."""
    scene = recordings(seed, conditions)
    segmenter = vs.video.learn_segmenter([counts for counts, _ in scene])
    results = end_to_end([segmenter.cut(counts).segments for counts, _ in scene])
    rand = vs.video.score(results, end_to_end([truth for _, truth in scene])).adjusted_rand[0]
    return {"F1": scene_scores(segmenter, scene, tolerance=TOLERANCE).f1.mean(), "adjusted Rand": rand}


if __name__ == "__main__":
    show({name: dict(pd.DataFrame(measure(seed, each) for seed in SEEDS).mean()) for name, each in CONDITIONS.items()})
