"""What it costs to get around Vela's faults: python benchmarks/remedy_cycles.py [NAME ...]

Each network is prepared with and without the limits that docs/vela-faults.md lists, and those
that avoid unsettled behaviour. It needs the `torch` and `vela` extras.
"""

import statistics
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tosa_py
from tables import write_rows
from tosa_py.io.arm_tools import serialize
from tosa_py.targets import load_target
from vela_cycles import cycles

INPUTS = Path(__file__).parents[1] / "test/devices/Inputs"
FAULTS = {*(each.stem for each in INPUTS.iterdir()), "overflowing-shift", "scaled-sum"}
CHIPS = {"ethos-u55": "ethos-u55-128", "ethos-u85": "ethos-u85-256"}
COLUMNS = [(target, bits) for target in CHIPS for bits in (8, 16)]


def register_trusting_targets() -> None:
    for target in CHIPS:
        limits = {x.name: False for x in load_target(target).runs.limits if x.name in FAULTS}
        tosa_py.register_target({"name": f"{target}-trusting", "parent": target, "limits": limits})


def share(make: Callable[[], object], samples: object, target: str, bits: int) -> float | None:
    """The cycles with the limits over those without; None if the NPU cannot run the network."""
    found = []
    for name in (target, f"{target}-trusting"):
        module = make()
        prepare = tosa_py.Prepare(name, True, calibration=samples, activation_bits=bits)
        try:
            with warnings.catch_warnings(action="ignore"):
                tosa_py.run(module, prepare)
        except tosa_py.TosaPyError:
            return None
        found.append(cycles(serialize(module.operation), CHIPS[target]))
    return found[0] / found[1]


def print_table(networks: dict[str, tuple[Callable[[], object], object]]) -> None:
    register_trusting_targets()
    write_rows([["network", *(f"{CHIPS[target]} at {bits} bits" for target, bits in COLUMNS)]])
    rows = []
    for name, network in networks.items():
        rows.append([share(*network, *column) for column in COLUMNS])
        write_rows([[name, *(f"{x - 1:+.1%}" if x else "" for x in rows[-1])]])
    means = (statistics.geometric_mean(filter(None, each)) for each in zip(*rows, strict=True))
    write_rows([["geometric mean", *(f"{x - 1:+.1%}" for x in means)]])


def main(names: list[str]) -> None:
    from npu_networks import KINDS, seeded

    made = {name: seeded(name, 8) for name in names or KINDS}
    print_table({name: (partial(tosa_py.from_torch, x, y[0]), y) for name, (x, y) in made.items()})


if __name__ == "__main__":
    main(sys.argv[1:])
