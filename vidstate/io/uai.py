"""The UAI text format for Markov networks. An entry p of a factor is a cost of -ln p."""

import gzip
import math
import os
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vidstate.io.files import write_bytes
from vidstate.models.mrf import MAX_LABELS, MRF, Pairwise, weighted

MAX_PADDED_ENTRIES = 2**29  # 4 GB: every table is padded to the largest domain
LARGEST_COST = 700.0  # exp(-cost) must be a float64 with all its digits
MOST_PARTS = 100  # a larger cost is spread over several factors


class Words:
    """A file's words in turn. Errors name the file and the line."""

    def __init__(self, path: Path) -> None:
        self.path, self.taken = path, 0
        try:
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
                self.text = file.read()
        except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is damaged, or is not a UAI text file") from error
        self.words = self.text.split()

    def error(self, fault: str, back: int = 1) -> ValueError:
        """The error for the word `back` words before the next."""
        words_so_far = np.cumsum([len(line.split()) for line in self.text.split("\n")])
        line = np.searchsorted(words_so_far, self.taken - back, side="right") + 1
        return ValueError(f"{self.path}, line {line}: {fault}")

    def take(self, count: int, what: str) -> list[str]:
        found = self.words[self.taken : self.taken + count]
        if len(found) < count:
            raise ValueError(f"{self.path} ends early: {what} expected" + (f", {len(found)} found" if found else ""))
        self.taken += count
        return found

    def whole(self, what: str) -> int:
        (word,) = self.take(1, what)
        if not word.isdecimal():
            raise self.error(f"{what} must be a whole number, not {word[:20]!r}")
        return int(word)

    def entries(self, count: int) -> np.ndarray:
        words = self.take(count, f"{count} entries")
        values = np.array([_number(word) for word in words])
        if (bad := np.flatnonzero(~np.isfinite(values) | (values < 0))).size:
            fault = "negative entry" if values[bad[0]] < 0 else "an entry must be a finite number, not"
            raise self.error(f"{fault} {words[bad[0]][:20]!r}", back=count - bad[0])
        return values


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def read_uai(path: str | os.PathLike[str], evidence: bool | str | os.PathLike[str] | None = None) -> MRF:
    """Read a `.uai` or `.uai.gz` file whose factors have two variables at most. Smaller domains are padded by `inf`.

    `evidence` is a file of observed variables, whose other labels are then forbidden. True is `NAME.uai.evid`.
    """
    words = Words(Path(path))
    domains = _read_domains(words)
    scopes = [_read_scope(words, len(domains)) for _ in range(words.whole("the number of factors"))]
    edges = [scope for scope in scopes if len(scope) == 2]
    size = max(domains)
    if (padded := len(edges) * size**2 + len(domains) * size) > MAX_PADDED_ENTRIES:
        raise ValueError(f"{path} needs {padded:,} entries at {size:,} labels; the limit is {MAX_PADDED_ENTRIES:,}")
    unary = np.where(np.arange(size) < np.array(domains)[:, None], 0, np.inf)
    tables = np.zeros((len(edges), size, size))
    unfilled = iter(tables)
    for scope in scopes:
        costs = _read_costs(words, [domains[variable] for variable in scope])
        target = next(unfilled) if len(scope) == 2 else unary[scope[0] if scope else 0]
        target[tuple(slice(length) for length in costs.shape)] += costs
    if words.taken < len(words.words):
        raise words.error("there is more text after the last factor's table", back=0)
    for variable, label in _evidence(Path(path), evidence, domains):
        unary[variable, np.arange(size) != label] = np.inf
    try:
        return MRF(unary, [Pairwise(edges, 1, tables)] if edges else [])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _evidence(path: Path, given: bool | str | os.PathLike[str] | None, domains: list[int]) -> list[list[int]]:
    beside = [
        Path(f"{name}.evid") for name in (path, path.with_suffix("")) if str(name).lower().endswith((".uai", ".gz"))
    ]
    own = next(filter(Path.is_file, beside), None)
    if given is None and own and own.read_bytes().split() not in ([], [b"0"], [b"1", b"0"]):
        warnings.warn(f"{own} is not applied; pass evidence=True for that, or False to leave it", stacklevel=3)
    if not given:
        return []
    words = Words(own or Path(f"{path}.evid".replace(".gz.evid", ".evid")) if given is True else Path(given))
    # A count and its pairs are an odd number of words. Older files lead with a number of samples.
    if words.words and len(words.words) % 2 == 0 and words.whole("the number of samples") != 1:
        raise words.error("it must hold one set of evidence: a count, and that many pairs of a variable and its label")
    pairs = []
    for _ in range(words.whole("the number of observed variables") if words.words else 0):
        variable, label = words.whole("an observed variable"), words.whole("its label")
        if variable >= len(domains) or label >= domains[variable]:
            raise words.error(f"there is no variable {variable} with a label {label}; both are numbered from 0")
        pairs.append([variable, label])
    if words.taken < len(words.words):
        raise words.error("there is more text after the last observed variable", back=0)
    return pairs


