from .counts import Counts as Counts
