"""PyTorch modules for test_pytorch.py."""

import torch
from torch import nn
from torch.nn import functional

LINE, IMAGE, VOLUME = (1, 4, 8), (1, 4, 9, 10), (1, 2, 4, 5, 6)


@torch.no_grad()
def outputs_of(network, *inputs):
    leaves = torch.utils._pytree.tree_leaves(network(*inputs))
    return [each.numpy() for each in leaves if each is not None]


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


class SideBySide(nn.ModuleList):
    def forward(self, *inputs):
        return [layer(x) for layer, x in zip(self, inputs, strict=True)]


def side_by_side(family):
    """One module for many layers, since each export takes a while."""
    torch.manual_seed(0)
    layers, shapes = zip(*FAMILIES[family](), strict=True)
    return SideBySide(layers).eval(), tuple(map(torch.randn, shapes))


def resizes():
    for mode in ("nearest", "nearest-exact", "bilinear", "bicubic", "area"):
        yield nn.Upsample(size=(13, 7), mode=mode), IMAGE
    yield nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True), IMAGE
    yield from ((nn.Upsample(scale_factor=2, mode=mode), LINE) for mode in ("nearest", "linear"))
    yield nn.Upsample(scale_factor=2, mode="trilinear"), VOLUME


def pools():
    for size in ((3, 5), (2, 3)):
        yield nn.AdaptiveAvgPool2d(size), IMAGE
        yield nn.AdaptiveMaxPool2d(size), IMAGE
    yield nn.AdaptiveAvgPool3d((2, 2, 1)), VOLUME
    yield nn.MaxPool2d(3, 2, 1, dilation=2, ceil_mode=True), IMAGE
    yield nn.MaxPool2d(2, 2, 1, ceil_mode=True), IMAGE
    for counts in (True, False):
        yield nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=counts), IMAGE
        yield nn.AvgPool3d(3, 2, 1, ceil_mode=True, count_include_pad=counts), VOLUME


def convolutions():
    for mode in ("reflect", "replicate", "circular"):
        yield nn.Conv2d(4, 2, 3, padding=1, padding_mode=mode), IMAGE
    yield nn.Conv2d(130, 195, 3, padding=1, groups=65), (1, 130, 2, 2)
    yield nn.Conv3d(2, 3, 3, padding=1), VOLUME
    yield nn.ConvTranspose2d(4, 3, 3, 2, 1, 1), IMAGE
    yield nn.ConvTranspose2d(4, 6, (4, 3), (2, 3), 1, (1, 2), groups=2), IMAGE
    yield nn.ConvTranspose1d(4, 3, 3, 2, 5, dilation=2), LINE


def sequences():
    yield nn.GRU(8, 3, bidirectional=True), (2, 1, 8)
    yield nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), LINE
    yield Calling(lambda x: functional.scaled_dot_product_attention(x, x, x, is_causal=True)), IMAGE
    yield Calling(lambda x: x.roll(2, -1).flip(1)[..., 1::3]), LINE
    yield Calling(lambda x: x.slice_scatter(x[..., :3].sigmoid(), -1, -5, -2)), LINE
    yield nn.Sequential(nn.ELU(), nn.Mish(), nn.Softplus()), LINE


FAMILIES = {each.__name__: each for each in (resizes, pools, convolutions, sequences)}


class Pixels(nn.Module):
    def forward(self, x):
        return x / 255, x > 100, x + 200, (x.float() * 0.9).to(torch.uint8)


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(5, 4)
        self.register_buffer("offset", torch.randn(4), persistent=False)

    def forward(self, x, ids, doubles):
        y = x + self.table(ids) + self.offset
        return {"z": 2 * y if doubles else y, "nothing": None, "a": (y.sum(1), self.offset.cos())}


class Wrapped(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 4, 1), nn.Conv2d(4, 4, 1))

    def forward(self, x):
        x = self.layers(x)
        return x  # noqa: RET504


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x):
        return 2 * self.total.add_(x)


def masking(x):
    return x[x > 0]


def branching(x):
    return x if x.sum() > 0 else -x


def noise(x):
    return x + torch.randn(3, 3)


def determinant(x):
    return torch.linalg.det(x)


def quantized(dtype, per_channel):
    """Two convolutions after PT2E, and an input."""
    from torchao.quantization import pt2e
    from torchao.quantization.pt2e import quantize_pt2e, quantizer

    limits = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    affine = quantizer.QuantizationSpec(
        dtype, pt2e.MinMaxObserver, *limits, torch.per_tensor_affine
    )
    symmetric = quantizer.QuantizationSpec(
        torch.int8, pt2e.PerChannelMinMaxObserver, -127, 127, torch.per_channel_symmetric, 0
    )

    class Convolutions(quantizer.Quantizer):
        def annotate(self, model):
            for node in model.graph.find_nodes(
                op="call_function", target=torch.ops.aten.conv2d.default
            ):
                inputs = {node.args[0]: affine, node.args[1]: symmetric if per_channel else affine}
                annotation = quantizer.QuantizationAnnotation(inputs, affine, _annotated=True)
                node.meta["quantization_annotation"] = annotation
            return model

        def validate(self, model):
            """Any graph will do."""

    torch.manual_seed(0)
    network, x = nn.Sequential(nn.Conv2d(4, 8, 3), nn.Conv2d(8, 2, 1)), torch.randn(IMAGE)
    observed = quantize_pt2e.prepare_pt2e(
        torch.export.export(network, (x,)).module(), Convolutions()
    )
    observed(x)
    return quantize_pt2e.convert_pt2e(observed), torch.randn(IMAGE)


class Merging(nn.Linear):
    """Adds an adapter to its weights for evaluation, as LoRA's layers do."""

    is_merged = False

    def train(self, mode=True):
        if not mode and not self.is_merged:
            self.weight.data += 1
            self.is_merged = True
        return super().train(mode)


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.tensor(0))
        self.shapes = []

    def forward(self, x):
        self.calls += 1
        self.shapes.append(x.shape)
        return x + 1


class Remembering(nn.Module):
    last = 0

    def forward(self, x):
        change, self.last = x - self.last, x
        return change


def shifting(x, history, total):
    history.copy_(torch.cat([history[1:], x]))
    return history.sum(), total.add_(x)


def exported_otherwise(x):
    return x.relu() if torch.compiler.is_exporting() else x.abs()


class ScaledTanh(nn.Module):
    def forward(self, x):
        y = torch.tanh(x + 1)
        return 2 * y


def in_four_bits(weights, scales):
    def layer(x):
        dequantize = torch.ops.quantized_decomposed.dequantize_per_channel_group
        return x @ dequantize(weights, scales, None, -8, 7, torch.int8, 2, torch.float32).T

    return Calling(layer)
