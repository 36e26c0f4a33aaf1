"""The default method's classifier as a descriptor."""

from functools import lru_cache

from leukoscope.core.errors import UsageError
from leukoscope.methods.assembly import NETWORK
from leukoscope.methods.model import Model
from leukoscope.training.extra import require_train_extra


def embedding_graph(model: Model) -> bytes:
    """Return the classifier's graph, cut off before its last layer."""
    if model.manifest.method != NETWORK:
        raise UsageError(f"An embedding needs a model of the method {NETWORK} to start from.")
    require_train_extra()
    return _without_last_layer(model.weights["classifier.onnx"])


@lru_cache(maxsize=1)
def _without_last_layer(graph: bytes) -> bytes:
    import onnx

    model = onnx.load_from_string(graph)
    last = next(node for node in reversed(model.graph.node) if node.op_type == "Gemm")
    output = onnx.helper.make_tensor_value_info(last.input[0], onnx.TensorProto.FLOAT, None)
    model.graph.output[0].CopyFrom(output)
    return bytes(model.SerializeToString())
