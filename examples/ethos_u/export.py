"""Quantize a PyTorch module with PT2E and export it as TOSA with QDQ chains.

python export.py model.mlirbc
"""

import sys
from collections.abc import Iterable

import torch
from torch_mlir import fx
from torch_mlir.extras.fx_decomp_util import get_decomposition_table
from torchao.quantization.pt2e import MinMaxObserver, PerChannelMinMaxObserver
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import QuantizationAnnotation, QuantizationSpec, Quantizer

aten = torch.ops.aten
WEIGHTED = (aten.conv2d.default, aten.linear.default)
OTHERS = (
    aten.add.Tensor,
    aten.add_.Tensor,
    aten.mul.Tensor,
    aten.cat.default,
    aten.max_pool2d.default,
    aten.avg_pool2d.default,
    aten.adaptive_avg_pool2d.default,
    aten.mean.dim,
    aten.sigmoid.default,
    aten.tanh.default,
    aten.gelu.default,
    aten.silu.default,
    aten.silu_.default,
    aten.hardswish.default,
    aten.hardswish_.default,
    aten.hardsigmoid.default,
)
CLAMPS = (aten.relu.default, aten.relu_.default, aten.hardtanh.default, aten.hardtanh_.default)

ACTIVATION = QuantizationSpec(torch.int8, MinMaxObserver, -128, 127, torch.per_tensor_affine)
WEIGHT = QuantizationSpec(
    torch.int8, PerChannelMinMaxObserver, -127, 127, torch.per_channel_symmetric, ch_axis=0
)


class Int8Quantizer(Quantizer):
    """8-bit activations, and 8-bit weights with a scale for each output channel."""

    def annotate(self, model: torch.fx.GraphModule) -> torch.fx.GraphModule:
        for node in model.graph.nodes:
            if node.target in WEIGHTED:
                inputs = {node.args[0]: ACTIVATION, node.args[1]: WEIGHT}
            elif node.target in OTHERS:
                inputs = dict.fromkeys(node.all_input_nodes, ACTIVATION)
            else:
                continue
            # Quantizing after a ReLU, not before it, spends no steps on negative values.
            readers = list(node.users)
            last = readers[0] if len(readers) == 1 and readers[0].target in CLAMPS else node
            for each in (node, last):
                each.meta["quantization_annotation"] = QuantizationAnnotation(_annotated=True)
            node.meta["quantization_annotation"].input_qspec_map = inputs
            last.meta["quantization_annotation"].output_qspec = ACTIVATION
        return model

    def validate(self, model: torch.fx.GraphModule) -> None:
        """Any graph will do."""


def dequantize_per_channel(
    weight: torch.Tensor,
    scales: torch.Tensor,
    zero_points: torch.Tensor | None,
    axis: int,
    *_: object,
    **__: object,
) -> torch.Tensor:
    """torch-mlir cannot lower this op itself. The weights are symmetric: no zero points."""
    shape = [-1 if each == axis else 1 for each in range(weight.dim())]
    return weight.to(torch.float32) * scales.to(torch.float32).reshape(shape)


def export(network: torch.nn.Module, samples: Iterable[torch.Tensor], path: str) -> None:
    """Calibrate on `samples`, and write MLIR bytecode for inputs of their shape."""
    example, *others = samples
    observed = prepare_pt2e(
        torch.export.export(network.eval(), (example,)).module(), Int8Quantizer()
    )
    with torch.no_grad():
        for sample in (example, *others):
            observed(sample)
    quantized = convert_pt2e(observed)
    table = get_decomposition_table()
    table[torch.ops.quantized_decomposed.dequantize_per_channel.default] = dequantize_per_channel
    module = fx.export_and_import(quantized, example, output_type="tosa", decomposition_table=table)
    with open(path, "wb") as file:
        module.operation.write_bytecode(file)


if __name__ == "__main__":
    torch.manual_seed(0)
    nn = torch.nn
    network = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, stride=2, padding=1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.Hardswish()),
        *(nn.Conv2d(16, 32, 1), nn.ReLU6()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)),
    )
    export(network, torch.randn(8, 1, 3, 64, 64), sys.argv[1])
