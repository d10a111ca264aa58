"""The command line of `tosa-py-check`."""

from __future__ import annotations

import argparse
import re

import tosa_py
from tosa_py.check.comparing import compare
from tosa_py.check.comparison import DEFAULT_TOLERANCE
from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import skip_op_classes
from tosa_py.ir.types import Shape
from tosa_py.pipeline.plugins import load_plugin
from tosa_py.tools.command import ArgumentParser
from tosa_py.tools.progress import progress
from tosa_py.vela.chips import CHIPS
from tosa_py.vela.driver import Board

_VELA_FLAGS = ("config", "system-config", "memory-mode", "optimise", "arena-cache-size")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="tosa-py-check",
        description="Run two modules on Arm's TOSA reference model, and compare their results.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("before", help="the original module")
    add("after", help="the module after some passes")
    add("--function", action="append", metavar="NAME", help="default: every public function")
    add("--inputs", metavar="FILE.npz", help="arrays input0, input1, ...; default: seeded ones")
    add("--seed", type=_whole_number, default=0, help="for the seeded inputs (default: 0)")
    add("--samples", type=_size, default=3, metavar="N", help="of seeded inputs (default: 3)")
    add("--dynamic-size", type=_size, default=2, metavar="N", help="of each ? (default: 2)")
    add(
        "--shape",
        type=_indexed_shape,
        action="append",
        default=[],
        metavar="INDEX=1x3x8x8",
        help="the whole shape of one argument",
    )
    add(
        "--tolerance",
        type=_amount,
        metavar="FRACTION",
        help="allowed difference, as a fraction of a result's largest value "
        f"(default: {DEFAULT_TOLERANCE} for floats, with outliers left out; 0 for integers)",
    )
    add("--atol", type=_amount, metavar="X", help="allowed difference on top of that")
    add("--steps", type=_amount, metavar="N", help="allowed difference of a quantized result")
    add("--min-snr", type=_amount, metavar="DB", help="the least signal-to-noise ratio, in dB")
    add(
        "--runner",
        choices=["reference", "jit", *CHIPS],
        default="reference",
        metavar="NAME",
        help="what runs the second module: reference (default); jit, for tosa_py.compile; or Vela "
        f"and a simulator, for one of {', '.join(CHIPS)}",
    )
    for flag in _VELA_FLAGS:
        kind = _size if flag == "arena-cache-size" else str
        add(f"--{flag}", type=kind, metavar="VALUE", help="for Vela, which has the same flag")
    add("--weights", metavar="FILE", help="the file from --tosa-weights-as-inputs")
    add(
        "--load-pass-plugin",
        action="append",
        default=[],
        metavar="FILE.py",
        help="a plugin that says what its own ops compute",
    )
    add("--version", action="version", version=f"tosa-py {tosa_py.__version__}")
    return parser


def main(arguments: list[str]) -> int:
    options = vars(_parser().parse_args(arguments))
    for_vela = {key: options.pop(key) for key in (flag.replace("-", "_") for flag in _VELA_FLAGS)}
    if options["runner"] in CHIPS:
        options["runner"] = Board(options["runner"], **for_vela)
    elif any(for_vela.values()):
        raise TosaPyError("Vela's flags need a chip, such as --runner=ethos-u55-128")
    elif options["runner"] == "jit":
        options["runner"] = tosa_py.compile
    options["shapes"] = dict(options.pop("shape"))
    for plugin in options.pop("load_pass_plugin"):
        load_plugin(plugin)
    skip_op_classes()
    with progress("running"):
        comparison = compare(**options)
    print(comparison)
    return 0 if comparison else 1


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, got '{text}'")
    return int(text)


def _size(text: str) -> int:
    if not _whole_number(text):
        raise argparse.ArgumentTypeError("a size must be at least 1")
    return int(text)


def _amount(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected a number from 0, got '{text}'")
    return float(text)


def _indexed_shape(text: str) -> tuple[int, Shape]:
    index, equals, dims = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected INDEX=DIMS, such as 0=1x3x8x8, got '{text}'")
    return _whole_number(index), tuple(map(_size, dims.split("x")))
