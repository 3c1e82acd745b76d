"""Data frames against the arrays that they stand for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import vidstate as vs
from tests.examples import KNOWN, X

pytestmark = pytest.mark.filterwarnings("error::vidstate.DataWarning")
FRAME = pd.DataFrame(X, columns=["a", "b"])
HOURS = pd.date_range("2025-03-14", periods=600, freq="h")
LONG = FRAME.assign(who=np.repeat(["ann", "bob", "cy"], 200), time=np.tile(np.arange(200), 3))
APART = [X[:200], X[200:400], X[400:]]
INPUTS = np.random.default_rng(0).normal(size=(600, 2))


@pytest.fixture(scope="module")
def named():
    return vs.fit(vs.mohmm(), FRAME, 3).model


def test_columns_are_matched_by_name_also_after_saving(named, tmp_path):
    vs.save(named, tmp_path / "model.vidstate")
    expected = vs.posterior(named, X)
    for frame in (FRAME[["b", "a"]], FRAME.assign(note="x").rename(columns=str.upper), [FRAME[["b", "a"]]]):
        np.testing.assert_array_equal(np.squeeze(vs.posterior(vs.load(tmp_path / "model.vidstate"), frame)), expected)
    np.testing.assert_allclose(vs.OnlineFilter(named).update({"b": X[0, 1], "a": X[0, 0]}), vs.filtered(named, X)[0])
    with pytest.raises(ValueError, match="no column `b`; their columns are `a`"):
        vs.decode(named, FRAME[["a"]])
    assert "mean b" in str(named) and f"{named.emission.mean[2, 1]:.6g}" in str(named)


@given(seed=st.integers(0, 2**32))
def test_a_long_table_in_any_order_is_its_sequences(seed):
    shuffled = LONG.sample(frac=1, random_state=seed)
    assert vs.log_likelihood(KNOWN, shuffled, by="who") == pytest.approx(vs.log_likelihood(KNOWN, APART))
    expected = np.concatenate(vs.posterior(KNOWN, APART))[shuffled.index]
    np.testing.assert_allclose(vs.posterior(KNOWN, shuffled, by="who"), expected)
    table = vs.predict(KNOWN, shuffled.set_index(["who", "time"]), by="who")
    assert list(table) == ["state", "probability_0", "probability_1", "probability_2"]
    assert table.index.tolist() == list(zip(shuffled.who, shuffled.time, strict=True))
    np.testing.assert_allclose(table.iloc[:, 1:], expected)
    np.testing.assert_array_equal(table.state, np.concatenate(vs.decode(KNOWN, APART))[shuffled.index])


def test_by_serves_fits_forecasts_and_arrays():
    fit = vs.fit(vs.mohmm(), LONG, 3, by="who")
    assert fit.bic == pytest.approx(vs.fit(vs.mohmm(), APART, 3).bic)
    assert vs.log_likelihood(KNOWN, X, by=LONG.who.tolist()) == vs.log_likelihood(KNOWN, APART)
    ahead = vs.forecast(KNOWN, LONG, 2, draws=1, by="who")
    assert [each.id for each in ahead] == ["ann", "bob", "cy"]
    np.testing.assert_allclose(
        ahead[1].states, vs.filtered(KNOWN, APART)[1][-1] @ [KNOWN.transitions, KNOWN.transitions @ KNOWN.transitions]
    )
    fits = vs.fit_many(vs.Mixture(vs.Gaussian()), LONG.drop(columns="time"), 1, by="who")
    np.testing.assert_allclose([each.model.emission.mean[0] for each in fits], np.mean(APART, axis=1))


@pytest.mark.parametrize("ids", [LONG.who, LONG.who.factorize()[0]], ids=["text", "numbers"])
def test_without_by_an_id_is_no_observation_and_repeated_times_are_refused(ids):
    with pytest.raises(ValueError, match=r"row 200, column `time`: the time 0 is repeated.*by="):
        vs.fit(vs.mohmm(), LONG.drop(columns="who").assign(animal_id=ids), 3)
    with pytest.warns(vs.DataWarning) as said:
        fit = vs.fit(vs.mohmm(), FRAME.assign(Subject=ids), 3)
    assert fit.model.schema.columns == ("a", "b") and "a sequence of each `Subject`" in str(said[-1].message)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_panel_s_counters_are_judged_within_each_id(shuffled):
    panel = FRAME.assign(who=np.arange(600) // 3, year=2019 + np.arange(600) % 3, wave=np.arange(600) % 3)
    panel = panel.sample(frac=1, random_state=0) if shuffled else panel
    with pytest.warns(vs.DataWarning) as said:
        fit = vs.fit(vs.mohmm(), panel, 3, by=panel.who, restarts=1)
    assert fit.model.schema.columns == ("a", "b") and "Left out `year`, `wave`" in str(said[0].message)
    assert vs.log_likelihood(fit.model, X.reshape(200, 3, 2)) == pytest.approx(fit.log_likelihood)
    with pytest.warns(vs.DataWarning, match="a sequence of each `who`"):
        vs.decode(fit.model, panel[["a", "b", "who"]])


def test_a_named_clock_always_sorts_and_other_dates_do_not(named):
    uneven = np.random.default_rng(0).exponential(size=600).cumsum()
    frame = FRAME.assign(t=uneven, birthday=HOURS[0] + pd.to_timedelta(uneven, "D")).sample(frac=1, random_state=0)
    with pytest.warns(vs.DataWarning, match="no regular step"):
        assert vs.log_likelihood(named, frame, time=frame.t) == vs.log_likelihood(named, X)
    with pytest.warns(vs.DataWarning, match="`birthday` does not put the rows in order"):
        assert vs.log_likelihood(named, frame) == vs.log_likelihood(named, X[frame.index])
    with pytest.raises(ValueError, match="add the times to the frame"):
        vs.decode(named, frame, time=uneven)


def test_a_mixture_keeps_a_measurement_that_its_rows_were_sorted_by():
    frame = FRAME.set_axis(["step", "reaction_time"], axis=1)
    for name in frame:
        assert vs.fit(vs.Mixture(vs.Gaussian()), frame.sort_values(name), 1).model.schema.columns == tuple(frame)


def test_future_inputs_are_ordered_and_split_as_the_past_is():
    model = vs.HMM(vs.Regression([0.0], [[[1.0]]], [1.0], inputs="b"))
    future = pd.DataFrame({"who": ["cy", "bob", "ann"] * 2, "time": np.repeat([201, 200], 3), "b": np.arange(6.0)})
    ahead = vs.forecast(model, LONG, 2, draws=1, by="who", future_inputs=future.set_index("who"))
    assert [each.mean.ravel().tolist() for each in ahead] == [[5, 2], [4, 1], [3, 0]]


def test_gaps_in_a_regular_clock_are_missing_rows_and_the_step_is_remembered():
    kept = HOURS.hour < 8
    model = vs.fit(vs.mohmm(), FRAME.set_axis(HOURS)[kept], 3).model
    for rows in (kept, np.arange(600) % 3 == 0):
        expected = vs.posterior(model, np.where(rows[:, None], X, np.nan))[rows]
        np.testing.assert_allclose(vs.posterior(model, FRAME.assign(when=HOURS)[rows]), expected)
    assert vs.log_likelihood(model, FRAME.set_axis(HOURS)[kept], time=False) == vs.log_likelihood(model, X[kept])


def test_uneven_times_are_one_step_each_with_a_note():
    frame = FRAME.assign(time=np.random.default_rng(0).exponential(size=600).cumsum())
    with pytest.warns(vs.DataWarning, match="no regular step"):
        assert vs.log_likelihood(KNOWN, frame) == vs.log_likelihood(KNOWN, X)
    mixture = vs.Mixture(KNOWN.emission, KNOWN.initial)
    assert vs.log_likelihood(mixture, FRAME.set_axis(HOURS.floor("D"))) == vs.log_likelihood(mixture, X)


def test_inputs_and_labels_are_aligned_by_index():
    model = vs.InputHMM(KNOWN.emission, KNOWN.initial, KNOWN.transitions, effects=INPUTS[:9, :1].reshape(3, 3, 1))
    labels = np.where(np.arange(600) % 50, np.nan, 1)
    frame, inputs, known = FRAME.set_axis(HOURS), pd.Series(INPUTS[:, 0], HOURS), pd.Series(labels, HOURS)
    expected = vs.log_likelihood(model, X, inputs=INPUTS[:, 0], labels=labels)
    assert vs.log_likelihood(model, frame[::-1], inputs=inputs, labels=known) == expected
    assert vs.log_likelihood(model, frame.assign(u=inputs, k=known), inputs="u", labels="k") == expected
    with pytest.raises(ValueError, match="cannot be matched to the data by index"):
        vs.log_likelihood(model, frame[1:], inputs=inputs[:-1])


def test_each_part_reads_its_own_inputs_and_text_is_a_factor():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": INPUTS[:, 0], "site": rng.choice(["north", "south"], 600), "n": rng.integers(5, 9, 600)})
    states = (rng.random(600) < expit(2 * (frame.site == "south") - 1)).astype(int)
    frame["y"], frame["hits"] = 9 * states + 2 * frame.x + INPUTS[:, 1] / 9, rng.binomial(frame.n, 0.3)
    emission = vs.Product({"y": vs.Regression(inputs="x"), "hits": vs.Binomial(trials="n")})
    fit = vs.fit(vs.InputMixture(emission), frame, 2, inputs="site", restarts=2)
    odds = np.log(pd.crosstab(frame.site, states).to_numpy())
    assert fit.n_parameters == 10 and "effects site=south" in str(fit)
    assert fit.model.effects[1].item() == pytest.approx(np.diff(np.diff(odds), axis=0).item(), abs=0.01)
    np.testing.assert_allclose(fit.model.emission["y"].slope, 2, atol=0.03)
    sums = frame.groupby(states)[["hits", "n"]].sum()
    np.testing.assert_allclose(fit.model.emission["hits"].probability[:, 0], sums.hits / sums.n, atol=1e-6)
    assert vs.log_likelihood(fit.model, frame.iloc[:, ::-1]) == pytest.approx(fit.log_likelihood)
    with pytest.raises(ValueError, match="row 0, column `site` holds 'east', which is not among the levels"):
        vs.decode(fit.model, frame.assign(site="east"))


def test_inputs_that_differed_from_the_columns_of_their_names_must_be_passed_again():
    model = vs.HMM(vs.Regression())
    fit = vs.fit(model, FRAME, 1, columns="a", inputs=FRAME[["b"]] * 10)
    with pytest.raises(ValueError, match="pass them as `inputs`"):
        vs.decode(fit.model, FRAME)


def answers(seed):
    """Three latent classes, and columns of two to four levels."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(3, 500, p=[0.5, 0.3, 0.2])
    tables = [rng.dirichlet(np.full(levels, 0.4), 3) * 0.9 + 0.1 / levels for levels in (2, 3, 4, 2, 3)]
    return np.column_stack([(rng.random((500, 1)) > table[classes].cumsum(1)).sum(1) for table in tables])


