"""Narrow f64 to f32 and i64 to i32, which TOSA 1.0 lacks.

Types change across ops, regions and calls at once, so this cannot be a rule for one op. TOSA ops,
and functions with their calls, are retyped in place. Any other op keeps its types, and a
`tosa.cast` stands between it and the narrowed values.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tosa_py.analysis.constants import stored_constant
from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.ir import capi, signature
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import CONSTANT_OPS, array_attribute, distinct, read_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import blocks, erase_dead, is_used, operands, results, users, walk
from tosa_py.ir.handles import Attribute, Op, Type, Value
from tosa_py.ir.resources import resource_name
from tosa_py.ir.types import element_of, type_shape
from tosa_py.pipeline.report import Report


class Narrowing(NamedTuple):
    summary: str
    elements: dict[str, str]


#: Users select and count these by name, as they do rules.
NARROWINGS = {
    "narrow-f64": Narrowing("f64 becomes f32.", {"f64": "f32"}),
    "narrow-i64": Narrowing("i64 becomes i32.", {"i64": "i32", "si64": "si32", "ui64": "ui32"}),
}

# Their types are a contract with the outside, or, for clz, the width is part of the result.
_KEEP_THEIR_TYPES = ("tosa.custom", "tosa.variable", "tosa.clz")
_SHIFTS = ("tosa.arithmetic_right_shift", "tosa.logical_left_shift", "tosa.logical_right_shift")


class _NarrowData(NamedTuple):
    data: Attribute
    #: The least and the greatest number, if they are out of range.
    saturated: list[float]
    #: One of the numbers that were rounded to 0, if any.
    vanished: list[float]


@dataclass
class Memo:
    """Lives as long as the pass, so that functions that share a resource still do afterwards."""

    constants: dict[Attribute, _NarrowData] = field(default_factory=dict)
    #: For each symbol, how many ops in the whole module mention it.
    mentions: dict[str, int] | None = None


def narrow(root: Op, names: list[str], report: Report, strict: tuple[str, ...], memo: Memo) -> bool:
    """Apply the named NARROWINGS, wholly or not at all; return whether a value changed its type."""
    return bool(names) and _Plan(root, names, report, memo).rewrite(strict)


class _Plan:
    def __init__(self, root: Op, names: list[str], report: Report, memo: Memo) -> None:
        self._root, self._report, self._memo = root, report, memo
        self._ir = ir_of(root)
        self._narrower = {
            wide: (name, narrow)
            for name in names
            for wide, narrow in NARROWINGS[name].elements.items()
        }
        self._narrow_types: dict[Type, Type | None] = {}
        everything = walk(root)
        ops = [op for op in everything if self._wide_values(op)]
        self._free_functions = self._functions_free_to_change(everything) if ops else set()
        self._unused = [op for op in ops if _is_source(op) and not is_used(op.result)]
        #: Each op that touches a wide value, and whether it is retyped.
        self._ops: list[tuple[Op, bool]] = []
        wanted_narrow: set[Value] = set()
        for op in reversed(ops):
            # A cast or constant that feeds only ops that stay wide would just be widened again.
            is_wide_source = _is_source(op) and self._narrow_type(op.result.type) is not None
            retyped = (not is_wide_source or op.result in wanted_narrow) and self._can_retype(op)
            self._ops.append((op, retyped))
            if retyped:
                wanted_narrow.update(operands(op))
        self._ops.reverse()
        self._retyped = [(op, self._narrow_attributes(op)) for op, yes in self._ops if yes]

    def _narrow_type(self, type_: Any) -> Type | None:
        if type_ not in self._narrow_types:
            kind, found = type(type_).__name__, None
            # No `tosa.cast` could stand next to an empty tensor.
            is_tensor = kind.endswith("TensorType") and 0 not in (type_shape(type_) or ())
            if is_tensor and str(type_.element_type) in self._narrower:
                ir, nowhere = self._ir, self._ir.Location.unknown(type_.context)
                element = ir.Type.parse(self._narrower[str(type_.element_type)][1], type_.context)
                if kind == "RankedTensorType":
                    found = ir.RankedTensorType.get(type_.shape, element, type_.encoding, nowhere)
                else:
                    found = ir.UnrankedTensorType.get(element, nowhere)
            self._narrow_types[type_] = found
        return self._narrow_types[type_]

    def _wide_values(self, op: Op) -> list[Value]:
        values = operands(op) + _defined_by(op)
        if op.name == "func.func" and blocks(op):
            values += [value for exit_ in signature.returns(op) for value in operands(exit_)]
        return [value for value in values if self._narrow_type(value.type) is not None]

    def _functions_free_to_change(self, everything: list[Op]) -> set[str]:
        """Those whose every mention is a call that changes with them."""
        functions = [op for op in everything if op.name == "func.func"]
        if self._memo.mentions is None:
            references = signature.references(signature.top_level(self._root))
            self._memo.mentions = {name: len(ops) for name, ops in references.items()}
        calls = Counter(scalar_attr(op, "callee") for op in everything if op.name == "func.call")
        names = {signature.symbol_name(op) for op in functions}
        bound = {signature.symbol_name(op) for op in functions if self._is_bound(op)}
        return {name for name in names - bound if calls[name] >= self._memo.mentions.get(name, 0)}

    def _is_bound(self, function: Op) -> bool:
        """Whether its types are fixed elsewhere: by its definition, or by a file of weights."""
        if not blocks(function) or not signature.returns(function):
            return True
        weights = signature.weight_arguments(function)
        return any(self._narrow_type(each.type) is not None for each in weights)

    def _can_retype(self, op: Op) -> bool:
        name = op.name
        if name in ("func.func", "func.return"):
            function: Any = op if name == "func.func" else op.parent
            return signature.symbol_name(function) in self._free_functions
        if name == "func.call":
            return scalar_attr(op, "callee") in self._free_functions
        if name in CONSTANT_OPS:
            data: Any = op.attributes[CONSTANT_OPS[name]]
            return data.type == op.result.type and read_array(data) is not None
        if name in _SHIFTS:
            amounts = stored_constant(op.operands[1])
            return amounts is not None and bool(np.isin(distinct(amounts), range(32)).all())
        if name == "tosa.yield":
            return op.parent is not None and op.parent.name.startswith("tosa.")
        if name == "tensor.cast":
            return len(self._wide_values(op)) == 2
        return name.startswith("tosa.") and not name.startswith(_KEEP_THEIR_TYPES)

    def _narrow_attributes(self, op: Op) -> dict[str, Attribute]:
        if op.name in CONSTANT_OPS:
            key = CONSTANT_OPS[op.name]
            return {key: self._narrow_constant(op, op.attributes[key])}
        if op.name == "tosa.clamp":
            return self._narrow_bounds(op)
        accumulator = str(scalar_attr(op, "acc_type"))
        if accumulator in self._narrower:
            type_ = self._ir.Type.parse(self._narrower[accumulator][1], op.context)
            return {"acc_type": self._ir.TypeAttr.get(type_, op.context)}
        return {}

    def _narrow_constant(self, op: Op, data: Attribute) -> Attribute:
        element = self._narrow_element(op.result)
        if data not in self._memo.constants:
            self._memo.constants[data] = _narrowed_data(data, element)
        narrowed = self._memo.constants[data]
        for number in narrowed.saturated:
            # Exporters write a missing bound as the widest number: maximum(x, -2**63) is x.
            if not _read_only_by(op.result, "tosa.maximum" if number < 0 else "tosa.minimum"):
                raise error_at(op, f"this constant holds {number}, which does not fit {element}")
        for number in narrowed.vanished:
            raise error_at(op, f"this constant holds {number}, which is 0 in {element}")
        return narrowed.data

    def _narrow_bounds(self, clamp: Op) -> dict[str, Attribute]:
        """A bound may saturate, as long as some number is left between the two."""
        element = self._narrow_element(clamp.result)
        low, high = scalar_attr(clamp, "min_val"), scalar_attr(clamp, "max_val")
        if str(element) == "f32":
            with np.errstate(over="ignore"):
                bounds = [float(np.float32(low)), float(np.float32(high))]
            for bound, rounded in zip((low, high), bounds, strict=True):
                if bound and not rounded:
                    raise error_at(clamp, f"this clamp has the bound {bound}, which is 0 in f32")
            fits = (bounds[0] < np.inf or low == np.inf) and (
                bounds[1] > -np.inf or high == -np.inf
            )
        else:
            limits = np.iinfo(np.uint32 if str(element) == "ui32" else np.int32)
            if limits.min == 0:
                # The bindings read a ui64 attribute as signed.
                low, high = low % 2**64, high % 2**64
            bounds = [max(low, limits.min), min(high, limits.max)]
            fits = bounds[0] <= bounds[1]
        if not fits:
            raise error_at(clamp, f"no number from {low} to {high} fits {element}")
        builder = Builder(clamp)
        return {
            "min_val": builder.number(bounds[0], element),
            "max_val": builder.number(bounds[1], element),
        }

    def _narrow_element(self, value: Value) -> Type:
        type_: Any = self._narrow_type(value.type)
        return type_.element_type

    def rewrite(self, strict: tuple[str, ...]) -> bool:
        narrowed = {
            value: value.type
            for op, _ in self._retyped
            for value in _defined_by(op)
            if self._narrow_type(value.type) is not None
        }
        if narrowed:
            # It brings the evaluator, which most runs of this pass do not need.
            from tosa_py.passes.legalize.overflow import check_narrowing

            check_narrowing(list(narrowed), self._report, strict)
        for value in narrowed:
            self._report.count(self._narrower[element_of(value)][0])
        for op, retyped in self._ops:
            self._cast_operands(op, retyped, narrowed)
        for value, wide in narrowed.items():
            value.set_type(self._narrow_type(wide))
        for op, attributes in self._retyped:
            for key, attribute in attributes.items():
                op.attributes[key] = attribute
            if op.name == "func.func":
                self._update_signature(op)
        erase_dead(self._unused)
        return bool(narrowed)

    def _cast_operands(self, op: Op, retyped: bool, narrowed: dict[Value, Type]) -> None:
        if op.name == "tosa.cast":
            return
        for index, value in enumerate(operands(op)):
            narrow_type = self._narrow_type(value.type)
            if narrow_type is not None and (value in narrowed) != retyped:
                wanted = narrow_type if retyped else value.type
                op.operands[index] = Builder(op).op("tosa.cast", [value], wanted)

    def _update_signature(self, function: Op) -> None:
        before = scalar_attr(function, "function_type")
        signature.update_function_type(function)
        after = scalar_attr(function, "function_type")
        if before != after and signature.is_public(function):
            name = signature.symbol_name(function)
            self._report.warning(function, f"the type of @{name} is narrowed to {after}")


def _narrowed_data(data: Attribute, element: Type) -> _NarrowData:
    whole: Any = read_array(data)
    wide = distinct(whole)
    dtype = np.dtype(f"{wide.dtype.kind}4")
    if dtype.kind == "f":
        with np.errstate(all="ignore"):
            narrow = wide.astype(dtype)
        lost = wide[np.isinf(narrow) & np.isfinite(wide)]
    else:
        narrow = np.asarray(np.clip(wide, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)
        lost = wide[narrow != wide]
    resource = f"{resource_name(data)}_{element}" if capi.is_resource(data) else None
    return _NarrowData(
        array_attribute(np.broadcast_to(narrow, whole.shape), element, resource=resource),
        [lost.min(), lost.max()] if lost.size else [],
        wide[(narrow == 0) & (wide != 0)][:1].tolist(),
    )


def _read_only_by(value: Value, name: str) -> bool:
    """Whether ops of this name are all that read `value`, however it is rearranged on the way."""
    pending = users(value)
    while pending:
        op = pending.pop()
        if op.name in DATA_MOVEMENT:
            pending += users(op.result)
        elif op.name != name:
            return False
    return True


def _is_source(op: Op) -> bool:
    return op.name == "tosa.cast" or op.name in CONSTANT_OPS


def _defined_by(op: Op) -> list[Value]:
    """The results, and the arguments of entry blocks. Branches to other blocks keep their types."""
    if not len(op.regions):
        return results(op)
    entries = [region.blocks[0] for region in op.regions if len(region.blocks)]
    return results(op) + [argument for block in entries for argument in block.arguments]
