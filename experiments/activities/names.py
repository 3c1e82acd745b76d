"""How far a few labels carry on real data. Takes the data's folder.

On the thermal clip, every walk is labelled in turn beside a sitting. In the home, the first days are labelled whole.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import vidstate as vs
from experiments.activities import dockings, real_data
from vidstate.video.activities.pipeline import Activity

TAUGHT_DAYS = 2


def names_of(visits: pd.DataFrame, segments: pd.DataFrame) -> np.ndarray:
    """For each visit, the label of most of its active time, or `idle` if it has none."""
    active = segments[segments.active == 1]
    shares = (active.end.clip(*span) - active.start.clip(*span) for span in zip(visits.start, visits.end, strict=True))
    return np.array([each.groupby(active.label).sum().idxmax() if each.any() else "idle" for each in shares])


def others_names(untaught: Activity, visits: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """The visits that are not among the labels, each with the `name` that it gets from them."""
    taught = vs.video.activity(untaught.recordings[0].counts, scene=untaught.scene, labels=labels)
    return visits.assign(name=names_of(visits, taught.recordings[0].segments)).drop(labels.index)


def thermal(clip: Path) -> None:
    untaught = vs.video.activity(clip, cache=dockings.CACHE / "events")
    visits = real_data.truth_of(clip).query("active == 1")

    others = partial(others_names, untaught, visits)
    walks, sittings = (visits.index[visits.label == label] for label in ("walk", "sit"))
    pairs = [others(visits.loc[[walk, sitting]]) for walk, sitting in zip(np.repeat(walks, 2), sittings, strict=True)]
    print("one of each kind; the others rightly named:", [f"{each.name.eq(each.label).mean():.2f}" for each in pairs])
    for label, own in (("walk", walks), ("sit", sittings)):
        for name in (label, "idle"):
            found = pd.concat([others(visits.loc[[visit]].assign(label=name)) for visit in own])
            print(f"one {label} called {name}:", found.name.eq(name).groupby(found.label).mean().round(2).to_dict())


def home(days: list[Path]) -> None:
    untaught = vs.video.activity(days[:TAUGHT_DAYS])
    truths = [real_data.truth_of(day).query("label != 'unlabelled'") for day in days]
    labels = pd.concat(
        truth.assign(recording=each.name) for truth, each in zip(truths, untaught.recordings, strict=False)
    )
    scene = vs.video.activity(days[:TAUGHT_DAYS], scene=untaught.scene, labels=labels).scene
    later = zip(truths[TAUGHT_DAYS:], vs.video.activity(days[TAUGHT_DAYS:], scene=scene).recordings, strict=True)
    found = pd.concat(truth.assign(name=names_of(truth, each.segments)) for truth, each in later)
    outcome = np.select(
        [found.name == found.label, found.name.isin(["", "idle"])], ["right", "unnamed or idle"], "wrong"
    )
    seconds = (found.end - found.start).groupby(outcome).sum()
    print("later days, share of the labelled time:", (seconds / seconds.sum()).round(2).to_dict())
    print("and of the labelled activities:", pd.Series(outcome).value_counts(normalize=True).round(2).to_dict())


if __name__ == "__main__":
    folder = real_data.given_folder("It holds activity/ and hard-footage/.")
    thermal(folder / "hard-footage" / "fir-joined-a.mp4")
    home(real_data.homes(folder / "activity")["ordonez-b"])
