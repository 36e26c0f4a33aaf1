"""Running one ONNX graph."""

import onnxruntime

from leukoscope.core.arrays import Array

onnxruntime.disable_telemetry_events()


class Network:
    """A graph that takes a batch of ``uint8`` RGB images, channels last, and gives one array."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        options = onnxruntime.SessionOptions()
        # The graphs are too small to share out well; the cores each take a whole image instead.
        options.intra_op_num_threads = 1
        # Input sizes vary from image to image, and a plan would be kept for every one.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )

    def __reduce__(self) -> tuple[type["Network"], tuple[bytes]]:
        # scikit-learn copies estimators and sends them to other processes.
        return Network, (self._graph,)

    def __call__(self, images: Array) -> Array:
        """Run the graph."""
        output: Array = self._session.run(None, {"images": images})[0]
        return output
