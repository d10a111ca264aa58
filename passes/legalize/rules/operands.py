"""What the built-in rules ask about an op's operands and readers, and how they pad one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_py.analysis.constants import is_compact, stored_constant
from tosa_py.ir.builder import Builder
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_type_of
from tosa_py.rewrite.site import Decline, Site


def zero_points(site: Site) -> tuple[int, int]:
    """Those of the data and the weights, which are the last two operands."""
    data, weights = map(stored_constant, site.operands[-2:])
    if data is None or weights is None or data.size != 1 or weights.size != 1:
        raise Decline("its zero points are not constants")
    return int(data.item()), int(weights.item())


def padded(builder: Builder, value: Value, padding: Sequence[tuple[int, int]], fill: int) -> Value:
    """`value` with `fill` around it: a new constant if it is one, a `tosa.pad` if not."""
    if not any(map(any, padding)):
        return value
    array = stored_constant(value)
    if array is None or not is_compact(array):
        return builder.pad(value, padding, fill)
    wider = np.pad(array, padding, constant_values=np.array(fill).astype(array.dtype))
    return builder.constant(wider, element_type_of(value))
