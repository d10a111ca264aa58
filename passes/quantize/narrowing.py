"""Watch the 64-bit values of a calibration run, if the target will narrow them."""

from __future__ import annotations

import numpy as np

from tosa_py.analysis.constants import stored_constant
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import producer, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import arguments
from tosa_py.ir.types import element_of, is_tensor
from tosa_py.targets import Target

_NARROW = {"i64": ("i32", np.int32), "ui64": ("ui32", np.uint32), "f64": ("f32", np.float32)}


class NarrowingCheck:
    def __init__(self, function: Op, target: Target) -> None:
        self._function, self._target = function, target
        defined = [value for op in walk(function) for value in results(op)]
        #: `--tosa-legalize` judges the constants, since a missing bound need not fit.
        self.values = {
            value
            for value in ([*arguments(function), *defined] if target.narrows else [])
            if is_tensor(value) and element_of(value) in _NARROW and stored_constant(value) is None
        }

    def observe(self, value: Value, array: Array) -> None:
        if value not in self.values:
            return
        name, dtype = _NARROW[element_of(value)]
        with np.errstate(over="ignore"):
            narrow = array.astype(dtype)
        lost = array[np.isinf(narrow) & np.isfinite(array) if name == "f32" else narrow != array]
        if lost.size:
            op = producer(value)
            what = f"this {op.name} gives" if op else f"input{value.arg_number} holds"
            raise error_at(
                op or self._function,
                f"on a sample, {what} {lost[0]}, which does not fit the {name} that "
                f"{self._target.name} has in place of {element_of(value)}; keep it within 32 bits",
            )
