"""`tosa-py-opt`: a stand-in for `mlir-opt`."""

from typing import NoReturn

from tosa_py.tools.command import run_command


def _main(arguments: list[str]) -> int:
    # Imported late, so that Ctrl-C during start-up is handled like any other.
    from tosa_py.tools.opt.driver import main

    return main(arguments)


def command() -> NoReturn:
    run_command("tosa-py-opt", _main)
