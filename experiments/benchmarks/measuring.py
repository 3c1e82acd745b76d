"""What the benchmarks share. Machines are noisy, so only ratios from one run mean anything.

Each benchmark module has `compare(data)`, which yields a `Row` for each peer and raises if the answers disagree, and
`JOBS`, which names vidstate's side of each row as a `Job`. `data` is the folder of evaluation data.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

Call = Callable[[], Any]
Job = Callable[[Path, int], Call]  # from the data's folder and a multiple of the row's size, to the call to be timed


class Row(NamedTuple):
    work: str
    peer: str  # with its version and setting
    peer_seconds: float
    own_seconds: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.own_seconds


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Timed(NamedTuple):
    seconds: float
    answer: Any


def timed(call: Call) -> Timed:
    began = time.perf_counter()
    answer = call()
    return Timed(time.perf_counter() - began, answer)


def best_times(contenders: Mapping[str, Call], repeats: int = 3, warm_up: bool = True) -> dict[str, Timed]:
    """Each contender's fastest call by the clock. They take turns, so that a slow spell hits them all."""
    for call in contenders.values() if warm_up else ():
        call()
    rounds = [{name: timed(call) for name, call in contenders.items()} for _ in range(repeats)]
    return {name: min((turn[name] for turn in rounds), key=lambda call: call.seconds) for name in contenders}


def require_close(what: str, own: float, theirs: float, relative: float) -> None:
    if not abs(theirs - own) <= relative * abs(own):
        raise SystemExit(f"{what}: the peer's answer is {theirs:,.6g}, and vidstate's {own:,.6g}")


def peer_environment(name: str, *requirements: str) -> Path:
    """The `bin` folder of an environment for a peer that cannot be installed beside vidstate, made on first use."""
    folder = Path(sys.prefix) / "peers" / name
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, *requirements], check=True)
    return folder / "bin"
