"""Files as other tools write them."""

import importlib.util
import subprocess
from pathlib import Path

from support import ROOT

INPUTS = ROOT / "test" / "formats" / "Inputs"
# The programs themselves start sooner than the scripts that wrap them.
_HOMES = {
    "tosa-opt": ("tosa_tools", "bin"),
    "iree-opt": ("iree", "compiler/_mlir_libs"),
    "torch-mlir-opt": ("torch_mlir", "_mlir_libs"),
}
NEWER_TOOLS = tuple(_HOMES)


def run_tool(tool, data, *flags):
    """The finished process of an `mlir-opt` of any release, given `data` on standard input."""
    if tool in _HOMES:
        package, folder = _HOMES[tool]
        tool = Path(importlib.util.find_spec(package).submodule_search_locations[0], folder, tool)
    return subprocess.run([tool, *flags], input=data, capture_output=True)


def written_by(tool, data, *flags):
    done = run_tool(tool, data, *flags)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return done.stdout


def generic(module):
    return module.operation.get_asm(print_generic_op_form=True)
