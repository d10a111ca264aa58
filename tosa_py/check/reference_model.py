"""Run one function on Arm's TOSA reference model, which shares no arithmetic with the passes."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tosa_py.check.preparation import runnable_copy
from tosa_py.errors import TosaPyError
from tosa_py.io.arm_tools import run_arm_tool, serialize
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import functions, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import arguments, returned, symbol_name
from tosa_py.ir.types import Shape, element_of, static_shape_of

MAX_RANK = 6
# A flatbuffer ends at 2 GiB, and the serializer writes out each splat.
MAX_ELEMENTS = 2**30


def run_samples(module: Op, name: str, samples: Sequence[Sequence[Array]]) -> list[list[Array]]:
    """The results of function `name` for each list of arguments. `module` is not changed."""
    inputs = samples[0]
    runnable = runnable_copy(module, name, [array.shape for array in inputs])
    (main,) = functions(runnable)
    _check_sizes(main)
    outputs = returned(main)
    original = next(each for each in functions(module) if symbol_name(each) == name)
    description = {
        "tosa_file": "module.tosa",
        "ifm_name": [f"TosaInput_{index}" for index in range(len(inputs))],
        "ifm_file": [f"input{index}.npy" for index in range(len(inputs))],
        "ofm_name": [f"TosaOutput_{index}" for index in range(len(outputs))],
        "ofm_file": [f"output{index}.npy" for index in range(len(outputs))],
    }
    declared = list(map(dtype_of, returned(original)))
    found = []
    with tempfile.TemporaryDirectory() as folder_name:
        folder = Path(folder_name)
        (folder / "module.tosa").write_bytes(serialize(runnable))
        (folder / "desc.json").write_text(json.dumps(description))
        for sample in samples:
            for index, (array, argument) in enumerate(zip(sample, arguments(main), strict=True)):
                stored = np.asarray(array).astype(dtype_of(argument), order="C")
                _save(folder / f"input{index}.npy", stored)
            run_arm_tool(
                "tosa_reference_model",
                *("--test_desc", "desc.json", "--tosa_level", "NONE"),
                purpose=f"run @{name}",
                folder=folder_name,
            )
            arrays = [_load(folder / f"output{i}.npy", each) for i, each in enumerate(outputs)]
            # Unsigned results ran as signless ones.
            pairs = zip(arrays, declared, strict=True)
            found.append([a.astype(dtype) if dtype.kind == "u" else a for a, dtype in pairs])
    return found


def run_function(module: Op, name: str, inputs: Sequence[Array]) -> list[Array]:
    return run_samples(module, name, [inputs])[0]


def _check_sizes(main: Op) -> None:
    for op in walk(main):
        for value in results(op):
            if len(static_shape_of(value) or ()) > MAX_RANK:
                raise error_at(op, f"the reference model takes no tensor of rank above {MAX_RANK}")
            check_tensor_size(static_shape_of(value) or (), op)


def check_tensor_size(shape: Shape, op: Op | None = None) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        message = f"the check takes no tensor of more than {MAX_ELEMENTS:,} elements"
        raise TosaPyError(message) if op is None else error_at(op, message)


def dtype_of(value: Value) -> np.dtype[np.generic]:
    dtype = numpy_dtype(element_of(value))
    if dtype is None:
        raise TosaPyError(f"the reference model takes no {value.type}")
    return dtype


def _is_small_float(dtype: np.dtype[np.generic]) -> bool:
    return dtype.type.__module__ != "numpy"


def _save(path: Path, array: Array) -> None:
    npy: Any = np.lib.format
    header = npy.header_data_from_array_1_0(array)
    if _is_small_float(array.dtype):
        # The reference model has names of its own for these.
        header["descr"] = "|u1" if array.dtype.name == "float8_e5m2" else f"<V{array.itemsize}"
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, header)
        file.write(array.tobytes())


def _load(path: Path, value: Value) -> Array:
    dtype = dtype_of(value)
    with path.open("rb") as file:
        # numpy cannot parse the names that the small float types have in these headers.
        file.seek(8)
        file.seek(10 + int.from_bytes(file.read(2), "little"))
        array = np.fromfile(file, dtype) if _is_small_float(dtype) else np.load(path).astype(dtype)
    return array.reshape(static_shape_of(value) or ())
