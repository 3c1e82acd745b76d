"""The search for the best optimum at one order: rounds of restarts, for as long as more may find a better one."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np

from vidstate.inference.data.batch import Batch, schedule_for
from vidstate.inference.data.checks import refuse_impossible
from vidstate.inference.em.initialise import Dataset, starts, with_spare_states
from vidstate.inference.em.lbfgs import moved, no_step
from vidstate.inference.em.loop import Start
from vidstate.inference.em.outcomes import Outcome, best_of, may_be_bettered
from vidstate.inference.em.plan import Options, Plan
from vidstate.inference.em.restarts import Restart, RestartRules, run_restarts
from vidstate.inference.runtime.jax_calls import seed_words
from vidstate.models.emissions.composite import Composite
from vidstate.models.structures.base import Model

ROUND, MOST_RESTARTS = 8, 48  # unless the user gives their number
SEARCH_WORK = 50_000_000  # iterations × rows × states, after which no further round begins
NUDGE = 1e-4  # in unconstrained space


class Search(NamedTuple):
    plan: Plan
    options: Options
    problems: Sequence[Dataset]
    firsts: Sequence[Model]  # for each data set, the model from which its restarts begin
    width: int | None  # the states to compile for
    thorough: bool  # whether further rounds are allowed

    def run(self, batches: Batch) -> tuple[list[list[Outcome]], bool]:
        """Each data set's outcomes, and whether they needed care: if the best is blocked, all are made again."""
        plan, model = self.plan, self.firsts[0]
        wider = model.slots(dataclasses.replace(plan.sizes, states=self.width)) if self.width else plan.slots
        models = [with_spare_states(first, plan.slots, wider) for first in self.firsts]
        rules = RestartRules(
            order=plan.sizes.states,
            columns=plan.sizes.columns,
            ages=model.n_ages(),
            rows=np.array([problem.data.n_rows for problem in self.problems]),
            tolerance=self.options.tolerance,
            max_iterations=self.options.max_iterations,
            from_labels=plan.needs_labels,
            kept=tuple(plan.given),
            least_mass=plan.least_mass(model),
        )
        outcomes: list[list[Outcome]] = [[] for _ in models]
        wanted, begun = np.ones(len(models), bool), dict[int, list[Start]]()
        while wanted.any():
            begun |= {index: self._starts(index, len(outcomes[index])) for index in np.flatnonzero(wanted).tolist()}
            runs = [Restart(models[index], start) for index, own in begun.items() for start in own]
            for index, new in enumerate(run_restarts(runs, batches.with_schedule(schedule_for(model)), rules, wanted)):
                outcomes[index] += new
                best = best_of(outcomes[index])
                if best and best.status == "blocked" and not batches.rows.careful:
                    nearby = [_nudged(best.model(), step).emission for step in (NUDGE, -NUDGE)]
                    refuse_impossible(nearby, self.problems[index].batch, self.problems[index].data)
                    return self.run(batches.with_care(True))
                wanted[index] &= best is not None and self._deserves_more(index, outcomes[index], best)
        return outcomes, batches.rows.careful

    def _starts(self, index: int, made: int) -> list[Start]:
        problem, first, sizes = self.problems[index], self.firsts[index], self.plan.sizes
        if not self.plan.needs_labels:
            return [Start(index, np.full(len(problem.batch.live), -1, np.int16), 0.0, np.zeros(sizes.columns))]
        can_differ = sizes.states > 1 or isinstance(first.emission, Composite)
        numbers = range(made, made + ((self.options.restarts or ROUND) if can_differ else 1))
        return starts(first, problem, index, self.plan.given, numbers, seed_words(self.options.seed))

    def _deserves_more(self, index: int, outcomes: list[Outcome], best: Outcome) -> bool:
        data, options = self.problems[index].data, self.options
        if not self.thorough or options.restarts or best.status not in ("converged", "degenerate"):
            return False
        work = sum(len(each.trace) for each in outcomes) * len(data.x) * self.plan.sizes.states
        is_affordable = len(outcomes) < MOST_RESTARTS and work < SEARCH_WORK and options.tolerance > 0
        return is_affordable and may_be_bettered(outcomes, best, options.tolerance * data.n_rows)


@eqx.filter_jit
def _nudged(model: Model, step: float) -> Model:
    """A cell that is impossible after a nudge either way lies where only special values give it a density."""
    values, specs = model.values(), model.all_specs()
    return model.with_values(moved(values, specs, jax.tree.map(lambda zero: zero + step, no_step(values, specs))))
