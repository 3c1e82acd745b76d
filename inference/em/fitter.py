"""One declaration fitted to some data sets: checks, restarts, and the best of them."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter

import jax
import numpy as np

from vidstate.inference.data.batch import Batch, pack_alike
from vidstate.inference.data.checks import check_knowledge, check_labels, given_values, refuse_impossible, sizes_for
from vidstate.inference.data.kinds import Kind, column_kinds, inputs_read
from vidstate.inference.data.ranges import measure
from vidstate.inference.data.reading import bound
from vidstate.inference.data.sequences import Data, require_observations
from vidstate.inference.em.initial_labels import InitialLabeller
from vidstate.inference.em.initialise import Dataset, first_model
from vidstate.inference.em.outcomes import Outcome, agreeing, best_of
from vidstate.inference.em.outliers import needs_every_state
from vidstate.inference.em.plan import Options, Plan
from vidstate.inference.em.restarts import stacked
from vidstate.inference.em.result import Fit
from vidstate.inference.em.search import Search
from vidstate.inference.em.state_order import in_stable_order
from vidstate.inference.runtime.jax_calls import precision, to_numpy
from vidstate.inference.wording import counted
from vidstate.models.emissions.composite import category_columns
from vidstate.models.parameters import MAX_CATEGORIES, Sizes, Slot, is_traced, require_whole
from vidstate.models.schema import Schema
from vidstate.models.structures.base import Model

SMALL = 4096  # cells, which a compiled call takes from NumPy faster than they can be put on the device
PASSED_OVER = "A likelier fit was set aside, since it spent a state on a few rows: look for outliers."


class Fitter:
    """Fits at any order. The data are prepared once, on first use. Categories are counted over `sized_by`."""

    def __init__(self, model: Model, datasets: Sequence[Data], options: Options, sized_by: Sequence[Data] = ()) -> None:
        if is_traced(model, [data.x for data in datasets]):
            raise ValueError("a fit cannot be traced; to fit many data sets at once, use fit_many")
        self.datasets, self.options = [require_observations(data) for data in datasets], options
        self.model, self.careful = bound(model, datasets[0]), False  # see `Rows.careful`
        self._counted = category_columns(self.model.emission, model.size("columns") or datasets[0].x.shape[1])
        self._largest = np.max([data.largest for data in sized_by or datasets], axis=0) if self._counted else ()
        self._plans: dict[int | None, Plan] = {}

    def plan(self, order: int | None) -> Plan:
        """Refuses what cannot be fitted, before anything large is allocated."""
        if order is not None:
            require_whole("order", order, 1)
        if order in self._plans:
            return self._plans[order]
        first = self.datasets[0]
        sizes = sizes_for(self.model, order, first.x.shape[1], first.inputs.shape[1], self._largest)
        with precision():
            slots = self._slots(sizes, 0)
            given = given_values(self.model, slots)
            check_knowledge(self.model, slots, given)
        for data in self.datasets:
            if sizes.states > data.n_rows:
                raise ValueError(f"order {sizes.states} is more than the data's {counted(data.n_rows, 'row')}")
            check_labels(data, sizes.states)
        return self._plans.setdefault(order, Plan(sizes, slots, given))

    def fit(self, order: int | None, width: int | None = None, *, thorough: bool = True) -> list[Fit]:
        """One fit for each data set. Padding the states up to `width` changes only what is compiled."""
        plan = self.plan(order)
        with precision():
            firsts = [first_model(self.model, problem, plan.slots, plan.given) for problem in self.problems]
            search = Search(plan, self.options, self.problems, firsts, width, thorough)
            outcomes, self.careful = search.run(self._batches.with_care(self.careful))
            return [self._result(plan, index, firsts[index], own) for index, own in enumerate(outcomes)]

    def kinds(self) -> tuple[Kind, ...]:
        """Of the columns. It needs a plan first, as does `inputs_read`."""
        return self._kinds

    @cached_property
    def _kinds(self) -> tuple[Kind, ...]:
        with precision():
            return column_kinds(self._blank.emission, self.datasets[0].x.shape[1], self.datasets[0].inputs.shape[1])

    @cached_property
    def inputs_read(self) -> set[int]:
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
    def _blank(self) -> Model:
        """With neutral values."""
        slots = next(iter(self._plans.values())).slots
        return self.model.with_values({name: slot.neutral() for name, slot in slots.items()})

    @cached_property
    def _batches(self) -> Batch:
        ranges, compact = zip(*map(measure, self.datasets), strict=True)
        batches = stacked(pack_alike(self.datasets, self.model.emission.reach()))
        batches = batches.with_rows(batches.rows.replace(ranges=stacked(ranges), compact=all(compact)))
        return jax.device_put(batches) if batches.rows.x.size > SMALL else batches

    @cached_property
    def _occurring(self) -> list[tuple[tuple[int, ...], ...]]:
        """For each data set, the categories in each column."""
        counted = self._counted

        def codes(cells: np.ndarray) -> tuple[int, ...]:
            return tuple(np.unique(cells[abs(cells) < MAX_CATEGORIES]).astype(int).tolist())

        return [
            tuple(codes(cells) if column in counted else () for column, cells in enumerate(data.x.T)) if counted else ()
            for data in self.datasets
        ]

    def _slots(self, sizes: Sizes, index: int) -> dict[str, Slot]:
        return self.model.slots(dataclasses.replace(sizes, occurring=self._occurring[index]))

    def _chosen(self, plan: Plan, index: int, outcomes: list[Outcome]) -> tuple[Outcome | None, bool]:
        """The best outcome, and whether it was preferred to a likelier one."""
        best, sound = best_of(outcomes), best_of([each for each in outcomes if not each.is_starved.any()])
        if best is None or sound is None or sound is best:
            return best, False

        def trimmed(outcome: Outcome) -> Outcome:
            return outcome._replace(model=lambda: _without_spare_states(outcome.model(), plan.slots))

        def refit(model: Model, data: Data) -> float:
            return Fitter(model, [data], self.options).fit(None)[0].log_likelihood

        each = sum(slot.free for slot in plan.slots.values()) / plan.sizes.states
        is_needed = needs_every_state(trimmed(best), trimmed(sound), self.datasets[index], each, refit)
        return sound if is_needed else best, is_needed

    def _result(self, plan: Plan, index: int, first: Model, outcomes: list[Outcome]) -> Fit:
        data, slots = self.datasets[index], self._slots(plan.sizes, index) if index else plan.slots
        best, passed_over = self._chosen(plan, index, outcomes)
        if best is None:
            refuse_impossible([first.emission], self.problems[index].batch, data)
            raise ValueError("no run of EM found parameters, and an allowed path of states, that produce the data")
        model = in_stable_order(_without_spare_states(best.model(), slots), slots, plan.given, best.mass, data)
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
            notes=(*(note.text for note in data.notes), *[PASSED_OVER] * passed_over),
        )

    def _schema(self, data: Data) -> Schema | None:
        """A variant that reads no inputs does not ask for them later."""
        if data.schema is None or self.inputs_read:
            return data.schema
        return dataclasses.replace(data.schema, inputs=(), input_levels=(), inputs_apart=False, ignores_inputs=True)


def _without_spare_states(model: Model, slots: dict[str, Slot]) -> Model:
    values = model.values()
    return model.with_values({name: values[name][tuple(map(slice, slot.shape))] for name, slot in slots.items()})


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
