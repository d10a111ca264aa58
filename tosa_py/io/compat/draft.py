"""One TOSA op of another LLVM, as plain lists that the upgrade rules change."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from tosa_py.errors import TosaPyError
from tosa_py.io.compat.history import RENAMED_OPS
from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.bindings import package_of, submodule
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands, producer, results
from tosa_py.ir.handles import Attribute, Op, Value
from tosa_py.ir.types import DYNAMIC, Shape, bit_width, shape_of, storage_name, type_shape

_ZERO_POINTS = ("input_zp", "input1_zp", "output_zp", "weight_zp", "a_zp", "b_zp")
# Far above the ranks that TOSA has. It keeps a huge splat from being expanded.
_MAX_LISTED = 1024


class Draft:
    def __init__(self, op: Op, spent: list[Op]) -> None:
        self.op = op
        #: Constants that became attributes, to be erased if nothing else reads them.
        self.spent = spent
        self.written_name = op.name.partition(".")[2]
        self.name = RENAMED_OPS.get(self.written_name, self.written_name)
        self.operands = operands(op)
        self.attributes: dict[str, Any] = attributes_of(op)
        self.result_types: list[Any] = [value.type for value in results(op)]
        #: Makes the old result from the new one, where they differ.
        self.then: Callable[[Value], Value] = lambda value: value
        self.builder = Builder(op)
        self.ir = self.builder.ir

    def error(self, reason: str) -> TosaPyError:
        return error_at(self.op, f"cannot read 'tosa.{self.written_name}': {reason}")

    def commit(self) -> None:
        name = f"tosa.{self.name}"
        if not self.builder.context.is_registered_operation(name) or len(self.op.regions):
            raise self.error("this release of MLIR has no such op, and no equivalent")
        made = self.builder.create(name, self.operands, self.result_types, self.attributes)
        for old, new in zip(results(self.op), results(made), strict=True):
            old.replace_all_uses_with(self.then(new))
        self.op.erase()

    def move_to_module(self) -> None:
        outermost: Any = self.op
        while outermost.parent.name != "builtin.module":
            outermost = outermost.parent
        self.builder = Builder(outermost, self.op.location)

    def has_attribute_here(self, class_name: str, name: str) -> bool:
        """Whether this build of MLIR knows an attribute that later ones added to an op."""
        return hasattr(getattr(submodule(package_of(self.op), "dialects.tosa"), class_name), name)

    def shape(self, value: Value) -> Shape:
        shape = shape_of(value)
        if shape is None:
            raise self.error("an operand is unranked")
        return shape

    def result_dims(self, image: Shape) -> list[tuple[int, int]]:
        """(0, height) and (1, width) of the result, where this NHWC input has a static one."""
        declared = type_shape(self.result_types[0]) or (DYNAMIC,) * 4
        return [(axis, declared[axis + 1]) for axis in (0, 1) if image[axis + 1] != DYNAMIC]

    def pop_scalar(self, name: str, default: Any) -> Any:
        return self.attributes.pop(name).value if name in self.attributes else default

    def ints(self, name: str) -> list[int]:
        return [int(getattr(each, "value", each)) for each in self.attributes[name]]

    def pop_ints(self, name: str) -> list[int]:
        numbers = self.ints(name)
        del self.attributes[name]
        return numbers

    def pop_constant(self, index: int, what: str) -> list[int]:
        """Remove an operand that must now be known when the op is built."""
        value = self.operands.pop(index)
        source, shape = producer(value), shape_of(value)
        if shape is not None and 0 in shape:
            return []
        numbers = constant_array(value)
        if source is None or numbers is None:
            raise self.error(f"{what} is not a constant with data, which TOSA 1.0 requires")
        if numbers.size > _MAX_LISTED or numbers.dtype.kind not in "iu":
            raise self.error(f"{what} is not a short list of integers")
        self.spent.append(source)
        return numbers.ravel().tolist()

    def pop_zero_points(self) -> dict[str, int]:
        """From `quantization_info`, or from the plain attributes that replaced it for a while."""
        if isinstance(self.attributes.get("quantization_info"), self.ir.IntegerAttr):
            # Bytecode stores the `input_zp` of a pad where it used to store the other.
            self.attributes["input_zp"] = self.attributes.pop("quantization_info")
        info = str(self.attributes.pop("quantization_info", ""))
        known = {name: int(number) for name, number in re.findall(r"(\w+_zp) = (-?\d+)", info)}
        for name in _ZERO_POINTS:
            if name in self.attributes:
                known[name.replace("1", "")] = self.pop_scalar(name, 0)
        return known

    def set_enum(self, name: str, kind: str, case: str) -> None:
        try:
            if not re.fullmatch(r"\w+", case):
                raise self.error(f"'{case}' is no {name}")
            self.attributes[name] = self.builder.attribute(f"#tosa.{kind}<{case}>")
        except self.ir.MLIRError:
            raise self.error(f"'{case}' is no {name} in this release of MLIR") from None

    @staticmethod
    def is_unsigned(tensor: Any) -> bool:
        return storage_name(str(tensor.element_type)).startswith("u")

    @staticmethod
    def range_of(element: str) -> tuple[int, int]:
        bits = min(bit_width(element) or 0, 64)
        if element.startswith("u"):
            return 0, min(2**bits, 2**63) - 1
        return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1

    def _check_range(self, numbers: Sequence[int], element: str, what: str) -> None:
        low, high = (0, 0) if "f" in element else self.range_of(element)
        for number in numbers:
            if not low <= number <= high:
                raise self.error(f"{what} is {number}, which TOSA 1.0 does not allow for {element}")

    def number(self, number: int, element: str, what: str) -> Attribute:
        self._check_range([number], element, what)
        return self.builder.number(number, element)

    def constant(self, numbers: Sequence[int], element: str, what: str) -> Value:
        self._check_range(numbers, element, what)
        return self.builder.constant(numbers, element)

    def zero_point(self, number: int, tensor: Any, unsigned: bool = False) -> Value:
        """With `unsigned`, the bits of a signless type are read as an unsigned number."""
        element = storage_name(str(tensor.element_type))
        if unsigned and element.startswith("i"):
            self._check_range([number], f"u{element}", "a zero point")
            low, high = self.range_of(element)
            number += 2 * low * (number > high)
        return self.constant([number], element, "a zero point")
