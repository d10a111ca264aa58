"""`tosa-py-stats`: what is in a module, or in two side by side."""

from functools import partial

from tosa_py.tools.command import run_command

command = partial(run_command, "tosa-py-stats", "tosa_py.tools.stats.driver")
