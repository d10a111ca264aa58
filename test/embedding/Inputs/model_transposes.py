"""Print the transposes that are left in each model, whose bytecode the host itself parses."""

import importlib
import sys

import tosa_py

package, *paths = sys.argv[1:]
ir = importlib.import_module(f"{package}.ir")


def transposes(op):
    if op.name == "tosa.transpose":
        yield op
    for inner in (each for region in op.regions for block in region for each in block):
        yield from transposes(inner.operation)


for path in paths:
    module = ir.Module.parseFile(path, ir.Context())
    tosa_py.run(module, "tosa-minimize-transposes")
    left = list(transposes(module.operation))
    print([(str(op.result.type), list(op.attributes["perms"])) for op in left])
    del left, module
