"""Each fault of Vela that a target gets around. A test fails once Vela no longer has its fault."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import tosa_py
from support import ROOT, command, parse, transformed
from support.device_writer import Writer
from support.vela import ACCELERATORS, cycles, on_chip

INPUTS = Path(__file__).with_name("Inputs")
PAGE = (ROOT / "docs/vela-faults.md").read_text()
#: From the page's table: the limit, which also names the input, each chip, and the module.
FAULTS = [
    (name, f"ethos-{chip.lower()}", module)
    for name, chips, module in re.findall(r"(?m)^\| \[`([\w-]+)`\]\S+ \| (.+?) \| (.+?) \|", PAGE)
    for chip in chips.split(", ")
]


@cache
def has_limit(target, limit):
    """A child can lift only a limit that its parent has."""
    child = {"name": f"{target}-without-{limit}", "parent": target, "limits": {limit: False}}
    with suppress(tosa_py.TosaPyError):
        return bool(tosa_py.register_target(child))
    return False


def only_remedies_for(limit, target):
    """Tuning and the other faults' remedies could hide that this one does not work."""
    name = f"{target}-{limit}"
    assert has_limit(target, limit)
    # Some remedies build on the last two.
    others = {each for each, _, _ in FAULTS} - {limit, "rounding-shift", "split-pools"}
    lifted = {each: False for each in others if has_limit(target, each)}
    tosa_py.register_target({"name": name, "parent": target, "limits": lifted})
    return [tosa_py.Legalize(target=name), f"tosa-sink-constants{{target={name}}}"]


@pytest.mark.parametrize(("limit", "npu", "module"), FAULTS, ids=lambda text: text[:32])
def test_the_limit_is_needed_and_enough(limit, npu, module):
    text, chip = (INPUTS / f"{limit}.mlir").read_text(), ACCELERATORS.get(npu, npu)
    target = chip.rpartition("-")[0]
    memory = ("Ethos_U85_SYS_DRAM_Mid", "Shared_Sram") if "Shared_Sram" in module else ()
    board = tosa_py.Board(chip, *memory)
    assert "DIFFERENT" in str(on_chip(parse(text), parse(text), board))
    assert on_chip(parse(text), transformed(text, only_remedies_for(limit, target)), board)
    prepared = transformed(text, tosa_py.Prepare(target=target))
    assert on_chip(parse(text), prepared, board)
    again = transformed(str(prepared), tosa_py.Prepare(target=target))
    assert on_chip(parse(text), again, board)
    assert cycles(again, chip) <= 1.02 * cycles(prepared, chip)


def test_the_page_lists_every_input():
    assert len(FAULTS) > 20
    assert [each.name for each in INPUTS.iterdir() if each.name not in PAGE] == []


@pytest.mark.parametrize(
    ("name", "chip", "reason"),
    [
        ("wide-input-and-weights-from-run-time", "ethos-u85-128", "or a bias from run time"),
        ("long-matmul", "ethos-u55-128", "takes at most 65,536"),
    ],
)
def test_a_fault_with_no_remedy_is_still_there_and_is_refused(name, chip, reason):
    file = INPUTS / f"{name}.mlir"
    assert "DIFFERENT" in str(on_chip(file, file, chip))
    with pytest.raises(tosa_py.TosaPyError, match=reason):
        transformed(file.read_text(), tosa_py.Prepare(target=chip[:9]))


def test_a_reversal_of_channels_compiles_for_the_largest_chip():
    w = Writer()
    x = w.convolution(
        "conv2d", w.argument([1, 3, 3, 3]), w.random([3, 2, 1, 3], "i8"), [1, 1], [0] * 4
    )
    text = w.text(w.op("reverse", [w.rescale(x, "i8", 3)], x.shape, axis=3))
    with pytest.raises(tosa_py.TosaPyError, match="Vela refuses"):
        on_chip(parse(text), parse(text), "ethos-u85-2048")
    assert on_chip(
        parse(text), transformed(text, tosa_py.Prepare(target="ethos-u85")), "ethos-u85-2048"
    )


