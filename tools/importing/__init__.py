"""`tosa-py-import`: an ONNX model as TOSA."""

from functools import partial

from tosa_py.tools.command import run_command

command = partial(run_command, "tosa-py-import", "tosa_py.tools.importing.driver")
