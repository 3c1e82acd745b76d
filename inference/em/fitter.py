"""One declaration fitted to some data sets: checks, restarts, and the best of them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import jax
import numpy as np

from vidstate.inference.data.batch import Batch, pack_alike
from vidstate.inference.data.checks import check_knowledge, check_labels, given_values, refuse_impossible, sizes_for
from vidstate.inference.data.ranges import measure
from vidstate.inference.data.sequences import Data, require_observations
from vidstate.inference.em.initial_labels import InitialLabeller
from vidstate.inference.em.initialise import Dataset, first_model, starts, with_spare_states
from vidstate.inference.em.loop import Start
from vidstate.inference.em.restarts import BestRestart, Restart, RestartRules, best_restarts, stacked
from vidstate.inference.em.result import Fit
from vidstate.inference.runtime.jax_calls import Seed, precision, seed_words, to_numpy
from vidstate.inference.wording import counted
from vidstate.models.emissions.composite import Composite
from vidstate.models.parameters import Sizes, Slot, Values, is_traced, require_whole
from vidstate.models.structures.base import Model

RESTARTS, MAX_ITERATIONS, TOLERANCE = 8, 500, 1e-6


@dataclass(frozen=True)
class Options:
    seed: Seed
    restarts: int
    max_iterations: int
    tolerance: float

    def __post_init__(self) -> None:
        require_whole("restarts", self.restarts, 1)
        require_whole("max_iterations", self.max_iterations, 0)
        if not 0 <= self.tolerance < np.inf:
            raise ValueError(f"tolerance must be zero or more, not {self.tolerance!r}")


@dataclass(frozen=True)
class Plan:
    """A declaration at one order."""

    sizes: Sizes
    slots: dict[str, Slot]
    given: Values

    @property
    def needs_labels(self) -> bool:
        return any(name.startswith("emission.") and name not in self.given for name in self.slots)

    @property
    def least_mass(self) -> float:
        """The rows that a state needs to settle its parameters, less a half for shared responsibility."""
        free = sum(slot.free for name, slot in self.slots.items() if name.startswith("emission."))
        return min(free / self.sizes.states / self.sizes.columns, self.sizes.columns + 1) - 0.5


class Fitter:
    """Fits at any order. The data are prepared once, on first use. Categories are counted over `sized_by`."""

    def __init__(self, model: Model, datasets: Sequence[Data], options: Options, sized_by: Sequence[Data] = ()) -> None:
        if is_traced(model, [data.x for data in datasets]):
            raise ValueError("a fit cannot be traced; to fit many data sets at once, use fit_many")
        self.model, self.datasets, self.options = model, [require_observations(data) for data in datasets], options
        self._largest = np.max([data.largest for data in sized_by or datasets], axis=0)

    def plan(self, order: int | None) -> Plan:
        """Refuses what cannot be fitted, before anything large is allocated."""
        first = self.datasets[0]
        sizes = sizes_for(self.model, order, first.x.shape[1], first.inputs.shape[1], self._largest)
        with precision():
            slots = self.model.slots(sizes)
            given = given_values(self.model, slots)
            check_knowledge(self.model, slots, given)
        for data in self.datasets:
            if sizes.states > data.n_rows:
                raise ValueError(f"order {sizes.states} is more than the data's {counted(data.n_rows, 'row')}")
            check_labels(data, sizes.states)
        return Plan(sizes, slots, given)

    def fit(self, order: int | None, width: int | None = None) -> list[Fit]:
        """One fit for each data set. Padding the states up to `width` changes only what is compiled."""
        plan = self.plan(order)
        with precision():
            firsts = [first_model(self.model, problem, plan.slots, plan.given) for problem in self.problems]
            wider = self.model.slots(dataclasses.replace(plan.sizes, states=width)) if width else plan.slots
            runs = []
            for index, first in enumerate(firsts):
                model = with_spare_states(first, plan.slots, wider)
                runs += [Restart(model, start) for start in self._starts(plan, first, index)]
            rules = RestartRules(
                order=plan.sizes.states,
                columns=plan.sizes.columns,
                least_gain=np.array([self.options.tolerance * data.n_rows or -np.inf for data in self.datasets]),
                max_iterations=self.options.max_iterations,
                from_labels=plan.needs_labels,
                kept=tuple(plan.given),
                least_mass=plan.least_mass,
            )
            bests = best_restarts(runs, self._batches.with_scaling(firsts[0].is_dense()), rules)
            return [self._result(plan, *parts) for parts in zip(self.problems, firsts, bests, strict=True)]

    @cached_property
    def problems(self) -> list[Dataset]:
        """Their batches are views of `_batches`, so that long data are held once."""
        on_host = jax.tree.map(np.asarray, self._batches)
        return [
            Dataset(data, jax.tree.map(itemgetter(index), on_host), InitialLabeller(data))
            for index, data in enumerate(self.datasets)
        ]

    @cached_property
    def _batches(self) -> Batch:
        ranges, compact = zip(*map(measure, self.datasets), strict=True)
        batches = stacked(pack_alike(self.datasets, self.model.emission.reach()))
        return jax.device_put(batches.with_rows(batches.rows.replace(ranges=stacked(ranges), compact=all(compact))))

    def _starts(self, plan: Plan, first: Model, index: int) -> list[Start]:
        problem = self.problems[index]
        if not plan.needs_labels:
            return [Start(index, np.full(len(problem.batch.live), -1, np.int16), 0.0, np.zeros(plan.sizes.columns))]
        can_differ = plan.sizes.states > 1 or isinstance(self.model.emission, Composite)
        restarts = self.options.restarts if can_differ else 1
        return starts(first, problem, index, plan.given, restarts, seed_words(self.options.seed))

    def _result(self, plan: Plan, problem: Dataset, first: Model, best: BestRestart | None) -> Fit:
        if best is None:
            refuse_impossible(first, problem.batch, problem.data)
            raise ValueError("no run of EM found parameters, and an allowed path of states, that produce the data")
        values = best.model.values()
        model = best.model.with_values(
            {name: values[name][tuple(map(slice, slot.shape))] for name, slot in plan.slots.items()}
        )
        derived = {name: value for name, value in model.derived().items() if not model.is_fixed(name)}
        return Fit(
            model=to_numpy(model.with_values(derived)),
            name=f"{type(model).__name__}({type(model.emission).__name__})",
            order=plan.sizes.states,
            log_likelihood=float(best.trace[-1]),
            n_parameters=sum(slot.free for name, slot in plan.slots.items() if not model.is_fixed(name)),
            n_rows=problem.data.n_rows,
            status=best.status,
            restarts=best.restarts,
            agreeing=best.agreeing,
            entropy=best.entropy,
            trace=best.trace,
        )
