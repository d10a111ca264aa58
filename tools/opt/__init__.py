"""`tosa-py-opt`: a stand-in for `mlir-opt`."""

from functools import partial

from tosa_py.tools.command import run_command

command = partial(run_command, "tosa-py-opt", "tosa_py.tools.opt.driver")
