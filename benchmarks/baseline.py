"""Decode a folder of images and run an ONNX graph on each: no boxes, labels or files.

    python benchmarks/baseline.py GRAPH FOLDER SIDE WORKERS

One worker gives ONNX Runtime all cores. More workers take an image and one thread each.
"""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import onnxruntime


def runner(graph: str, side: int, workers: int) -> Callable[[Sequence[Path]], None]:
    """Load the graph, and return a function that runs it on files."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if workers > 1 else os.cpu_count()
    cv2.setNumThreads(1)
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name

    def infer(path: Path) -> None:
        blob = cv2.dnn.blobFromImage(cv2.imread(str(path)), 1 / 255, (side, side), swapRB=True)
        session.run(None, {name: blob})

    def run(paths: Sequence[Path]) -> None:
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(infer, paths))

    return run


if __name__ == "__main__":
    runner(sys.argv[1], int(sys.argv[3]), int(sys.argv[4]))(sorted(Path(sys.argv[2]).iterdir()))
