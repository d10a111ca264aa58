"""Look at a module with MLIR's own bindings, the public API and the commands."""

import functools
import math
import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
from mlir import ir

import tosa_py

OPT = Path(sysconfig.get_path("scripts"), "tosa-py-opt")
_SMALL_FLOATS = {"bf16": "bfloat16", "f8E4M3FN": "float8_e4m3fn", "f8E5M2": "float8_e5m2"}


def walk(op):
    """The op and all inside it, in source order."""
    found = []
    op.operation.walk(lambda x: found.append(x) or ir.WalkResult.ADVANCE, ir.WalkOrder.PRE_ORDER)
    return [each.operation for each in found]


def functions(root):
    return [op for op in walk(root) if op.name == "func.func" and len(op.regions[0].blocks)]


def symbol_name(op):
    return op.attributes["sym_name"].value


def arguments(function):
    return list(function.regions[0].blocks[0].arguments)


def exit_of(function):
    ops = function.regions[0].blocks[0].operations
    return ops[len(ops) - 1].operation


def marks(function, side):
    """The attributes of each argument ("arg") or result ("res"), as dicts."""
    count = len(arguments(function) if side == "arg" else exit_of(function).operands)
    if f"{side}_attrs" not in function.attributes:
        return [{}] * count
    return [{one.name: one.attr for one in each} for each in function.attributes[f"{side}_attrs"]]


def update_type(function):
    """Give the function the type that its body now has."""
    types = ([x.type for x in side] for side in (arguments(function), exit_of(function).operands))
    with function.context:
        function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))


def storage_of(element):
    """The integer type that a quantized type is stored in; any other type's own name."""
    found = re.match(r"!quant\.\w+<([iu])(\d+)", str(element))
    return f"{found[1].replace('u', 'ui')}{found[2]}" if found else str(element)


def element_of(value):
    return storage_of(value.type.element_type)


def bits_of(element):
    return int(re.search(r"\d+", element)[0])


def dtype_of(element):
    """i4 widens to int8, and i48 to int64."""
    if element in _SMALL_FLOATS:
        return np.dtype(getattr(ml_dtypes, _SMALL_FLOATS[element]))
    if element == "i1":
        return np.dtype(bool)
    bits = 64 if element == "index" else bits_of(element)
    return np.dtype(f"{element[0]}{next(size for size in (1, 2, 4, 8) if bits <= 8 * size)}")


def size_of(type_):
    """In bytes, with a dynamic dim as 1."""
    dims = (max(dim, 1) for dim in getattr(type_, "shape", ()))
    return math.prod(dims) * -(-bits_of(storage_of(type_.element_type)) // 8)


class Traffic(NamedTuple):
    bytes: int
    transposes: int


def traffic(module):
    sizes = [
        size_of(op.result.type) for op in walk(module.operation) if op.name == "tosa.transpose"
    ]
    return Traffic(sum(sizes), len(sizes))


def at_each(module, name, look):
    """What `look` gives for the `Site` of each op of this name. Dead ops are erased."""
    found, patterns = {}, tosa_py.PatternSet()

    @patterns.pattern(name)
    def looking(site):
        found[site.op] = look(site)

    patterns.apply(module)
    return {op: found[op] for op in walk(module.operation) if op.name == name}


def constants(module):
    """The elements of each `tosa.const`, in source order. Dead ops are erased."""
    return list(at_each(module, "tosa.const", lambda site: site.constant(site.result)).values())


def flatbuffer(op):
    with tempfile.TemporaryDirectory() as folder:
        tosa_py.write_module(op, path := Path(folder, "module.tosa"))
        return path.read_bytes()


@functools.cache
def built_in_passes():
    listing = subprocess.check_output([OPT, "--list-passes"], text=True)
    return frozenset(re.findall(r"^  --(tosa-[\w-]+)", listing, re.MULTILINE))


@functools.cache
def target(name):
    """A `Target` that is like the built-in one of this name."""
    return tosa_py.register_target({"name": f"like-{name}", "parent": name})
