import base64
import dataclasses
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from typer.testing import CliRunner

import vidstate as vs
from tests.tables.plain_table import FORMS, MEANS, PLAIN, STATES, VALUES, save
from vidstate.cli import app
from vidstate.cli.model_names import emissions, named_models, structures
from vidstate.reports.sweep import decoded_best

MARKUP = "<script>alert(1)</script> $x$"
FRAME = pd.DataFrame(VALUES, columns=[MARKUP, "côté\x1b"])


@pytest.fixture(scope="module")
def sweep():
    return vs.sweep({"=chain": vs.mohmm(), MARKUP: vs.Mixture(vs.Gaussian())}, FRAME, range(1, 5), held_out=0.1)


def run(*arguments):
    return CliRunner().invoke(app, ["sweep", *map(str, arguments)], catch_exceptions=False)


def with_fits(sweep, *fits):
    return dataclasses.replace(sweep, fits=fits)


def known_sweep(sweep, data, means):
    order = len(means)
    emission = vs.Gaussian(mean=means, scale=np.ones_like(means))
    model = vs.HMM(emission, initial=np.ones(order) / order, transitions=0.03 / order + 0.97 * np.eye(order))
    return vs.Sweep((dataclasses.replace(sweep.best, model=model, order=order),), data)


def figure_texts(page):
    sources = [image.get_attribute("src") for image in page.locator("img").all()]
    return [list(ElementTree.fromstring(base64.b64decode(src.partition(",")[2])).itertext()) for src in sources]


def test_the_table_has_each_fit_in_order(sweep):
    table = sweep.table
    assert list(zip(table.model, table.order, strict=True)) == [(n, k) for n in ("=chain", MARKUP) for k in range(1, 5)]
    one_state = norm(VALUES.mean(0), VALUES.std(0)).logpdf(VALUES).sum()
    expected = [one_state, -2 * one_state + 4 * np.log(200), -2 * one_state + 8]
    assert table.loc[0, ["log_likelihood", "bic", "aic"]].tolist() == pytest.approx(expected, abs=1e-3)
    assert table.delta_bic.tolist() == pytest.approx(table.bic - table.bic[2])
    assert table.held_out.notna().all()


def test_printing_shows_every_fit_and_the_verdict(sweep):
    heading, *lines = str(sweep).splitlines()
    assert all(name in heading for name in ("BIC", "vs best", "AIC", "ICL", "held out", "status", "agreed"))
    assert all(f"{fit.bic:.2f}" in line for fit, line in zip(sweep.fits, lines[:8], strict=True))
    assert lines[8:] == ["", "Lowest BIC: =chain with 3 states."]


def test_cautions(sweep):
    one, two, three, four = sweep.fits[:4]
    assert "edge of the range: try more states" in str(with_fits(sweep, one, two, three))
    assert "edge of the range: try fewer states" in str(with_fits(sweep, three, four))
    assert "It is close" in str(with_fits(sweep, three, dataclasses.replace(three, name="twin")))
    assert "more iterations" in str(with_fits(sweep, dataclasses.replace(three, status="max_iterations")))
    assert "too few rows" in str(with_fits(sweep, dataclasses.replace(three, status="degenerate")))
    assert "Only one of" in str(with_fits(sweep, dataclasses.replace(three, agreeing=1)))


def test_csv_and_json(sweep, tmp_path):
    sweep.save(tmp_path / "bic.CSV")
    saved = pd.read_csv(tmp_path / "bic.CSV")
    assert list(saved)[:5] == ["model", "order", "log_likelihood", "n_parameters", "bic"]
    pd.testing.assert_frame_equal(saved, sweep.table.replace("=chain", "'=chain"))
    with_fits(sweep, dataclasses.replace(sweep.fits[0], held_out=None), sweep.best).save(str(tmp_path / "bic.json"))
    saved = json.loads((tmp_path / "bic.json").read_text())
    assert (saved["best"], saved["best_at_edge"], saved["n_rows"]) == ({"model": "=chain", "order": 3}, True, 200)
    assert [fit["held_out"] for fit in saved["fits"]] == [None, sweep.best.held_out]
    with pytest.raises(ValueError, match=r"must end in \.html, \.csv or \.json"):
        sweep.save(tmp_path / "bic.xlsx")


def test_a_notebook_gets_a_fragment_with_names_escaped(sweep):
    html = sweep._repr_html_()
    assert html.count("<tr") == 9 and "&lt;script&gt;" in html
    assert "<script" not in html and "<style" not in html


def test_the_report_in_a_browser(sweep, tmp_path, open_page):
    sweep.save(tmp_path / "chain.html")
    page = open_page(tmp_path / "chain.html")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.locator("script").count() == 0
    assert all(MARKUP in texts for texts in figure_texts(page))
    assert page.locator("#criteria .best td").all_inner_texts()[:2] == ["=chain", "3"]
    assert page.locator("#states td:nth-child(3)").all_inner_texts() == ["2", "2", "2"]
    shown = [float(cell.get_attribute("title")) for cell in page.locator("#transitions td").all()]
    assert shown == pytest.approx(sweep.best.model.transitions.ravel(), rel=1e-5)

    with_fits(sweep, *sweep.fits[4:7]).save(tmp_path / "mixture.html")
    page = open_page(tmp_path / "mixture.html")
    assert "edge of the range" in page.locator(".notice").inner_text()
    assert "weight" in page.locator("#states").inner_text() and not page.locator("#transitions").count()


