import numpy as np
import pandas as pd
import pytest

from tests.inference.mrf_oracle import all_energies, loopy_edges, random_mrf
from vidstate.inference.mrf.solving import solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.io.uai import read_uai, write_uai
from vidstate.models.mrf import MRF, Pairwise

SMALL = "MARKOV 2 2 3 2 1 0 2 0 1 2 0.9 0.1 6 0 0 0.1 0.5 0.2 0"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "problem.uai").write_text(text, encoding="utf-8", newline="")
        return read_uai(tmp_path / "problem.uai")

    return read


@pytest.mark.parametrize("text", [SMALL, SMALL.replace(" ", "\n"), "\ufeff" + SMALL.lower().replace(" ", "\t\r\n\r\n")])
def test_zeros_and_domains_of_different_sizes(read, text):
    solution = solve(read(text))
    assert solution.labels.tolist() == [0, 2]
    assert solution.energy == pytest.approx(2.40795, abs=1e-5)
    assert solution.lower_bound == pytest.approx(solution.energy)


def test_a_factor_of_no_variables_is_a_constant(read):
    assert solve(read("MARKOV 1 2 2 0 1 0 1 0.5 2 0.25 1")).energy == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL.removesuffix(" 0.5 0.2 0"), "ends early.*6 entries expected"),
        (SMALL.replace("0.5", "\n-1\n"), "line 2: negative entry"),
        (SMALL.replace("0.5", "nan"), "finite number"),
        (SMALL.replace("0.5", "0,5"), "finite number, not '0,5'"),
        (SMALL.replace(" 6 ", " 5 "), "declares 5 entries"),
        (SMALL + " 7", "more text"),
        ("MARKOV 3 2 2 2 1 3 0 1 2 8 1 1 1 1 1 1 1 1", "pairwise factors only"),
        ("MARKOV 2 100000 100000 1 2 0 1 10000000000 1 1", "100000 labels.*limit is 4096"),
        ("MARKOV 2 4096 2 100 " + "2 0 1 " * 100, "the limit is"),
        ("MARKOV 99999999999 2", "ends early"),
        ("MARKOV 1 2 1 1 1 2 1 1", "out of range"),
        ("MARKOV 1 2 1 1 0 2 0 0", "forbidden"),
        ("time,x", "starts with MARKOV"),
        ("", "empty"),
    ],
)
def test_bad_files_are_refused(read, text, message):
    with pytest.raises(ValueError, match=f"problem.uai.*{message}"):
        read(text)


@pytest.mark.parametrize("name", ["a.uai", "a.uai.gz"])
def test_written_files_keep_every_energy(tmp_path, name):
    mrf = random_mrf(3, loopy_edges, per_edge=True, n_nodes=4)
    mrf = MRF(mrf.unary + np.array([0, 1000, -2000]), mrf.pairwise)
    write_uai(mrf, tmp_path / name)
    np.testing.assert_allclose(all_energies(read_uai(tmp_path / name)), all_energies(mrf), atol=1e-9)


def test_proven_optima(shared_data):
    for problem in pd.read_csv(shared_data / "mrf" / "optima.csv").itertuples():
        solution = solve(read_uai(shared_data / "mrf" / problem.file))
        assert solution.lower_bound <= problem.optimum + 1e-3
        if problem.file.startswith("Grids"):
            assert solution.energy == pytest.approx(problem.optimum, rel=0.05)
        else:
            assert (solution.energy, solution.status) == (pytest.approx(problem.optimum, abs=1e-3), "converged")


def test_tsukuba(shared_data):
    stereo = np.load(shared_data / "mrf" / "tsukuba.npz")
    mrf = MRF(stereo["unary"], [Pairwise(stereo["edges"], stereo["weights"], stereo["table"])])
    solution = solve(mrf, TRWS(max_iterations=100))
    assert 0.998 * 369_218 <= solution.lower_bound <= 369_218 <= solution.energy <= 1.002 * 369_218


@pytest.mark.parametrize("evidence", ["1 1 2", "1\n1 1 2\n"])
def test_evidence_is_applied_on_request_and_mentioned_otherwise(tmp_path, evidence):
    write_uai(MRF(np.zeros((2, 3)), Pairwise([[0, 1]], 1, 1 - np.eye(3))), tmp_path / "a.uai.gz")
    (tmp_path / "a.uai.evid").write_text(evidence)
    assert solve(read_uai(tmp_path / "a.uai.gz", evidence=True)).labels.tolist() == [2, 2]
    with pytest.warns(UserWarning, match=r"a\.uai\.evid is not applied"):
        assert np.isfinite(read_uai(tmp_path / "a.uai.gz").unary).all()
    (tmp_path / "bad.evid").write_text("1\n1 3")
    with pytest.raises(ValueError, match="line 2: there is no variable 1 with a label 3"):
        read_uai(tmp_path / "a.uai.gz", evidence=tmp_path / "bad.evid")
