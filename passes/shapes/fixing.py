"""`--tosa-fix-shapes`: read the option, and find the arguments that it names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tosa_py.errors import TosaPyError
from tosa_py.io.weight_arguments import choose_function
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.shapes.fixing import fix_shapes, open_values
from tosa_py.ir.shapes.inference import Inference, Shapes
from tosa_py.ir.shapes.sizes import as_shape
from tosa_py.ir.signature import argument_names, arguments, symbol_name
from tosa_py.ir.types import DYNAMIC, Shape, element_type_of, is_tensor, tensor_type
from tosa_py.pipeline.decompositions import decomposed_function, has_decomposition
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report

_SIZE = r"(?:\?|[1-9][0-9]{0,17})"
_ENTRY = re.compile(rf"(.+)=((?:{_SIZE}(?:x{_SIZE})*)?)")


@dataclass(frozen=True)
class FixShapes(Pass):
    """Give arguments their shapes, and carry the shapes through to the results.

    `shapes=0=1x3x48x192,1=1x8` names each argument by its index. If the module records names, as
    one from TFLite does, a name works too. A `?` leaves that size as it is. In Python, `shapes`
    may be a dict such as `{0: (1, 3, 48, 192)}`. Without `shapes`, the pass carries on the sizes
    that are static already. A shape that an op cannot take is an error at that op.

    `tosa.dim`, `tensor.dim` and the arithmetic on them become constants. The tensor dialect's
    casts go, and its reshapes, concats and slices become TOSA's. A branch that the sizes decide
    gives way to the ops that it runs. A function that is called with several shapes gets a copy
    for each. A size stays open if it differs between two branches, or between the rounds of a
    loop, in TOSA or in `scf`. A plugin's op gets the shapes of its decomposition. Any other op
    of another dialect keeps its types, behind a `tensor.cast`.
    """

    name = "tosa-fix-shapes"
    needs_module = True
    statistics: ClassVar[Mapping[str, str]] = {"refined": "Tensors whose type gained a size"}

    shapes: tuple[str, ...] | Mapping[Any, Sequence[int]] | None = option(
        None, "The shapes of arguments, such as 0=1x3x48x192,1=1x8."
    )
    function: str | None = option(None, "Whose arguments those are, if several are public.")

    def __post_init__(self) -> None:
        if isinstance(self.shapes, Mapping):
            entries = (f"{key}={_spelled(shape)}" for key, shape in self.shapes.items())
            object.__setattr__(self, "shapes", tuple(entries))
        super().__post_init__()
        self._entries()

    def _entries(self) -> list[tuple[str, Shape]]:
        found = []
        for entry in self.shapes or ():
            if not (parts := _ENTRY.fullmatch(entry)):
                raise TosaPyError(
                    f"option 'shapes' of {self.name} takes ARGUMENT=SIZES, such as 0=1x3x48x192, "
                    f"with sizes from 1, not '{entry}'"
                )
            sizes = parts[2].split("x") if parts[2] else ()
            found.append((parts[1], tuple(DYNAMIC if x == "?" else int(x) for x in sizes)))
        return found

    def apply(self, root: Op, report: Report) -> None:
        given: dict[Value, Shape] = {}
        for key, shape in self._entries():
            function = choose_function(root, self.function)
            argument = _argument(function, key)
            if argument in given:
                raise error_at(function, f"argument {key} is given two shapes")
            given[argument] = shape
        report.count("refined", fix_shapes(root, given, _by_decomposition))
        if given and report.wants_remarks and (left := next(open_values(root), None)):
            report.remark(left[0], f"{left[1].type} stays open: the shapes given do not settle it")


def _by_decomposition(op: Op, given: Shapes) -> Shapes | None:
    if len(op.regions) or not has_decomposition(op):
        return None
    types = [
        value.type if shape is None else tensor_type(as_shape(shape), element_type_of(value))
        for value, shape in zip(operands(op), given, strict=True)
    ]
    _module, function = decomposed_function(op, types)
    return Inference(function, ()).results


def _spelled(shape: Any) -> str:
    if isinstance(shape, str) or not isinstance(shape, Sequence):
        return str(shape)
    return "x".join("?" if size in (None, DYNAMIC) else str(size) for size in shape)


def _argument(function: Op, key: str) -> Value:
    values, names = arguments(function), argument_names(function)
    indices = [str(index) for index in range(len(values))]
    if key not in indices and names.count(key) != 1:
        known = (f"{at} ({x})" if x else at for at, x in zip(indices, names, strict=True))
        listed = ", ".join(known) or "none"
        raise error_at(
            function, f"@{symbol_name(function)} has no argument '{key}'; it has {listed}"
        )
    value = values[indices.index(key) if key in indices else names.index(key)]
    if not is_tensor(value):
        raise error_at(function, f"argument {key} is a {value.type}, which has no shape")
    return value