@given(seed=st.integers(0, 2**32))
def test_a_fit_does_not_depend_on_the_order_of_columns_or_rows_or_the_coding_of_levels(seed):
    rng, model = np.random.default_rng(seed), vs.Mixture(vs.Categorical())
    plain = pd.DataFrame(answers(seed), columns=list("pqrsu"))
    words = dict(enumerate(rng.permutation(["no", "yes", "maybe", "never"])))
    other = plain.map(words.get).sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
    first, second = (vs.fit(model, frame, 3, restarts=2, max_iterations=30) for frame in (plain, other))
    assert first.n_parameters == second.n_parameters == 2 + 3 * 9
    assert first.log_likelihood == pytest.approx(second.log_likelihood, abs=1e-3)
    np.testing.assert_allclose(vs.predict(second.model, other).sort_index(), vs.predict(first.model, plain), atol=1e-3)


@given(seed=st.integers(0, 2**32))
def test_the_same_holds_for_numbers_in_a_chain_even_with_too_many_states(seed):
    frame = FRAME + np.random.default_rng(seed).normal(size=X.shape)
    first, second = (vs.fit(vs.mohmm(), own, 4, restarts=2, max_iterations=20) for own in (frame, frame[["b", "a"]]))
    np.testing.assert_allclose(vs.posterior(first.model, frame), vs.posterior(second.model, frame), atol=1e-5)


