"""Which convolutions a compiler mixes up, if it encodes equal weights only once.

It keeps the first reader's kind of convolution and zero point with the weights, and its bias with
the weights and the scales.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal

import numpy as np

from tosa_py.ir.graph import uses
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.legality.neighbours import RESHAPES
from tosa_py.legality.subject import Subject


class EncodedWeights:
    """The convolutions that such a compiler has met so far."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, object] = {}

    def clash(self, op: Subject, weights: Hashable) -> Literal["kind", "bias"] | None:
        """What the op would wrongly get from an earlier one. Without a clash, it counts as met."""
        kind = op.name, op.numbers(4)
        if self._kept.setdefault(weights, kind) != kind:
            return "kind"
        bias = op.numbers(2) if op.is_constant(2) else op.value(2)
        keys = [(weights, each) for each in _possible_scales(op)]
        if any(self._kept.get(key, bias) != bias for key in keys):
            return "bias"
        self._kept.update(dict.fromkeys(keys, bias))
        return None


def has_tied_weights(op: Subject) -> bool:
    """Only one of a constant's readers answers for them all, so that the time stays linear."""
    if op.name not in CONVOLUTION_OPS or not op.is_constant(1):
        return False
    reads = ((use.owner.operation, use.operand_number) for use in op.value(1).uses)
    readers = (reader for reader, index in reads if index == 1 and reader.name in CONVOLUTION_OPS)
    if next(readers) != op.op:
        return False
    encoded = EncodedWeights()
    return any(encoded.clash(each, None) for each in (op, *map(Subject, readers)))


def _possible_scales(op: Subject) -> list[tuple[float, ...]]:
    """Those of a rescale that alone reads the result, and 1 if the two may stay apart."""
    readers, is_fused = uses(op.value(None)), op.name in ("tosa.conv2d", "tosa.depthwise_conv2d")
    while len(readers) == 1 and readers[0][0].name in RESHAPES:
        readers, is_fused = uses(readers[0][0].result), False
    if [reader.name for reader, _ in readers] != ["tosa.rescale"]:
        return [(1.0,)]
    multipliers, shifts = (Subject(readers[0][0]).numbers(index) or [0] for index in (1, 2))
    own = tuple(np.ldexp(multipliers, np.negative(shifts)).tolist())
    return [own] if is_fused else [own, (1.0,)]
