"""The last stage of every operation: add the zero point, clip, look up, and store."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.simulator.faults import unknown
from tosa_py.vela.simulator.memory import Access
from tosa_py.vela.simulator.state import State

_TABLE_BYTES = 2048
_U55_FORCED = {2: "uint8", 3: "int8", 5: "int16"}
#: The types of the index and of the result.
_U85_TABLES = {
    1: ("uint8", "uint8"),
    4: ("int8", "int8"),
    5: ("int8", "int16"),
    7: ("int8", "int32"),
    8: ("int16", "int16"),
    9: ("int16", "int32"),
}
_ORDERS = {0: "HWC", 1: "WHC", 2: "HCW", 3: "WCH", 6: "CHW", 7: "CWH"}


class _Activation(NamedTuple):
    #: The numbers saturate to this, and index the table if there is one.
    dtype: np.dtype[Any]
    #: Whether the registers narrow that range.
    clips: bool
    table_address: int | None = None


def store(state: State, numbers: Array) -> None:
    activation = _u85_activation(state) if state.chip.is_u85 else _u55_activation(state)
    numbers = numbers + state.zero_point("ofm")
    low, high = np.iinfo(activation.dtype).min, np.iinfo(activation.dtype).max
    if activation.clips:
        low = max(low, state.number("activation_min", "ofm"))
        high = min(high, state.number("activation_max", "ofm"))
    elif activation.dtype.itemsize == 4 and (numbers.min() < low or numbers.max() > high):
        state.doubts.add("a result of 32 bits saturates if it overflows")
    if activation.clips or activation.dtype.itemsize >= 4:
        np.clip(numbers, low, high, out=numbers)
    else:
        numbers = numbers.astype(activation.dtype).astype(np.int64)
    if activation.table_address is not None:
        numbers = _looked_up(state, numbers, activation.dtype, activation.table_address)
    elif not state.chip.is_u85 and state.chip.internal_bytes <= 16 << 10:
        state.internal.forget()  # the accumulators take the tables' place
    state.write(_rearranged(state, numbers) if state.chip.is_u85 else numbers)


def _u55_activation(state: State) -> _Activation:
    field, dtype = state.registers.field, state.dtype("ofm")
    function, forced = field("activation", 0, 5), field("activation", 12, 3)
    if (function and function not in range(16, 24)) or (forced and forced not in _U55_FORCED):
        raise unknown(f"the activation {field('activation'):#x}")
    dtype = np.dtype(_U55_FORCED[forced]) if forced else dtype
    address = state.chip.internal_bytes - _TABLE_BYTES + 256 * (function - 16)
    return _Activation(dtype, dtype.itemsize <= 2, address if function else None)


def _u85_activation(state: State) -> _Activation:
    field, dtype = state.registers.field, state.dtype("ofm")
    function, clips = field("activation", 0, 5), not field("activation", 12, 1)
    if not function:
        return _Activation(dtype, clips)
    if function not in _U85_TABLES or dtype != _U85_TABLES[function][1]:
        raise unknown(f"the activation {function} into {dtype}")
    index = np.dtype(_U85_TABLES[function][0])
    size = 256 * dtype.itemsize if index.itemsize == 1 else _TABLE_BYTES
    return _Activation(index, clips, size * field("activation", 5, 3))


def _looked_up(state: State, numbers: Array, index: np.dtype[Any], address: int) -> Array:
    dtype, places = state.dtype("ofm"), numbers - np.iinfo(index).min
    if index.itemsize == 1:
        return state.internal.read(Access(address, [256], [dtype.itemsize], dtype))[places]
    if index != np.int16 or (dtype.itemsize == 4 and not state.chip.is_u85):
        raise unknown(f"a table from {index} to {dtype}")
    pairs = state.internal.read(Access(address, [2, 512], [2, 4], index))
    base, slope = pairs.astype(np.int64)[:, places >> 7]
    fine = (base << 7) + slope * (places & 127)
    return fine if dtype.itemsize == 4 else np.clip(fine + 64 >> 7, -(2**15), 2**15 - 1)


def _rearranged(state: State, numbers: Array) -> Array:
    reverse, order = (state.registers.field("ofm_precision", *each) for each in ((9, 2), (11, 3)))
    if order not in _ORDERS or (order and reverse):
        raise unknown(f"the transposition {order} with the reversal {reverse}")
    if reverse:
        return np.flip(numbers, reverse - 1)
    return numbers.transpose(["HWC".index(axis) for axis in _ORDERS[order]])