def test_long_ragged_data_make_a_small_report(sweep, tmp_path):
    states = np.tile(STATES, 200)
    values = MEANS[states] + 0.3 * np.random.default_rng(0).normal(size=(len(states), 2))
    values[70_300, 0] = 1000
    long = known_sweep(sweep, [values[:1], values[1:50], values[50:]], MEANS)
    decoded = decoded_best(long)
    np.testing.assert_array_equal(decoded.path, states)
    assert [state["visits"] for state in decoded.states()] == [402, 400, 400]
    long.save(tmp_path / "long.html")
    html = (tmp_path / "long.html").read_text(encoding="utf-8")
    assert "120,000 rows and 2 columns in 3 sequences" in html and "Close-up" in html
    assert len(html) < 1_500_000
    overview = html.split("svg+xml;base64,")[2].partition('"')[0]
    assert b">1000<" in base64.b64decode(overview)  # the axis reaches the one outlier


def test_a_wide_batch_shows_the_columns_that_separate_its_many_states(sweep, tmp_path):
    means = np.zeros((24, 40))
    means[:, 3::5] = 10 * np.arange(24)[:, None]
    values = np.repeat(means, 10, axis=0) + np.random.default_rng(0).normal(size=(240, 40))
    values[:, 0] = np.nan
    wide = known_sweep(sweep, values.reshape(2, 120, 40), means)
    assert decoded_best(wide).names == [f"column {column}" for column in range(3, 40, 5)]
    wide.save(tmp_path / "wide.html")
    assert "The probability of each transition" in (tmp_path / "wide.html").read_text(encoding="utf-8")


def test_the_command_writes_the_same_results_for_an_untidy_table(sweep, tmp_path):
    for name, text in (("plain", PLAIN), ("untidy", FORMS["all together"])):
        result = run(save(tmp_path, text), "-o", tmp_path / name, "--orders", "1-4")
        assert "Left out `time`" in result.stderr and "gaussian with 3 states" in result.stdout
    assert (tmp_path / "plain/bic.csv").read_bytes() == (tmp_path / "untidy/bic.csv").read_bytes()
    assert pd.read_csv(tmp_path / "plain/bic.csv").bic.tolist() == pytest.approx(sweep.table.bic[:4])
    np.testing.assert_allclose(vs.load(tmp_path / "plain/model.vidstate").transitions, sweep.best.model.transitions)
    assert "<code>time</code>" in (tmp_path / "plain/report.html").read_text(encoding="utf-8")


def test_the_command_takes_models_columns_and_orders(sweep, tmp_path):
    table = save(tmp_path, PLAIN.replace("left", '"left, near"'))
    options = ["-m", "gaussian:hmm, Gaussian:mixture", "-c", "left, near", "-c", "RIGHT", "--orders", "4,1-2"]
    run(table, "-o", tmp_path, *options, "--held-out", 0.1)
    saved = pd.read_csv(tmp_path / "bic.csv")
    assert saved.model.unique().tolist() == ["gaussian:hmm", "Gaussian:mixture"]
    expected = sweep.table[sweep.table.order != 3]
    np.testing.assert_allclose(saved[["order", "bic", "held_out"]], expected[["order", "bic", "held_out"]])


def test_the_command_reproduces_the_earthquake_table(shared_data, tmp_path):
    run(shared_data / "series" / "earthquakes.csv", "-o", tmp_path, "--model", "poisson", "--orders", "1-3")
    assert pd.read_csv(tmp_path / "bic.csv").bic.tolist() == pytest.approx([788.511, 707.122, 708.456], abs=0.05)


def test_every_name_is_a_different_model():
    models = named_models(f"{emission}:{structure}" for emission in emissions() for structure in structures())
    assert len(set(map(repr, models.values()))) == 18 * 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "gauss"], "unknown model `gauss`; choose from .*gaussian"),
        (["--model", "poisson:tree"], "unknown structure `tree`"),
        (["--model", "poisson"], r"table\.csv: line 2, column `right` .* negative count"),
        (["--columns", "depth"], "no `depth` column"),
        (["--orders", "0-3"], "--orders"),
        (["--orders", "5-2"], "--orders"),
        (["--orders", "1-99999999999"], "above the limit of 1,024"),
        (["--held-out", "20"], "between 0 and 1"),
    ],
)
def test_the_command_refuses_bad_options(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        run(save(tmp_path, PLAIN), "-o", tmp_path / "out", *options)
    assert not list(tmp_path.glob("out/*"))


def test_the_results_cannot_replace_a_file(tmp_path):
    table = save(tmp_path, PLAIN)
    with pytest.raises(ValueError, match="is a file"):
        run(table, "-o", table)
    assert table.read_text() == PLAIN
