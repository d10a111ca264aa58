"""The driver of Vela, and quick samples of campaign.py and streams.py."""

from dataclasses import replace

import pytest

import tosa_py
from devices import streams
from devices.campaign import FAULTS, judge
from support import parse
from support.device_writer import Writer
from tosa_py.io.arm_tools import serialize
from tosa_py.vela.driver import run_vela


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_strict_agrees_with_vela(first):
    verdicts = [judge(seed) for seed in range(first, first + 30)]
    assert [each for each in verdicts if each[1] in FAULTS] == []
    assert {"compiled", "reported"} <= {outcome for _, outcome, _ in verdicts}


@pytest.mark.parametrize("first", range(0, 160, 40))
def test_streams_give_what_their_tosa_gives(first):
    verdicts = [streams.judge(seed) for seed in range(first, first + 40)]
    assert [each for each in verdicts if each[0] in streams.FAULTS] == []
    assert sum(outcome == "equal" for outcome, _ in verdicts) > 20


def test_a_refusal_is_one_message():
    w = Writer()
    network = serialize(parse(w.text(w.reduce("argmax", w.argument([1, 999]), 1))).operation)
    with pytest.raises(tosa_py.TosaPyError, match="Vela refuses the network for ethos-u55-32\n"):
        run_vela(network, tosa_py.Board("ethos-u55-32"))
    with pytest.raises(tosa_py.TosaPyError, match=r"did not finish .* within 0.01 s"):
        run_vela(network, tosa_py.Board("ethos-u55-32"), seconds=0.01)
    board = tosa_py.Board("ethos-u85-128", "Ethos_U85_SYS_DRAM_Mid", "Shared_Sram", "Arm/vela.ini")
    assert run_vela(network, board).tflite
    for change, message in [
        ({"memory_mode": "None_Such"}, "(?s)refuses its options.*None_Such"),
        ({"memory_mode": None}, "needs both"),
        ({"optimise": "size"}, "Performance or Size"),
    ]:
        with pytest.raises(tosa_py.TosaPyError, match=message):
            run_vela(network, replace(board, **change))
    assert run_vela(network, tosa_py.Board("ethos-u85-128")).estimates["cycles_total"] > 0
