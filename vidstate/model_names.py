"""Models as the command line spells them: an emission, and after a colon a structure."""

from typing import TYPE_CHECKING

import vidstate as vs

if TYPE_CHECKING:
    from vidstate.models.model import Model

# Functions, so that the command's help can list the names without importing JAX.
EMISSIONS = {
    "gaussian": lambda: vs.Gaussian(),
    "full-gaussian": lambda: vs.FullGaussian(),
    "tied-gaussian": lambda: vs.TiedGaussian(),
    "spherical-gaussian": lambda: vs.SphericalGaussian(),
    "student-t": lambda: vs.StudentT(),
    "trend": lambda: vs.Trend(),
    "autoregression": lambda: vs.Autoregression(),
    "poisson": lambda: vs.Poisson(),
    "negative-binomial": lambda: vs.NegativeBinomial(),
    "bernoulli": lambda: vs.Bernoulli(),
    "categorical": lambda: vs.Categorical(),
    "multinomial": lambda: vs.Multinomial(),
}
STRUCTURES = {
    "hmm": lambda emission: vs.HMM(emission),
    "stationary": lambda emission: vs.HMM(emission, stationary=True),
    "left-to-right": lambda emission: vs.HMM(emission, topology=vs.left_to_right),
    "semi-markov": lambda emission: vs.SemiMarkov(emission),
    "mixture": lambda emission: vs.Mixture(emission),
}


def named_model(name: str) -> "Model":
    """The model for a name such as `poisson` or `full-gaussian:mixture`."""
    emission, _, structure = name.lower().replace("_", "-").partition(":")
    structure = structure or "hmm"
    if emission not in EMISSIONS:
        raise ValueError(f"unknown model `{emission}`; choose from {', '.join(EMISSIONS)}")
    if structure not in STRUCTURES:
        raise ValueError(f"unknown structure `{structure}`; choose from {', '.join(STRUCTURES)}")
    return STRUCTURES[structure](EMISSIONS[emission]())
