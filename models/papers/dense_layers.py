"""The random fields of dense layers: log-linear in named features, with Potts terms whose strengths are so too.

`dense_layers.json` holds the weights, which `experiments.objects.layers_weights` learns on rendered scenes.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vidstate.models.papers.cue_fields import CueField, TieField, cue_field, named, tie_field

WEIGHTS_FILE = Path(__file__).with_suffix(".json")


class DenseModel(NamedTuple):
    rounds: tuple[CueField, ...]  # whether a superpixel moves; each also reads the beliefs of the one before
    figure: TieField  # the same, for all superpixels at once
    pairs: CueField  # whether two moving tracks are on one thing
    sharing: TieField  # which of the tracks' layers a superpixel is in

    def to_json(self) -> str:
        fields = {"rounds": list(map(named, self.rounds))}
        return json.dumps(fields | {name: named(getattr(self, name)) for name in self._fields[1:]}, indent=1) + "\n"


@cache
def dense_model() -> DenseModel:
    """With the weights that are shipped."""
    stored = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    rounds = tuple(map(cue_field, stored["rounds"]))
    return DenseModel(rounds, tie_field(stored["figure"]), cue_field(stored["pairs"]), tie_field(stored["sharing"]))
