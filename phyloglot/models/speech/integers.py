"""A linear layer that multiplies in 8 bits on a CPU, with ONNX Runtime."""

import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

# A CPU without VNNI adds products in pairs, in 16 bits. Inputs reach 255, and 2 x 255 x 64 still fits.
LARGEST_WEIGHT = 64
OPERATORS = "com.microsoft"  # ONNX Runtime's own


class IntegerLinear(nn.Module):
    """Stands in for `linear`. Each output's weights are rounded once, and the inputs at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores in between
        self._session = onnxruntime.InferenceSession(_graph(linear), options, providers=["CPUExecutionProvider"])

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"inputs": inputs.numpy()})[0])


@torch.no_grad()
def _graph(linear: nn.Linear) -> bytes:
    scales = linear.weight.abs().amax(dim=1).clamp(min=1e-12) / LARGEST_WEIGHT
    constants = {
        "weights": (linear.weight.T / scales).round().to(torch.int8),
        "scales": scales,
        "bias": torch.zeros(linear.out_features) if linear.bias is None else linear.bias.detach(),
    }
    arguments = ["inputs", "weights", "scales", "", "bias"]  # the weights have no zero point
    graph = helper.make_graph(
        [helper.make_node("DynamicQuantizeMatMul", arguments, ["outputs"], domain=OPERATORS)],
        "linear",
        [helper.make_tensor_value_info("inputs", TensorProto.FLOAT, None)],
        [helper.make_tensor_value_info("outputs", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values.numpy(), name) for name, values in constants.items()],
    )
    versions = [helper.make_opsetid("", 21), helper.make_opsetid(OPERATORS, 1)]
    return bytes(helper.make_model(graph, ir_version=10, opset_imports=versions).SerializeToString())
