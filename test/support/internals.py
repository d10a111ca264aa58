"""What tests need of private modules, because no command or public name offers it.

A change to the library's layout should touch this file, and the unit tests of the transpose
solvers and of callbacks, but no other test.
"""

from tosa_py.check.boundary import call, parameters
from tosa_py.check.comparison import difference
from tosa_py.check.inputs import seeded_inputs
from tosa_py.io import unpacking
from tosa_py.io.reading import Source, parse_source
from tosa_py.io.writing import write_bytecode
from tosa_py.ir.bindings import new_context
from tosa_py.ir.constants import constant_array, read_raw
from tosa_py.passes.transposes.blocks import traffic
from tosa_py.targets import catalog, load_target, machine, openvino_query

__all__ = [
    "call",
    "catalog",
    "constant_array",
    "difference",
    "load_target",
    "machine",
    "openvino_query",
    "parameters",
    "parse",
    "read_raw",
    "seeded_inputs",
    "traffic",
    "unpacking",
    "write_bytecode",
]


def parse(text, allow_unregistered=False):
    """As `read_module` reads a file named test.mlir."""
    context = new_context(allow_unregistered=allow_unregistered)
    return parse_source(Source("test.mlir", text.encode()), context)[0]
