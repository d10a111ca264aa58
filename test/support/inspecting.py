"""Look at a module with nothing but MLIR's own bindings and the commands."""

import functools
import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path

OPT = Path(sysconfig.get_path("scripts"), "tosa-py-opt")


def walk(op):
    """The op and all inside it, in source order."""
    inner = (each for region in op.regions for block in region for each in block)
    return [op.operation, *(found for each in inner for found in walk(each.operation))]


def functions(root):
    return [op for op in walk(root) if op.name == "func.func" and len(op.regions[0].blocks)]


def symbol_name(op):
    return op.attributes["sym_name"].value


def flatbuffer(op):
    with tempfile.NamedTemporaryFile() as file:
        op.write_bytecode(file)
        file.flush()
        command = [OPT, file.name, "--emit-tosa"]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


@functools.cache
def built_in_passes():
    listing = subprocess.check_output([OPT, "--list-passes"], text=True)
    return frozenset(re.findall(r"^  --(tosa-[\w-]+)", listing, re.MULTILINE))
