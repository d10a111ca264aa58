"""Print the transposes that are left in each model, whose bytecode the host itself parses."""

import importlib
import sys

import tosa_py
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.graph import walk

package, *paths = sys.argv[1:]
ir = importlib.import_module(f"{package}.ir")

for path in paths:
    module = ir.Module.parseFile(path, ir.Context())
    tosa_py.run(module, "tosa-minimize-transposes")
    left = [op for op in walk(module.operation) if op.name == "tosa.transpose"]
    print([(str(op.result.type), ints_attr(op, "perms")) for op in left])
    del left, module
