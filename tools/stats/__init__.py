"""`tosa-py-stats`: what is in a module, or in two side by side."""

from typing import NoReturn

from tosa_py.tools.command import run_command


def _main(arguments: list[str]) -> int:
    from tosa_py.tools.stats.driver import main

    return main(arguments)


def command() -> NoReturn:
    run_command("tosa-py-stats", _main)
