"""The models of Xiang and Gong, "Activity based video content trajectory representation and segmentation"."""

from vidstate.models.emissions.full_gaussian import FullGaussian
from vidstate.models.emissions.gaussian import Gaussian
from vidstate.models.structures.hmm import HMM
from vidstate.models.structures.mixture import Mixture


def event_gmm() -> Mixture:
    """Classes of scene events. Without the floor, BIC goes on adding ever narrower classes."""
    return Mixture(FullGaussian(floor=0.05))


def mohmm() -> HMM:
    """The multi-observation HMM: each column has its own Gaussian in each state."""
    return HMM(Gaussian())
