"""A pattern of your own: tosa-py-opt --load-pass-plugin=fuse_pad.py --fuse-pads model.mlir"""

from tosa_py import PatternSet, register_pass

FUSIONS = PatternSet()


@FUSIONS.pattern("tosa.conv2d", "tosa.depthwise_conv2d")
def fuse_pad(site):
    """conv(pad(x, zero point), pad=p) == conv(x, pad=p + padding)"""
    image, weights, bias, zero_point, weight_zero_point = site.operands
    x, padding, fill = site.match(image, "tosa.pad").operands
    amounts = site.require_constant(padding, "the padding")
    site.require(not amounts[[0, 1, 6, 7]].any(), "the batch or the channels are padded")
    site.require(amounts.min() >= 0, "the padding is negative")
    same = site.require_constant(fill) == site.require_constant(zero_point)
    site.require(same.all(), "the pad's value is not the zero point")
    total = (amounts[2:6] + site.attribute("pad")).tolist()
    return site.clone([x, weights, bias, zero_point, weight_zero_point], pad=total)


register_pass(FUSIONS.as_pass("fuse-pads", "Fuse each pad into the convolution that reads it."))
