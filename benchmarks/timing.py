"""Timing whole processes, side by side. Peak memory needs Linux."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

#: A child begins with its parent's peak memory, so a small process starts each command.
_STARTER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(status, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
"""
_ROUNDS, _ENOUGH_S = 3, 40


@dataclass(frozen=True)
class Timing:
    """Seconds, and peak megabytes."""

    seconds: float
    megabytes: float = 0


@dataclass(frozen=True)
class Command:
    """Arguments for Python. ``cores`` confines it, as for ``taskset``."""

    words: Sequence[object]
    cores: str | None = None

    def __call__(self) -> Timing:
        """Time it from start-up to exit."""
        confined = ["taskset", "-c", self.cores] if self.cores else []
        words = [sys.executable, "-S", "-c", _STARTER, *confined, sys.executable, *self.words]
        status, seconds, megabytes = subprocess.check_output(list(map(str, words))).split()
        if int(status):
            raise SystemExit(f"Failed: {self.words}")
        return Timing(float(seconds), float(megabytes))


@dataclass(frozen=True)
class Call:
    """A call of the Python API, in a process that has already imported it and loaded the model."""

    function: str
    arguments: str

    def __call__(self) -> Timing:
        """Time the call alone."""
        script = (
            f"import time\nfrom leukoscope import load_model, {self.function}\nload_model()\n"
            f"start = time.perf_counter()\n{self.function}({self.arguments})\n"
            "print(time.perf_counter() - start)"
        )
        return Timing(float(subprocess.check_output([sys.executable, "-c", script])))


def side_by_side(*contenders: Command | Call | None) -> list[Timing | None]:
    """Run each in turn, three times or until 40 s have passed, and return the medians."""
    rounds, spent = [], 0.0
    while len(rounds) < _ROUNDS and spent < _ENOUGH_S:
        rounds.append([contender and contender() for contender in contenders])
        spent += sum(timing.seconds for timing in rounds[-1] if timing)
    return [
        own[0] and Timing(statistics.median(t.seconds for t in own), max(t.megabytes for t in own))
        for own in zip(*rounds, strict=True)
    ]


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    texts = (f"{c.seconds:.2f}" if isinstance(c, Timing) else str(c or "") for c in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_head(*titles: str) -> None:
    """Begin a Markdown table."""
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
