"""Rewrite what LLVM 19 and 20 allowed and TOSA 1.0 forbids, keeping the results."""

from __future__ import annotations

from tosa_py.io.compat.draft import Draft
from tosa_py.ir.traits import ELEMENTWISE_OPS
from tosa_py.ir.types import DYNAMIC, element_of, is_float, shape_of, type_shape

# Op -> where the window's dims are in the weights; None if `kernel` gives them.
_WINDOWS = {
    "conv2d": slice(1, 3),
    "conv3d": slice(1, 4),
    "depthwise_conv2d": slice(0, 2),
    "avg_pool2d": None,
    "max_pool2d": None,
}
_IDENTITIES_ON_SCALARS = ("transpose", "reverse", "slice", "tile", "pad")


def tighten(draft: Draft) -> None:
    if draft.name in _WINDOWS:
        _trim_to_whole_strides(draft)
    elif draft.name == "mul":
        _equalize_ranks(draft, 2)
    elif f"tosa.{draft.name}" in ELEMENTWISE_OPS and draft.name != "negate":
        _equalize_ranks(draft, len(draft.operands))
    elif draft.name in _IDENTITIES_ON_SCALARS or draft.name.startswith("reduce_"):
        _drop_on_scalar(draft)


def skip_nan(draft: Draft) -> None:
    """An argmax of LLVM 19 never picked a NaN, which it now does by default."""
    if draft.name == "argmax" and is_float(element_of(draft.operands[0])):
        draft.set_enum("nan_mode", "nan_mode", "IGNORE")


def _equalize_ranks(draft: Draft, count: int) -> None:
    """An operand of lower rank was broadcast as in numpy."""
    shapes = [shape_of(value) for value in draft.operands[:count]]
    rank = max((len(shape) for shape in shapes if shape is not None), default=0)
    for index, shape in enumerate(shapes):
        if shape is not None and len(shape) < rank:
            if shape.count(DYNAMIC) > 1:
                raise draft.error("an operand of lower rank has several dynamic dimensions")
            raised = (1,) * (rank - len(shape)) + shape
            draft.operands[index] = draft.builder.reshape(draft.operands[index], raised)


def _trim_to_whole_strides(draft: Draft) -> None:
    """Drop the padding, and then the rows, that no window reaches: strides must now fit exactly."""
    shape, in_weights = shape_of(draft.operands[0]), _WINDOWS[draft.name]
    if in_weights is None:
        window = draft.ints("kernel")
    else:
        window = list((shape_of(draft.operands[1]) or ())[in_weights])
    if shape is None or not window:
        return
    pad, kept = draft.ints("pad"), list(shape)
    dilation = draft.ints("dilation") if "dilation" in draft.attributes else [1] * len(window)
    declared = type_shape(draft.result_types[0]) or (DYNAMIC,) * len(shape)
    for axis, stride in enumerate(draft.ints("stride")):
        size, before, after = shape[axis + 1], *pad[2 * axis : 2 * axis + 2]
        if DYNAMIC in (size, window[axis]) or stride < 1:
            continue
        steps, unused = divmod(
            before + size + after - (window[axis] - 1) * dilation[axis] - 1, stride
        )
        if declared[axis + 1] in (steps + 1, DYNAMIC) and steps >= 0 and unused < size + after:
            if draft.name == "avg_pool2d" and unused and after:
                # LLVM 19 divides the last sum as if that window reached the end of the padding.
                raise draft.error("its strides end short of its padding, which has no equivalent")
            pad[2 * axis + 1] = after - min(unused, after)
            kept[axis + 1] -= max(unused - after, 0)
    draft.attributes["pad"] = pad
    if kept != list(shape):
        draft.operands[0] = draft.builder.slice(draft.operands[0], [0] * len(shape), kept)


def _drop_on_scalar(draft: Draft) -> None:
    if shape_of(draft.operands[0]) == ():
        draft.spent.extend(draft.builder.created)
        draft.name, draft.operands, draft.attributes = "identity", draft.operands[:1], {}
