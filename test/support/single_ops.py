"""A module of one op, from arrays like its operands."""

from typing import NamedTuple

import numpy as np

from support import parse


class Constant(NamedTuple):
    type: str
    value: object


class Dynamic(NamedTuple):
    """An argument of which only the rank is declared."""

    array: np.ndarray


def element_for(dtype):
    dtype = np.dtype(dtype)
    return "i1" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def type_for(shape, dtype):
    return "x".join([*map(str, shape), element_for(dtype)])


def single_op(name, operands, result, attributes="", *, on_numpy=False):
    """An array is an argument, and a list a shape. `on_numpy` adds what MLIR cannot lower."""
    arguments, lines, types = [], [], []
    for index, each in enumerate(operands):
        if isinstance(each, list):
            type_ = f"!tosa.shape<{len(each)}>"
            values = f"dense<{each}> : tensor<{len(each)}xindex>"
            lines.append(f"%v{index} = tosa.const_shape {{values = {values}}} : () -> {type_}")
        elif isinstance(each, Constant):
            type_ = f"tensor<{each.type}>"
            values = f"dense<{each.value}> : {type_}"
            lines.append(f'%v{index} = "tosa.const"() {{values = {values}}} : () -> {type_}')
        else:
            array = each.array if isinstance(each, Dynamic) else each
            shape = array.shape if array is each else "?" * array.ndim
            type_ = f"tensor<{type_for(shape, array.dtype)}>"
            arguments.append(f"%v{index}: {type_}")
        types.append(type_)
    names = ", ".join(f"%v{index}" for index in range(len(operands)))
    variable = "tosa.variable @unused = dense<0.0> : tensor<1xf32>" * on_numpy
    lines += ["%unused = tosa.variable_read @unused : tensor<1xf32>"] * on_numpy
    return parse(f"""{variable}
      func.func @main({", ".join(arguments)}) -> tensor<{result}> {{
      {" ".join(lines)}
      %y = "tosa.{name}"({names}) {{{attributes}}} : ({", ".join(types)}) -> tensor<{result}>
      return %y : tensor<{result}> }}""")
