"""Which pairs stay. The `npu` policy is adapted from ONNX Runtime's OpenVINO provider."""

from __future__ import annotations

from typing import Literal

from tosa_py.passes.qdq.neighbours import Neighbours, Role
from tosa_py.passes.qdq.pairs import Pair

Policy = Literal["npu", "16bit", "all"]


def reason_to_stay(pair: Pair, policy: Policy, neighbours: Neighbours) -> str | None:
    """None if the pair goes."""
    if neighbours.is_constant(pair.quantize.input):
        return "it quantizes a constant"
    if pair.obstacle:
        return pair.obstacle
    if policy == "all" or pair.bits == 16:
        return None
    if policy == "16bit" or pair.bits != 8:
        return f"policy={policy} keeps {pair.bits}-bit pairs"
    follows = neighbours.follows(pair.quantize.input)
    feeds = neighbours.feeds(dequantize.result for dequantize in pair.dequantizes)
    if Role.PRODUCT in feeds:
        return None if follows is Role.SOFTMAX else "it feeds a convolution or matmul"
    if Role.ADD in feeds:
        return "it feeds an add of two activations"
    if follows is Role.ADD:
        return "it follows an add"
    if follows is Role.PRODUCT and Role.ARITHMETIC_WITH_CONSTANT not in feeds:
        return "it follows a convolution or matmul"
    return None
