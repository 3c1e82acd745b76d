"""The random fields that carry a mask to the next frame.

`carried_masks.json` holds the weights, which `experiments.objects.propagation_weights` learns on rendered scenes.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vidstate.models.papers.cue_fields import CueNetwork, TieField, cue_network, named, tie_field

WEIGHTS_FILE = Path(__file__).with_suffix(".json")


class MaskModel(NamedTuple):
    rounds: tuple[CueNetwork, ...]  # whether a pixel is the object's; each also reads the beliefs of the one before
    outline: TieField  # the same, for all pixels at once

    def to_json(self) -> str:
        return json.dumps({"rounds": [own.named() for own in self.rounds], "outline": named(self.outline)}) + "\n"


@cache
def mask_model() -> MaskModel:
    """With the weights that are shipped."""
    stored = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return MaskModel(tuple(map(cue_network, stored["rounds"])), tie_field(stored["outline"]))