def _read_domains(words: Words) -> list[int]:
    if not words.words:
        raise ValueError(f"{words.path} is empty")
    if words.take(1, "MARKOV")[0].upper() not in ("MARKOV", "BAYES"):
        raise words.error("a UAI file starts with MARKOV or BAYES")
    domains = []
    for _ in range(words.whole("the number of variables")):
        domains.append(words.whole("a domain's size"))
        if not 1 <= domains[-1] <= MAX_LABELS:
            raise words.error(f"a variable has {domains[-1]} labels; it needs one, and the limit is {MAX_LABELS}")
    if not domains:
        raise words.error("there are no variables")
    return domains


def _read_scope(words: Words, n_variables: int) -> list[int]:
    if (size := words.whole("a factor's number of variables")) > 2:
        raise words.error(f"a factor has {size} variables; vidstate takes pairwise factors only")
    scope = [words.whole("a factor's variable") for _ in range(size)]
    if max(scope, default=0) >= n_variables:
        raise words.error(f"variable {max(scope)} is out of range: there are {n_variables}, numbered from 0")
    return scope


def _read_costs(words: Words, shape: list[int]) -> np.ndarray:
    if (count := words.whole("a table's size")) != math.prod(shape):
        raise words.error(f"a table declares {count} entries, but its variables have {math.prod(shape)} combinations")
    with np.errstate(divide="ignore"):
        return -np.log(words.entries(count)).reshape(shape)


def write_uai(mrf: MRF, path: str | os.PathLike[str]) -> None:
    """Write `mrf` so that `read_uai` gives every labelling the same energy. A name that ends in `.gz` is compressed."""
    if mrf.batch_shape:
        raise ValueError("a UAI file holds one problem, not a batch")
    domains = mrf.n_labels - np.isfinite(mrf.unary)[:, ::-1].argmax(axis=1)
    factors = [(scope, part) for scope, costs in _factors(mrf, domains) for part in _representable(costs)]
    lines = ["MARKOV", str(len(domains)), " ".join(map(str, domains)), str(len(factors))]
    lines += [" ".join(map(str, [len(scope), *scope])) for scope, _ in factors]
    lines += [f"\n{costs.size}\n" + " ".join(map(repr, np.exp(-costs).ravel().tolist())) for _, costs in factors]
    content = "\n".join([*lines, ""]).encode()
    write_bytes(path, gzip.compress(content) if Path(path).suffix.lower() == ".gz" else content)


def _factors(mrf: MRF, domains: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    for node, costs in enumerate(mrf.unary):
        yield [node], costs[: domains[node]]
    for term in mrf.pairwise:
        tables = np.broadcast_to(term.table, (len(term.edges), mrf.n_labels, mrf.n_labels))
        for (first, second), weight, table in zip(term.edges.tolist(), term.weights, tables, strict=True):
            costs = weighted(weight, table[: domains[first], : domains[second]])
            yield ([first], costs.diagonal()) if first == second else ([first, second], costs)


def _representable(costs: np.ndarray) -> list[np.ndarray]:
    """Equal parts that add up to `costs`, each small enough to survive as exp(-cost)."""
    largest = np.abs(costs[np.isfinite(costs)]).max(initial=0)
    if largest > MOST_PARTS * LARGEST_COST:
        raise ValueError(
            f"a cost of {largest:g} is too large to write as exp(-cost); scale the energy down, or use inf"
        )
    parts = max(1, math.ceil(largest / LARGEST_COST))
    return [costs / parts] * parts
