"""Give an op a tensor of its own, where a target's compiler would get a shared one wrong.

conv(x, w, bias)  = conv(x, w, 0) + bias
conv(x, w)        = conv(x padded at its right, w with one more column of zeros)
return x          = return x + 0
"""

from __future__ import annotations

import hashlib
from collections.abc import Hashable

import numpy as np

from tosa_py.analysis.constants import is_compact
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, constant_array
from tosa_py.ir.graph import operands, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import element_of
from tosa_py.legality import Subject
from tosa_py.legality.neighbours import is_shared
from tosa_py.legality.obstacles import broken_limits
from tosa_py.legality.ties import EncodedWeights
from tosa_py.passes.ethos_u.remedies.separation import unchanged
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.targets import Target

_SHARING = ("shared-results", "shared-channels")


def copy_shared_results(ops: list[Op], target: Target) -> int:
    """Returns the number of copies."""
    copies = 0
    for op in ops:
        if op.name == "func.return" and any(broken_limits(Subject(op), target, _SHARING)):
            for index, x in enumerate(operands(op)):
                if is_shared(x) and element_of(x) in ("i1", "i32"):
                    op.operands[index] = unchanged(Builder(op), x)
                    copies += 1
    return copies


def untie_weights(ops: list[Op], target: Target) -> int:
    """The compiler goes by the bytes of the weights. Returns the number of changes."""
    limits = [x for x in target.runs.limits if any(c.fact == "tied-weights" for c in x.require)]
    names, encoded, changes = {name for each in limits for name in each.ops}, EncodedWeights(), 0
    digests: dict[Value, Hashable] = {}
    for op in ops:
        # Such a compiler also stores one axis order with the constant, for all of its readers.
        if op.name in names and _has_other_readers(op.operands[1]):
            op.operands[1] = op.operands[1].owner.clone(ir_of(op).InsertionPoint(op)).result
        while op.name in names and (weights := _weights_of(op)) is not None:
            if (value := op.operands[1]) not in digests:
                digests[value] = op.block, value.type, hashlib.sha256(weights.tobytes()).digest()
            subject = Subject(op)
            if (clash := encoded.clash(subject, digests[value])) is None:
                break
            changes += 1
            if clash == "bias" and element_of(op.result) == "i32" and any(subject.numbers(2) or ()):
                _add_bias_afterwards(op)
            else:
                _add_column(op, weights)
    return changes


def _has_other_readers(weights: Value) -> bool:
    is_constant = constant_array(weights) is not None
    return is_constant and any(at != 1 or x.name not in CONVOLUTION_OPS for x, at in uses(weights))


def _weights_of(op: Op) -> Array | None:
    weights = constant_array(op.operands[1])
    is_known = weights is not None and is_compact(weights) and Subject(op).is_constant(4)
    return weights if is_known else None


def _add_bias_afterwards(op: Op) -> None:
    builder, reads, bias = Builder(op), uses(op.result), constant_array(op.operands[2])
    assert bias is not None
    op.operands[2] = builder.constant(np.zeros_like(bias), "i32")
    addend = builder.constant(bias.reshape(*[1] * (len(ranked_shape(op.result)) - 1), -1), "i32")
    total = builder.elementwise("tosa.add", op.result, addend)
    total.owner.move_after(op)
    for reader, index in reads:
        reader.operands[index] = total


def _add_column(op: Op, weights: Array) -> None:
    builder, more = Builder(op), [(0, 0)] * weights.ndim
    more[1 if op.name == "tosa.depthwise_conv2d" else -2] = (0, 1)
    wider = np.pad(weights, more, constant_values=(Subject(op).numbers(4) or [0])[0])
    op.operands[1] = builder.constant(wider, element_of(op.operands[1]))
    *pad, right = ints_attr(op, "pad")
    pad.append(right + ints_attr(op, "dilation")[-1])
    op.attributes["pad"] = ir_of(op).DenseI64ArrayAttr.get(pad, op.context)
