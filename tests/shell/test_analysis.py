"""A long table, from the command line to a page of estimates."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import vidstate as vs
from tests.examples import STATES, X, accuracy
from tests.shell.test_sweep_reports import MARKUP, figure_texts
from vidstate.cli import app
from vidstate.cli.model_names import named_models

pytestmark = pytest.mark.slow

rng = np.random.default_rng(1)
BUSY = (STATES > 0).astype(int)
TABLE = pd.DataFrame(
    {
        "state": np.repeat(["007", "7", "=north"], 200),
        "date": np.tile(pd.date_range("2025-03-14", periods=200).strftime("%d.%m.%Y"), 3),
        "speed (m/s)": X.sum(1).round(3),
        MARKUP: np.where(rng.random(600) < 0.2 + 0.6 * BUSY, "=loud", "None"),
        "wind": rng.normal(size=600).round(3),
        "comment": "fine",
    }
).sample(frac=1, random_state=0)
MODEL = f"speed (m/s)=gaussian(shared=scale),{MARKUP}=categorical"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysis")
    TABLE.to_csv(folder / "long.csv", index=False, sep=";", decimal=",")
    options = ["-m", MODEL, "--by", "State", "--inputs", "wind", "--orders", 2, "--restarts", 2]
    run("sweep", folder / "long.csv", "-o", folder, *options)
    return folder


def test_the_command_gives_what_python_does(results):
    emission = vs.Product({"speed (m/s)": vs.Gaussian(shared="scale"), MARKUP: vs.Categorical()})
    fit = vs.fit(vs.InputHMM(emission), TABLE, 2, by="state", inputs="wind", restarts=2)
    expected = vs.summary(fit, TABLE, by="state")
    saved = pd.read_csv(results / "estimates.csv", index_col="parameter")
    pd.testing.assert_frame_equal(saved.iloc[:, :4], expected.table.iloc[:, :4], atol=1e-6)
    assert f"probabilities[1, {MARKUP}, =loud]" in saved.index and "scale[speed (m/s)]" in str(expected)
    assert "&lt;script&gt;" in expected._repr_html_() and "<script" not in expected._repr_html_()

    states = pd.read_csv(results / "states.csv", dtype={0: str})
    assert list(states) == ["state (table)", "date", "state", "probability_0", "probability_1"]
    assert states.iloc[:, 0].tolist() == TABLE.state.replace("=north", "'=north").tolist()
    np.testing.assert_allclose(states.iloc[:, 2:], vs.predict(fit.model, TABLE, by="state"), atol=1e-6)
    assert accuracy(states.state.to_numpy(), BUSY[TABLE.index]) > 0.98


def test_predict_matches_a_new_table_by_name_and_replaces_nothing_of_the_users(results, tmp_path):
    TABLE.iloc[:, ::-1].rename(columns=str.upper).to_csv(new := tmp_path / "new.csv", index=False)
    command = ["predict", results / "model.vidstate", new, "--by", "state", "-o"]
    run(*command, tmp_path / "out.csv")
    np.testing.assert_allclose(
        *(pd.read_csv(path).iloc[:, 2:] for path in (tmp_path / "out.csv", results / "states.csv"))
    )
    (tmp_path / "mine.csv").write_text("mine")
    for target, message in ((new, "replace the input"), (tmp_path / "mine.csv", "did not write")):
        with pytest.raises(ValueError, match=message):
            run(*command, target)
    assert (tmp_path / "mine.csv").read_text() == "mine"
    TABLE.drop(columns="wind").to_csv(new, index=False)
    with pytest.raises(ValueError, match="has no `wind` column"):
        run(*command, tmp_path / "out.csv")


def test_the_summary_in_a_browser(results, open_page):
    page = open_page(results / "report.html")
    page.get_by_role("link", name="estimates").click()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    densities, states, residuals, effects = figure_texts(page)
    assert {MARKUP, "=loud"} <= set(densities) & set(states) and MARKUP in residuals
    assert {"wind", "moves from state 1", "long-run shares"} <= set(effects)
    shown = page.locator("#estimates tbody tr").first.locator("td").all_inner_texts()
    saved = pd.read_csv(results / "estimates.csv").iloc[0, 1:5]
    assert list(map(float, shown[:4])) == pytest.approx(saved.tolist(), abs=1e-3)
    assert page.locator("script").count() == 0 and page.locator("#derived tbody tr").count() == 4


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("Zero_Inflated_Gamma", vs.InputHMM(vs.ZeroInflated(vs.Gamma()))),
        (
            "regression(shared=scale+slope):stationary",
            vs.HMM(vs.Regression(shared=["scale", "slope"]), stationary=True),
        ),
        ("binomial(trials=n):input-mixture(inputs=age)", vs.InputMixture(vs.Binomial(trials="n"), inputs="age")),
        (
            "x+y=full-gaussian(floor=0.1), a, b=autoregression(lags=2):hmm(least-duration=3)",
            vs.HMM(
                vs.Product({("x", "y"): vs.FullGaussian(floor=0.1), "a, b": vs.Autoregression(lags=2)}),
                least_duration=3,
            ),
        ),
    ],
)
def test_models_as_the_command_line_spells_them(text, model):
    assert named_models([text], has_inputs=True) == {text: model}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gamma(lags=2)", "no option `lags=2`"),
        ("x=gamma,poisson", "cannot read"),
        ("autoregression(lags=x)", "a number"),
    ],
)
def test_misspelt_models_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        named_models([text])
