"""`tosa-py-import`: an ONNX model as TOSA."""

from typing import NoReturn

from tosa_py.tools.command import run_command


def _main(arguments: list[str]) -> int:
    from tosa_py.tools.importing.driver import main

    return main(arguments)


def command() -> NoReturn:
    run_command("tosa-py-import", _main)
