import json
import zipfile
from pathlib import Path

import equinox as eqx
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from jax import Array
from numpyro.distributions import constraints

import vidstate as vs
from tests.examples import KNOWN, MEANS, Laplace, X
from tests.video.activities.tallies import shift

ONES = np.ones((3, 2))
PRIORS = {"emission.parts.0.rate": dist.TruncatedNormal(1, 2, low=0), "initial": dist.Dirichlet(np.ones(3))}
MIXED = vs.Product([vs.Poisson(ONES[:, :1]), vs.MixtureEmission(vs.FullGaussian(floor=0.1), 4)], columns=[1, [0, 2]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.vidstate"


@pytest.mark.parametrize(
    "model",
    [
        KNOWN,
        vs.event_gmm(),
        vs.HMM(MIXED, topology=vs.left_to_right, least_duration=3, stickiness=2, fixed="initial", priors=PRIORS),
        vs.SemiMarkov(vs.Autoregression(lags=2, background=ONES[:2]), durations=vs.Poisson(), topology=np.eye(3)),
        vs.InputMixture(vs.Product({"n": vs.ZeroInflated(vs.Binomial(trials="of")), "x": vs.Beta(shared="mean")})),
        vs.InputHMM(vs.Categorical(categories=5), centre=[1e9]),
    ],
)
def test_a_model_comes_back_the_same(path, model):
    vs.save(model, path)
    assert eqx.tree_equal(vs.load(path), model)


def test_a_fit_comes_back_with_its_scores(path):
    fit = vs.fit(vs.mohmm(), X, 3)
    vs.save(fit, path)
    assert vs.load(path).icl == fit.icl and eqx.tree_equal(vs.load(path).model, fit.model)


def test_a_predicate_is_stored_as_its_mask(path):
    vs.save(vs.HMM(KNOWN.emission, topology=lambda i, j: j >= i), path)
    assert vs.load(path).topology == vs.Mask(np.triu(np.ones((3, 3))))


def test_users_classes_are_supplied_and_never_imported(path):
    model = vs.Mixture(Laplace(MEANS, ONES), KNOWN.initial)
    vs.save(model, path)
    assert eqx.tree_equal(vs.load(path, emissions=[Laplace]), model)
    with pytest.raises(ValueError, match=r"Laplace.*emissions="):
        vs.load(path)


def write(path, content, version=1):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("vidstate.json", json.dumps({"version": version, "content": content}))


@pytest.mark.parametrize("name", ["pathlib.Path", "vidstate.save", "vidstate.io.files.write_text", "vidstate.video"])
def test_a_file_can_name_nothing_but_stored_classes(path, name):
    write(path, {"class": name, "fields": {}})
    with pytest.raises(ValueError, match="uses the class"):
        vs.load(path)


def test_pickled_arrays_are_refused(path):
    write(path, {"array": 0})
    with zipfile.ZipFile(path, "a") as archive, archive.open("0.npy", "w") as member:
        np.save(member, np.array([{}]), allow_pickle=True)
    with pytest.raises(ValueError, match="damaged file"):
        vs.load(path)


def test_a_later_format_asks_for_a_newer_release(path):
    write(path, None, version=3)
    with pytest.raises(ValueError, match="newer vidstate"):
        vs.load(path)


def test_any_damage_is_noticed_or_harmless(path):
    vs.save(KNOWN, path)
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :] for at in range(0, len(whole), 3)]
    for damaged in [b"", whole[: len(whole) // 2], *flipped]:
        path.write_bytes(damaged)
        try:
            loaded = vs.load(path)
        except ValueError as error:
            assert "damaged file" in str(error)
        else:
            assert eqx.tree_equal(loaded, KNOWN)


def test_a_failed_save_keeps_the_old_file(path):
    vs.save(KNOWN, path)
    with pytest.raises(ValueError, match="cannot save"):
        vs.save(vs.Mixture(Laplace(), fixed=[print]), path)
    assert eqx.tree_equal(vs.load(path), KNOWN) and list(path.parent.iterdir()) == [path]


# Files that each format version wrote. They are never written again: every later release must open them.
STORED = Path(__file__).with_name("stored")


def test_a_version_1_model_opens():
    assert vs.log_likelihood(vs.load(STORED / "1-hmm.vidstate"), X) == pytest.approx(-1713.140, abs=0.001)


def test_a_version_1_fit_opens_and_gives_its_likelihood():
    fit = vs.load(STORED / "1-fit.vidstate")
    assert vs.log_likelihood(fit.model, X[:200]) == pytest.approx(fit.log_likelihood)
    assert dict(fit.model.priors)["initial"].distribution().concentration.tolist() == [2, 2]


class Gamma(vs.Emission):
    shape: Array = vs.param(constraints.positive)
    rate: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.Gamma(self.shape, self.rate)


def test_a_version_1_class_is_the_users_even_if_a_built_in_now_has_its_name(path):
    with pytest.raises(ValueError, match=r"uses the class Gamma.*emissions="):
        vs.load(STORED / "1-own-gamma.vidstate")
    vs.save(vs.load(STORED / "1-own-gamma.vidstate", emissions=[Gamma]), path)
    frame = pd.DataFrame({"time": [1.5, 7, 4, 0.5], "id": [0, 2, 1, 0]})
    found = vs.log_likelihood(vs.load(path, emissions=[Gamma]), frame, inputs=[0, 1, 2, -1])
    assert found == pytest.approx(-12.094876756446, abs=1e-9)


def test_a_version_2_fit_keeps_its_names_levels_and_step():
    fit = vs.load(STORED / "2-named-fit.vidstate")
    frame = pd.DataFrame(
        {"y": [1, 2, 4, 3, 1.5], "site": list("nsnss"), "mood": ["calm", "cross", "cross", "calm", "calm"]}
    )
    assert vs.log_likelihood(fit.model, frame) == pytest.approx(fit.log_likelihood)
    assert fit.model.schema.step == ("months", 1) and "mood, cross" in str(fit)


def test_a_version_1_scene_opens_and_cuts():
    scene = vs.load(STORED / "1-scene.vidstate")
    times, columns = np.arange(300.0), scene.segmenter.columns
    values = np.outer((times >= 100) & (times < 200), np.array(columns) == "class_4")
    segments = scene.segmenter.cut(vs.video.Counts(times, values * 1.0, columns, 300.0)).segments
    assert segments[["start", "state"]].to_numpy().tolist() == [[0, 0], [100, 1], [200, 0]]
    assert scene.classes.order == len(columns) and scene.front_end.size == (320, 240)


@pytest.mark.parametrize("name", ["auto", "mohmm", "dce", "fbr", "mohmm-paper", "dce-paper", "fbr-paper", "own"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_scene_of_each_method_cuts_as_it_did_and_can_be_saved_again(path, version, name):
    expected = json.loads((STORED / f"{version}-scenes.json").read_text())[name]
    vs.save(vs.load(STORED / f"{version}-scene-{name}.vidstate"), path)
    segments = vs.video.activity(shift(), scene=vs.load(path)).recordings[0].segments
    np.testing.assert_allclose(segments[["start", "state"]], expected, atol=0.1)


def test_a_version_2_scene_keeps_its_names():
    segments = vs.video.activity(shift(), scene=vs.load(STORED / "2-scene-taught.vidstate")).recordings[0].segments
    assert list(segments.label) == ["idle", "door", "idle", "", "idle", "door", "idle"]