@pytest.mark.parametrize("chip", ["ethos-u55-128", "ethos-u85-256"])
@pytest.mark.parametrize(("element", "stride"), [("i8", 1), ("i8", 4), ("i16", 1)])
def test_many_convolutions_with_equal_weights(chip, element, stride):
    w = Writer()
    x, results = w.argument([1, 5, 5, 2], element), []
    for _ in range(4):
        weights = w.constant([[[[5, 2]]], [[[0, -3]]]], "i8")
        total = w.convolution("conv2d", x, weights, [stride] * 2, [0] * 4)
        w.numbers, numbers = np.random.default_rng(0), w.numbers  # for equal scales
        results.append(w.rescale(total, element, 2))
        w.numbers = numbers
    text = w.text(*results)
    assert "DIFFERENT" in str(on_chip(parse(text), parse(text), chip))
    assert on_chip(parse(text), transformed(text, tosa_py.Prepare(target=chip[:9])), chip)


def test_weights_that_another_kind_of_op_reads():
    w = Writer()
    weights, x = w.random([2, 2, 3, 1], "i8"), w.argument([1, 4, 4, 3])
    total = w.convolution("depthwise_conv2d", x, weights, [1, 1], [0] * 4)
    text = w.text(total, w.op("concat", [weights, w.argument(weights.shape)], [4, 2, 3, 1], axis=0))
    with pytest.raises(tosa_py.TosaPyError, match=r"(?s)Vela refuses.*run --tosa-prepare"):
        on_chip(parse(text), parse(text), "ethos-u85-256")
    assert on_chip(
        parse(text), transformed(text, tosa_py.Prepare(target="ethos-u85")), "ethos-u85-256"
    )


def test_a_shift_by_all_leading_zeros_overflows():
    w = Writer()
    x = w.argument([3], "i32")
    text = w.text(w.op("logical_left_shift", [x, w.op("clz", [x], [3])], [3]))
    prepared, inputs = (
        transformed(text, tosa_py.Prepare(target="ethos-u55")),
        [np.int32([1, 77, 2**30])],
    )
    comparison = on_chip(parse(text), parse(text), "ethos-u55-128", inputs=inputs)
    assert not comparison
    assert "this assumes that on ethos-u55-128, a result of 32 bits saturates" in str(comparison)
    assert on_chip(parse(text), prepared, "ethos-u55-128", inputs=inputs)


def test_an_unprepared_pair_is_reported():
    with pytest.raises(tosa_py.TosaPyError, match=r"tosa.rescale straight after tosa.slice"):
        text = (INPUTS / "rescale-of-i32.mlir").read_text()
        transformed(text, "tosa-report-unsupported{target=ethos-u55 strict}")


def test_the_command_names_the_first_op_that_departs(tmp_path):
    lines = (INPUTS / "minimum-of-reshape.mlir").read_text().splitlines()
    (at,) = (index for index, line in enumerate(lines) if "tosa.reshape" in line)
    result, type_ = re.fullmatch(r"\s*return (\S+) : (.*)", lines[-2]).groups()
    lines[at] += ' loc("net.py":12:0)'
    lines[-2] = f"%r = tosa.reverse {result} {{axis = 0 : i32}} : ({type_}) -> {type_}"
    (file := tmp_path / "net.mlir").write_text("\n".join([*lines[:-1], f"return %r : {type_} }}"]))
    flags = "--system-config=Ethos_U55_Deep_Embedded", "--memory-mode=Shared_Sram"
    done = command("tosa-py-check", file, file, "--runner=ethos-u55-32", *flags)
    assert done.returncode == 1
    assert (
        "net.py:12:0: ethos-u55-32 first departs from its TOSA at this tosa.reshape" in done.stdout
    )
    assert command("tosa-py-check", file, file, "--runner=ethos-u85-128").returncode == 0


def test_a_fault_of_the_passes_is_not_laid_to_the_chip():
    text = (INPUTS / "chained-unary.mlir").read_text()
    comparison = on_chip(parse(text), parse(text.replace("tosa.abs", "tosa.clz")), "ethos-u55-64")
    assert not comparison
    assert comparison.lines[-1] == "@main: ethos-u55-64 gives what <after> gives as TOSA"
