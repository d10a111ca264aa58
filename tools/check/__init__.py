"""`tosa-py-check`: run two modules on Arm's TOSA reference model and compare their results."""

from functools import partial

from tosa_py.tools.command import run_command

command = partial(run_command, "tosa-py-check", "tosa_py.tools.check.driver")
