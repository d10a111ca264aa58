"""`tosa-py-check`: run two modules on Arm's TOSA reference model and compare their results."""

from typing import NoReturn

from tosa_py.tools.command import run_command


def _main(arguments: list[str]) -> int:
    from tosa_py.tools.check.driver import main

    return main(arguments)


def command() -> NoReturn:
    run_command("tosa-py-check", _main)
