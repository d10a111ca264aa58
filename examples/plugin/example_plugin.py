"""A device with a fused op, a limit on that op, and the remedy for the limit.

Install the folder with pip, or pass this file to `--load-pass-plugin`.
"""

import tosa_py

SILU = {"domain_name": "example", "operator_name": "silu", "implementation_attrs": ""}

tosa_py.register_target(
    {
        "name": "example-npu",
        "summary": "A device that computes x * sigmoid(x) in one op, on up to 64 channels",
        "parent": "tosa-1.0",
        "device": "npu",
        "limits": {
            "silu-channels": {
                "ops": ["tosa.custom"],
                "when": {"attribute.operator_name": "silu"},
                "require": {"channels": {"max": 64}},
            }
        },
    }
)


def silu(build, x):
    return build.op("tosa.custom", [x], x.type, **SILU)


def is_silu(op):
    return all(op.attributes[key].value == value for key, value in SILU.items())


@tosa_py.decomposition("example.silu")
def silu_in_tosa(op, build):
    """What the op computes. `tosa-py-check`, calibration and `compile` run this in its place."""
    x = op.operands[0]
    return build.elementwise("tosa.mul", x, build.elementwise("tosa.sigmoid", x))


@tosa_py.legalization("tosa.mul", target="example-npu")
def fuse_silu(site):
    """x * sigmoid(x) becomes the device's op."""
    left, right = site.operands[:2]
    for x, gate in ((left, right), (right, left)):
        sigmoid = site.producer(gate, "tosa.sigmoid")
        if sigmoid and sigmoid.operands == [x] and x.type == site.result.type:
            site.require(site.has_one_use(gate), "other ops read the sigmoid too")
            return silu(site.builder, x)
    return None


@tosa_py.remedy("tosa.custom", around="channels", target="example-npu")
def split_silu(site, stuck):
    """Too many channels go through the op in slices."""
    site.require(is_silu(site.op), "it is another custom op")
    (x,), build, most = site.operands, site.builder, int(stuck.most("channels"))
    axis, channels = len(site.shape(x)) - 1, site.shape(x)[-1]
    starts = range(0, channels, most)
    slices = [build.slice_axis(x, axis, start, min(most, channels - start)) for start in starts]
    return build.concat([silu(build, each) for each in slices], axis)


@tosa_py.layout_rule("tosa.custom")
def silu_in_any_order(op, order):
    """The op works element by element, so transposes may move through it."""
    return tosa_py.LayoutChanges() if is_silu(op) else None
