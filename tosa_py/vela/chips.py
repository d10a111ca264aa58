"""The configurations of the Ethos-U, by the names that Vela has for them."""

from __future__ import annotations

from typing import NamedTuple

from tosa_py.errors import TosaPyError


class Chip(NamedTuple):
    #: 55, 65 or 85.
    product: int
    macs: int
    #: How many streams of weights it decodes at once.
    streams: int = 1
    #: The bytes of its own memory, whose last 2 KiB hold the tables.
    internal_bytes: int = 2048

    @property
    def name(self) -> str:
        return f"{self.target}-{self.macs}"

    @property
    def target(self) -> str:
        return f"ethos-u{self.product}"

    @property
    def is_u85(self) -> bool:
        """The U55 and the U65 share one instruction set, and the U85 has another."""
        return self.product == 85


CHIPS = {
    chip.name: chip
    for chip in (
        *(Chip(55, macs, 1, kib << 10) for macs, kib in ((32, 16), (64, 16), (128, 24), (256, 48))),
        *(Chip(65, 256 * cores, cores, 48 << 10) for cores in (1, 2)),
        *(Chip(85, *each) for each in ((128, 1), (256, 1), (512, 2), (1024, 4), (2048, 4))),
    )
}


def chip_named(name: str) -> Chip:
    if name not in CHIPS:
        raise TosaPyError(f"unknown chip '{name}'; the chips are {', '.join(CHIPS)}")
    return CHIPS[name]
