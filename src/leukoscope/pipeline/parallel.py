"""Sharing images out among the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import cv2

from leukoscope.core.errors import UsageError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: Called with the number of items done and the number in all.
Progress: TypeAlias = Callable[[int, int], None]


def usable_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    *,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterator[Outcome]:
    """Yield ``function(item)`` for each item in order, with few outcomes held at a time.

    Threads suffice: decoding, OpenCV and ONNX Runtime all release the interpreter's lock.
    """
    if workers is not None and workers < 1:
        raise UsageError(f"The number of workers must be at least 1, not {workers}.")
    workers = workers or usable_cores()
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # its own threads would only fight ours for the cores
    pool = ThreadPoolExecutor(workers)
    try:
        ahead = 8 * workers
        waiting: deque[Future[Outcome]] = deque(pool.submit(function, i) for i in items[:ahead])
        for done in range(1, len(items) + 1):
            waiting.extend(pool.submit(function, i) for i in items[ahead + done - 1 : ahead + done])
            outcome = waiting.popleft().result()
            if progress:
                progress(done, len(items))
            yield outcome
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)
