"""One declaration fitted to some data sets: checks, restarts, and the best of them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import equinox as eqx
import jax
import numpy as np

from vidstate.inference.data.batch import Batch, pack_alike
from vidstate.inference.data.checks import check_knowledge, check_labels, given_values, refuse_impossible, sizes_for
from vidstate.inference.data.kinds import Kind, column_kinds, inputs_read
from vidstate.inference.data.ranges import measure
from vidstate.inference.data.reading import bound
from vidstate.inference.data.sequences import Data, require_observations
from vidstate.inference.em.initial_labels import InitialLabeller
from vidstate.inference.em.initialise import Dataset, first_model, starts, with_spare_states
from vidstate.inference.em.lbfgs import moved, no_step
from vidstate.inference.em.loop import Start
from vidstate.inference.em.outcomes import Outcome, agreeing, best_of, may_be_bettered, passes_over
from vidstate.inference.em.restarts import Restart, RestartRules, run_restarts, stacked
from vidstate.inference.em.result import Fit
from vidstate.inference.em.state_order import in_stable_order
from vidstate.inference.runtime.jax_calls import Seed, precision, seed_words, to_numpy
from vidstate.inference.wording import counted
from vidstate.models.emissions.composite import Composite, category_columns
from vidstate.models.parameters import MAX_CATEGORIES, Sizes, Slot, Values, is_traced, require_whole
from vidstate.models.schema import Schema
from vidstate.models.structures.base import Model

PASSED_OVER = "A likelier fit was set aside, since it spent a state on a few rows: look for outliers."
NUDGE = 1e-4  # in unconstrained space
MAX_ITERATIONS, TOLERANCE = 500, 1e-6
ROUND, MOST_RESTARTS = 8, 48  # unless the user gives their number
SEARCH_WORK = 50_000_000  # iterations × rows × states, after which no further round begins


@dataclass(frozen=True)
class Options:
    seed: Seed
    restarts: int | None
    max_iterations: int
    tolerance: float

    def __post_init__(self) -> None:
        require_whole("restarts", ROUND if self.restarts is None else self.restarts, 1)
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

    def least_mass(self, model: Model) -> float:
        """The rows that a state needs to settle its own parameters, less a half for shared responsibility."""
        own = (slot for name, slot in self.slots.items() if name.startswith("emission.") and not model.is_fixed(name))
        free = sum(slot.free for slot in own if not slot.shared)
        return min(free / self.sizes.states / self.sizes.columns, self.sizes.columns + 1) - 0.5


class Fitter:
    """Fits at any order. The data are prepared once, on first use. Categories are counted over `sized_by`."""

    def __init__(self, model: Model, datasets: Sequence[Data], options: Options, sized_by: Sequence[Data] = ()) -> None:
        if is_traced(model, [data.x for data in datasets]):
            raise ValueError("a fit cannot be traced; to fit many data sets at once, use fit_many")
        self.datasets, self.options = [require_observations(data) for data in datasets], options
        self.model, self.careful = bound(model, datasets[0]), False  # see `Rows.careful`
        self._largest = np.max([data.largest for data in sized_by or datasets], axis=0)
        self._blank: Model | None = None  # the model with neutral values, once a plan has shown their shapes

    def plan(self, order: int | None) -> Plan:
        """Refuses what cannot be fitted, before anything large is allocated."""
        first = self.datasets[0]
        sizes = sizes_for(self.model, order, first.x.shape[1], first.inputs.shape[1], self._largest)
        with precision():
            slots = self._slots(sizes, 0)
            given = given_values(self.model, slots)
            check_knowledge(self.model, slots, given)
            self._blank = self._blank or self.model.with_values({name: slot.neutral() for name, slot in slots.items()})
        for data in self.datasets:
            if sizes.states > data.n_rows:
                raise ValueError(f"order {sizes.states} is more than the data's {counted(data.n_rows, 'row')}")
            check_labels(data, sizes.states)
        return Plan(sizes, slots, given)

    def fit(self, order: int | None, width: int | None = None, *, thorough: bool = True) -> list[Fit]:
        """One fit for each data set. Padding the states up to `width` changes only what is compiled."""
        plan = self.plan(order)
        with precision():
            firsts = [first_model(self.model, problem, plan.slots, plan.given) for problem in self.problems]
            outcomes = self._search(plan, firsts, width, thorough and self.options.restarts is None)
            return [self._result(plan, index, firsts[index], own) for index, own in enumerate(outcomes)]

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """Of the columns. It needs a plan first, as does `inputs_read`."""
        assert self._blank is not None
        with precision():
            return column_kinds(self._blank.emission, self.datasets[0].x.shape[1], self.datasets[0].inputs.shape[1])

    @cached_property
    def inputs_read(self) -> set[int]:
        assert self._blank is not None
        (_, columns), (_, inputs) = self.datasets[0].x.shape, self.datasets[0].inputs.shape
        with precision():
            return inputs_read(self._blank, columns, inputs) if inputs else set()

    @cached_property
    def problems(self) -> list[Dataset]:
        """Their batches are views of `_batches`, so that long data are held once."""
        on_host, chained = jax.tree.map(np.asarray, self._batches), self.model.heeds_order
        return [
            Dataset(data, jax.tree.map(itemgetter(index), on_host), InitialLabeller(data, self.kinds, chained))
            for index, data in enumerate(self.datasets)
        ]

    @cached_property
    def _batches(self) -> Batch:
        ranges, compact = zip(*map(measure, self.datasets), strict=True)
        batches = stacked(pack_alike(self.datasets, self.model.emission.reach()))
        return jax.device_put(batches.with_rows(batches.rows.replace(ranges=stacked(ranges), compact=all(compact))))

    @cached_property
    def _occurring(self) -> list[tuple[tuple[int, ...], ...]]:
        """For each data set, the categories in each column."""
        counted = category_columns(self.model.emission, self.datasets[0].x.shape[1])

        def codes(cells: np.ndarray) -> tuple[int, ...]:
            return tuple(np.unique(cells[abs(cells) < MAX_CATEGORIES]).astype(int).tolist())

        return [
            tuple(codes(cells) if column in counted else () for column, cells in enumerate(data.x.T)) if counted else ()
            for data in self.datasets
        ]

    def _slots(self, sizes: Sizes, index: int) -> dict[str, Slot]:
        return self.model.slots(dataclasses.replace(sizes, occurring=self._occurring[index]))

    def _search(self, plan: Plan, firsts: list[Model], width: int | None, thorough: bool) -> list[list[Outcome]]:
        """Rounds of restarts. If the best is blocked, and no cell is to blame, all are made again with care."""
        wider = self.model.slots(dataclasses.replace(plan.sizes, states=width)) if width else plan.slots
        models = [with_spare_states(first, plan.slots, wider) for first in firsts]
        batches = self._batches.with_scaling(firsts[0].is_dense())
        batches = batches.with_rows(batches.rows.replace(careful=self.careful))
        rules = RestartRules(
            order=plan.sizes.states,
            columns=plan.sizes.columns,
            rows=np.array([data.n_rows for data in self.datasets]),
            tolerance=self.options.tolerance,
            max_iterations=self.options.max_iterations,
            from_labels=plan.needs_labels,
            kept=tuple(plan.given),
            least_mass=plan.least_mass(self.model),
        )
        outcomes: list[list[Outcome]] = [[] for _ in firsts]
        wanted, begun = np.ones(len(firsts), bool), dict[int, list[Start]]()
        while wanted.any():
            begun |= {i: self._starts(plan, firsts[i], i, len(outcomes[i])) for i in np.flatnonzero(wanted).tolist()}
            runs = [Restart(models[index], start) for index, own in begun.items() for start in own]
            for index, new in enumerate(run_restarts(runs, batches, rules, wanted)):
                outcomes[index] += new
                if new and not self.careful and (best := best_of(outcomes[index])) and best.status == "blocked":
                    nearby = [_nudged(best.model(), step).emission for step in (NUDGE, -NUDGE)]
                    refuse_impossible(nearby, self.problems[index].batch, self.datasets[index])
                    self.careful = True
                    return self._search(plan, firsts, width, thorough)
                wanted[index] &= thorough and self._deserves_more(outcomes[index], self.datasets[index], rules)
        return outcomes

    def _deserves_more(self, outcomes: list[Outcome], data: Data, rules: RestartRules) -> bool:
        work = sum(len(each.trace) for each in outcomes) * len(data.x) * rules.order
        is_affordable = len(outcomes) < MOST_RESTARTS and work < SEARCH_WORK and rules.tolerance > 0
        if not is_affordable or (best := best_of(outcomes)) is None or best.status not in ("converged", "degenerate"):
            return False
        return may_be_bettered(outcomes, best, rules.tolerance * data.n_rows)

    def _starts(self, plan: Plan, first: Model, index: int, made: int) -> list[Start]:
        problem = self.problems[index]
        if not plan.needs_labels:
            return [Start(index, np.full(len(problem.batch.live), -1, np.int16), 0.0, np.zeros(plan.sizes.columns))]
        can_differ = plan.sizes.states > 1 or isinstance(self.model.emission, Composite)
        numbers = range(made, made + ((self.options.restarts or ROUND) if can_differ else 1))
        return starts(first, problem, index, plan.given, numbers, seed_words(self.options.seed))

    def _result(self, plan: Plan, index: int, first: Model, outcomes: list[Outcome]) -> Fit:
        data, slots = self.datasets[index], self._slots(plan.sizes, index) if index else plan.slots
        if (best := best_of(outcomes)) is None:
            refuse_impossible([first.emission], self.problems[index].batch, data)
            raise ValueError("no run of EM found parameters, and an allowed path of states, that produce the data")
        values = (model := best.model()).values()
        model = model.with_values({name: values[name][tuple(map(slice, slots[name].shape))] for name in slots})
        model = in_stable_order(model, slots, plan.given, best.mass, data)
        derived = {name: value for name, value in model.derived().items() if not model.is_fixed(name)}
        return Fit(
            model=to_numpy(model.with_values(derived | {"schema": self._schema(data)})),
            name=f"{type(model).__name__}({type(model.emission).__name__})",
            order=plan.sizes.states,
            log_likelihood=float(best.trace[-1]),
            n_parameters=sum(slot.free for name, slot in slots.items() if not model.is_fixed(name)),
            n_rows=data.n_rows,
            status=best.status,
            restarts=len(outcomes),
            agreeing=agreeing(outcomes, best),
            entropy=best.entropy,
            trace=best.trace,
            notes=(*(note.text for note in data.notes), *[PASSED_OVER] * passes_over(outcomes, best)),
        )

    def _schema(self, data: Data) -> Schema | None:
        """A variant that reads no inputs does not ask for them later."""
        if data.schema is None or self.inputs_read:
            return data.schema
        return dataclasses.replace(data.schema, inputs=(), input_levels=(), inputs_apart=False)


@eqx.filter_jit
def _nudged(model: Model, step: float) -> Model:
    """A cell that is impossible after a nudge either way lies where only special values give it a density."""
    values, specs = model.values(), model.all_specs()
    return model.with_values(moved(values, specs, jax.tree.map(lambda zero: zero + step, no_step(values, specs))))


def refuse_unread_inputs(fitters: Sequence[Fitter]) -> None:
    """Each input that was passed must be read by some variant. All must have made a plan."""
    data = fitters[0].datasets[0]
    passed = data.inputs.shape[1] - data.inputs_asked_for
    if unread := sorted(set(range(passed)).difference(*(fitter.inputs_read for fitter in fitters))):
        names = data.schema.input_names if data.schema else []
        which = f"the input `{names[unread[0]]}`" if names else f"input {unread[0]}"
        raise ValueError(
            f"no part of the model reads {which if len(unread) < passed else 'the inputs'}. Inputs drive the states of "
            "an InputHMM or an InputMixture, and the rows of a Regression, a Binomial or your own ConditionalEmission"
        )
