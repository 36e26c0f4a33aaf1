"""Sharing many small images out among processes.

On a single cell nearly half of the time is Python's own, so threads wait for each other's lock.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import cv2

from leukoscope.methods.model import Model
from leukoscope.methods.network.session import ON_GPU
from leukoscope.pipeline.parallel import Item, Outcome, in_order, usable_cores

_CHUNK = 16
_inherited: list[Model] = []


def can_fork() -> bool:
    """Tell whether a copy of this process would work. Starting afresh would take too long."""
    return sys.platform == "linux" and threading.active_count() == 1 and not ON_GPU


@dataclass(frozen=True)
class Forks:
    """A :class:`~leukoscope.pipeline.parallel.Crew` of copies of this process."""

    model: Model
    workers: int | None = None

    def map(
        self, function: Callable[[Item, Model], Outcome], items: Iterable[Item]
    ) -> Generator[Outcome, None, None]:
        """Yield ``function(item, model)`` for each item, in order."""
        workers, rest = self.workers or usable_cores(), iter(items)
        chunks = iter(lambda: list(islice(rest, _CHUNK)), [])
        cv2.setNumThreads(1)
        context = multiprocessing.get_context("fork")
        with (
            ProcessPoolExecutor(workers, context, _begin, (self.model,)) as pool,
            closing(
                in_order(lambda own: pool.submit(_work, function, own), chunks, 4 * workers)
            ) as each,
        ):
            for outcomes in each:
                yield from outcomes


def _begin(model: Model) -> None:
    _inherited.append(model)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(function: Callable[[Item, Model], Outcome], items: Sequence[Item]) -> list[Outcome]:
    return [function(item, _inherited[0]) for item in items]
