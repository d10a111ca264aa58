"""Run prepared modules through Vela and the simulator: python test/devices/streams.py COUNT FIRST

The stream of a module that `--tosa-prepare` passes must give what its TOSA gives. Agreement on a
constant result proves little, so such a module does not count.
"""

import random
import sys
import warnings
from collections import Counter
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))

import tosa_py
from support import parse
from support.device_graphs import random_chain, random_module, random_sandwich
from support.float_chains import random_network
from support.vela import CHIPS, on_chip

FAULTS = ("different", "refused")
_SYSTEMS = {
    "ethos-u55": ("Ethos_U55_High_End_Embedded", ("Sram_Only", "Shared_Sram")),
    "ethos-u65": ("Ethos_U65_High_End", ("Sram_Only", "Shared_Sram", "Dedicated_Sram")),
    "ethos-u85": ("Ethos_U85_SYS_DRAM_Mid", ("Sram_Only", "Shared_Sram", "Dedicated_Sram")),
}


def case(seed):
    """The prepared module, and its board."""
    pick = random.Random(seed).choice
    chip = pick(CHIPS)
    target = chip.rpartition("-")[0]
    system, modes = _SYSTEMS[target]
    board = tosa_py.Board(chip, system, pick(modes), optimise=pick(["Performance", "Size"]))
    options = {}
    if seed % 4:
        text = pick([random_module, *[random_chain] * 3, *[random_sandwich] * 5])(seed)
        # TOSA lets that mode round either way.
        text = text.replace("INEXACT_ROUND", "SINGLE_ROUND")
    else:
        text, samples = random_network(seed)
        options = {"calibration": samples, "integer_io": True, "activation_bits": pick([8, 8, 16])}
    module = parse(text)
    with warnings.catch_warnings(action="ignore"):
        tosa_py.run(module, tosa_py.Prepare(target=target, **options))
    return module, board


def judge(seed):
    """The outcome, and the details."""
    try:
        module, board = case(seed)
    except tosa_py.TosaPyError as error:
        return "not prepared", str(error)
    try:
        comparison = on_chip(module, module, board, samples=1, seed=seed)
    except tosa_py.TosaPyError as error:
        is_undefined = "tosa_reference_model" in str(error)
        return "undefined in TOSA" if is_undefined else "refused", str(error)
    text = f"{board.chip}: {comparison}"
    if "DIFFERENT" in text:
        return "different", text
    return "equal" if ": equal" in text else "no verdict", text


def main(count, first=0):
    outcomes, seed = Counter(), first
    while sum(outcomes[each] for each in ("equal", *FAULTS)) < count:
        outcome, details = judge(seed)
        outcomes[outcome] += 1
        if outcome in FAULTS:
            print(f"seed {seed}: {outcome}: {details}", flush=True)
        seed += 1
    print(dict(outcomes))
    return any(outcomes[fault] for fault in FAULTS)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
