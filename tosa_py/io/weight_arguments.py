"""The arrays for the arguments that --tosa-weights-as-inputs made."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.io.weights_file import WeightsFile
from tosa_py.ir import signature
from tosa_py.ir.bindings import package_of
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of, static_shape_of


def load_weights(
    module: Any,
    file: str | os.PathLike[str],
    *,
    function: str | None = None,
    verify: bool = True,
) -> dict[int, Array]:
    """The array for each weight argument of a function, by the argument's index.

    `module` is a function, or a module with one public function; otherwise `function` names one.
    The arrays are read-only and memory-mapped. While they are alive, other modules that take the
    same weights from the same file get the same arrays. With `verify`, each is read once, to check
    it against its key. Raises TosaPyError if the file or a weight is missing or wrong.
    """
    package_of(module)
    chosen = choose_function(module.operation, function)
    return arrays_for(chosen, WeightsFile.open(os.fspath(file)), verify=verify)


def weight_keys(function: Op) -> dict[int, str]:
    """The key of each weight argument, by the argument's index."""
    keys = {}
    for index, attributes in enumerate(signature.signature_attributes(function, "arg_attrs")):
        key = attributes.get(signature.WEIGHT)
        if type(key).__name__ == "StringAttr":
            keys[index] = key.value_bytes.decode(errors="replace")  # type: ignore[union-attr]
        elif key is not None:
            raise _error(function, index, f"{signature.WEIGHT} is not a string")
    return keys


def arrays_for(function: Op, file: WeightsFile, *, verify: bool = True) -> dict[int, Array]:
    arguments, arrays = signature.marked_arguments(function), {}
    for index, key in weight_keys(function).items():
        argument, attributes = arguments[index]
        shape = static_shape_of(argument)
        if shape is None:
            raise _error(function, index, f"weight '{key}' cannot be a {argument.type}")
        order = signature.recorded_permutation(attributes, len(shape))
        if order is None:
            raise _error(function, index, f"{signature.PERMUTATION} is no permutation of its axes")
        stored_shape = tuple(shape[axis] for axis in np.argsort(order))
        try:
            array = file.array(key, element_of(argument), stored_shape, verify=verify)
        except TosaPyError as error:
            raise _error(function, index, error.diagnostics[0].message) from None
        arrays[index] = array if list(order) == sorted(order) else array.transpose(order)
    return arrays


def _error(function: Op, index: int, problem: str) -> TosaPyError:
    return error_at(function, f"argument {index} of @{signature.symbol_name(function)}: {problem}")


def choose_function(root: Op, name: str | None) -> Op:
    found = functions(root)
    if name is not None:
        found = [each for each in found if signature.symbol_name(each) == name.removeprefix("@")]
    elif len(found) > 1:
        found = list(filter(signature.is_public, found)) or found
    if len(found) == 1:
        return found[0]
    if not found:
        raise error_at(
            root, "there is no function" + (f" @{name.removeprefix('@')}" if name else "")
        )
    names = ", ".join(f"@{signature.symbol_name(each)}" for each in found[:10])
    raise error_at(root, f"there are several functions ({names}); name one with function=")