def test_each_column_is_charged_for_its_own_levels_and_numeric_emissions_refuse_text():
    assert vs.fit(vs.Mixture(vs.Categorical()), answers(0)[:, [0, 1, 3]] + 1, 1).n_parameters == 1 + 2 + 1
    with pytest.raises(ValueError, match="column `who` is not numeric"):
        vs.fit(vs.mohmm(), LONG.drop(columns="time"), 3)


def test_states_come_in_a_stable_order_unless_the_declaration_gives_one():
    data = X + 0.5 * X[:, ::-1]
    for seed in range(4):
        assert (np.diff(vs.fit(vs.mohmm(), data, 3, seed=seed).model.emission.mean[:, 0]) > 0).all()
    assert vs.fit(vs.HMM(vs.Gaussian(mean=KNOWN.emission.mean)), X).model.emission.mean[:, 0].argmax() == 1


def test_a_sweep_hands_its_inputs_to_the_variants_that_read_them():
    variants = {"plain": vs.HMM(vs.Gaussian()), "regression": vs.HMM(vs.Regression())}
    plain, regression = vs.sweep(variants, FRAME, [1], inputs="b", held_out=FRAME[::-1]).fits
    assert (plain.model.schema.inputs, regression.model.schema.inputs) == ((), ("b",))
    assert regression.model.emission.slope.item() == pytest.approx(np.polyfit(X[:, 1], X[:, 0], 1)[0])
    assert regression.held_out == pytest.approx(regression.log_likelihood)
    assert vs.log_likelihood(plain.model, FRAME.assign(b="text"), inputs="b") == pytest.approx(plain.log_likelihood)


def test_an_estimator_serves_a_pipeline_and_a_search():
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    pipeline = make_pipeline(StandardScaler(), vs.Estimator(vs.Mixture(vs.Gaussian())))
    search = GridSearchCV(pipeline, {"estimator__order": [1, 3]}, cv=KFold(8, shuffle=True, random_state=0)).fit(X)
    fit = search.best_estimator_[-1].fit_
    assert fit.order == 3 and search.score(X) == pytest.approx(fit.log_likelihood / 600)
    np.testing.assert_array_equal(search.predict(X), search.predict_proba(X).argmax(1))
