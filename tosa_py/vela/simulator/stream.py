"""Decode a command stream into operations, each with the registers that are set by then.

A word's low half is its opcode, and its high half a parameter. With bit 14, a payload follows.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tosa_py.ir.constants import Array
from tosa_py.vela.chips import Chip
from tosa_py.vela.simulator.faults import StreamFault, unknown

_PAYLOAD = 1 << 14
_OPERATIONS = {2: "conv", 3: "depthwise", 5: "pool", 6: "elementwise", 7: "resize", 16: "dma"}
# An interrupt, two waits and the counters' mask.
_STOP, _TIMING = 0, (1, 17, 18, 19)


def _from(first: int, names: str) -> dict[int, str]:
    """Registers with consecutive opcodes. A dash is a gap."""
    return {first + at: name for at, name in enumerate(names.split()) if name != "-"}


def _feature_map(name: str, short: int, long: int) -> dict[int, str]:
    fields = {
        **_from(short, "width0 height0 height1 - - region"),
        **_from(_PAYLOAD + long, "base0 base1 base2 base3 stride_x stride_y stride_c"),
    }
    return {opcode: f"{name}_{field}" for opcode, field in fields.items()}


_COMMON = {
    **_feature_map("ifm", 266, 0),
    **_feature_map("ofm", 282, 16),
    **_feature_map("ifm2", 394, 128),
    265: "ifm_zero_point",
    280: "ofm_zero_point",
    393: "ifm2_zero_point",
    **_from(256, "pad_top pad_left pad_right pad_bottom ifm_depth ifm_precision - upscale"),
    **_from(
        273, "ofm_width ofm_height ofm_depth ofm_precision block_width block_height block_depth"
    ),
    **_from(288, "kernel_width kernel_height kernel_stride - acc_format activation"),
    **_from(294, "activation_min activation_max weight_region scale_region"),
    **_from(303, "blockdep source_region destination_region size0 size1"),
    **_from(384, "ifm2_broadcast - - - - ifm2_precision"),
    **_from(_PAYLOAD + 32, "weight_base0 weight_length0 scale_base0 scale_length0 ofm_scale"),
    **_from(_PAYLOAD + 48, "source destination length"),
    **_from(_PAYLOAD + 144, "weight_base1 weight_length1"),
}
_U55 = {
    **_COMMON,
    269: "ifm_buffer_end",
    291: "parallel_mode",
    301: "accumulators",
    397: "ifm2_buffer",
    385: "scalar",
    **_from(_PAYLOAD + 37, "opa_scale opb_scale"),
    **_from(_PAYLOAD + 51, "skip0 skip1"),
    **_from(_PAYLOAD + 146, "scale_base1 scale_length1"),
}
_U85 = {
    **_COMMON,
    264: "ifm_broadcast",
    308: "index_region",
    **_from(298, "resize_x_scale resize_y_scale resize_x_offset resize_y_offset weight_format"),
    **_from(_PAYLOAD + 37, "ifm_scale ifm2_scale scalar"),
    **_from(_PAYLOAD + 51, "source_stride0 source_stride1 destination_stride0 destination_stride1"),
    **_from(_PAYLOAD + 55, "index index_max index_skip1"),
    **_from(_PAYLOAD + 146, "weight_base2 weight_length2 weight_base3 weight_length3"),
    **_from(_PAYLOAD + 150, "resize_x_step resize_y_step"),
}


def signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


class Registers(dict[str, tuple[int, int]]):
    """The parameter and the payload of each. They keep their values from one operation on."""

    def __missing__(self, name: str) -> tuple[int, int]:
        raise StreamFault(f"it needs the register {name}, which the stream has not set")

    def field(self, name: str, first: int = 0, bits: int = 16) -> int:
        return self[name][0] >> first & (1 << bits) - 1

    def count(self, name: str) -> int:
        """Sizes are stored less 1."""
        return self[name][0] + 1

    def payload(self, name: str) -> int:
        return self[name][1]

    def address(self, name: str) -> int:
        """Also a stride, which may be negative."""
        high, low = self[name]
        return signed(high << 32 | low, 40)


class Operation(NamedTuple):
    kind: str
    mode: int
    #: In bytes, as Vela's printout of the stream counts.
    offset: int
    registers: Registers


def operations(commands: Array, chip: Chip) -> Iterator[Operation]:
    names, registers = _U85 if chip.is_u85 else _U55, Registers()
    words = enumerate(commands.tolist())
    for index, word in words:
        opcode, parameter = word & 0xFFFF, word >> 16
        if opcode in names:
            registers[names[opcode]] = parameter, next(words, (0, 0))[1] if opcode & _PAYLOAD else 0
        elif opcode in _OPERATIONS:
            yield Operation(_OPERATIONS[opcode], parameter, 4 * index, registers)
        elif opcode == _STOP:
            return
        elif opcode not in _TIMING:
            raise unknown(f"the command {opcode:#06x} at byte {4 * index} of the stream")
    raise StreamFault("the stream does not end in a stop")
