from .counts import Counts as Counts
from .rendering import render as render
from .scoring import score as score
from .segmentation import segments as segments
from .segmenter import Segmenter as Segmenter
from .segmenter import learn_segmenter as learn_segmenter
