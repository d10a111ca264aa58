"""Small networks of the kinds that people put on an NPU, with seeded weights.

`KINDS` needs only PyTorch. `LIBRARY` takes its networks from torchvision and timm.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

IMAGE = (1, 3, 32, 32)
WIDTH, HEADS, TOKENS, VOCABULARY = 64, 4, 16, 200


def convolution(inputs, outputs, size=3, stride=1, groups=1, activation=nn.ReLU):
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


def classifier(channels):
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10))


def feed_forward(activation):
    return nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), activation(), nn.Linear(2 * WIDTH, WIDTH))


def split_heads(x):
    return x.unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        heads = functional.scaled_dot_product_attention(*map(split_heads, self.qkv(x).chunk(3, -1)))
        return self.out(heads.transpose(1, 2).flatten(2))


class Vit(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, 8, stride=8)
        self.token = nn.Parameter(0.5 * torch.randn(1, 1, WIDTH))
        self.positions = nn.Parameter(0.2 * torch.randn(1, TOKENS + 1, WIDTH))
        self.blocks = nn.Sequential()
        for _ in range(2):
            self.blocks.append(Residual(nn.LayerNorm(WIDTH), Attention()))
            self.blocks.append(Residual(nn.LayerNorm(WIDTH), feed_forward(nn.GELU)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 10)

    def forward(self, image):
        tokens = torch.cat([self.token, self.patches(image).flatten(2).transpose(1, 2)], 1)
        return self.head(self.norm(self.blocks(tokens + self.positions))[:, 0])


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(0.2 * torch.randn(1, TOKENS, WIDTH))
        self.layers = nn.Sequential(
            nn.LayerNorm(WIDTH),
            *(Residual(Attention()), nn.LayerNorm(WIDTH)),
            *(Residual(feed_forward(nn.GELU)), nn.LayerNorm(WIDTH)),
        )
        self.pooler = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh())

    def forward(self, ids):
        return self.pooler(self.layers(self.words(ids) + self.positions)[:, 0])


class RmsNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.rand(WIDTH) + 0.5)

    def forward(self, x):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.gain


class Llama(nn.Module):
    def __init__(self):
        super().__init__()
        linear, depth = partial(nn.Linear, bias=False), WIDTH // HEADS
        self.first, self.second = RmsNorm(), RmsNorm()
        self.query, self.out = linear(WIDTH, WIDTH), linear(WIDTH, WIDTH)
        self.key, self.value = linear(WIDTH, WIDTH // 2), linear(WIDTH, WIDTH // 2)
        self.gate, self.up = linear(WIDTH, 2 * WIDTH), linear(WIDTH, 2 * WIDTH)
        self.down = linear(2 * WIDTH, WIDTH)
        angles = torch.outer(torch.arange(TOKENS), 1e4 ** -(torch.arange(0, depth, 2) / depth))
        self.register_buffer("cos", angles.cos().repeat(1, 2))
        self.register_buffer("sin", angles.sin().repeat(1, 2))
        self.register_buffer("future", torch.ones(TOKENS, TOKENS, dtype=torch.bool).triu(1))

    def rotated(self, x):
        low, high = x.chunk(2, -1)
        return x * self.cos + torch.cat([-high, low], -1) * self.sin

    def forward(self, x):
        normed = self.first(x)
        query = self.rotated(split_heads(self.query(normed)))
        key = self.rotated(split_heads(self.key(normed))).repeat_interleave(2, 1)
        value = split_heads(self.value(normed)).repeat_interleave(2, 1)
        scores = query @ key.transpose(2, 3) / query.shape[-1] ** 0.5
        heads = scores.masked_fill(self.future, -torch.inf).softmax(-1) @ value
        x = x + self.out(heads.transpose(1, 2).flatten(2))
        normed = self.second(x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


class AlongTime(nn.Sequential):
    def forward(self, x):
        return super().forward(x.transpose(1, 2)).transpose(1, 2)


def conformer():
    local = AlongTime(
        *(nn.Conv1d(WIDTH, 2 * WIDTH, 1), nn.GLU(1)),
        nn.Conv1d(WIDTH, WIDTH, 7, padding=3, groups=WIDTH),
        *(nn.BatchNorm1d(WIDTH), nn.SiLU(), nn.Conv1d(WIDTH, WIDTH, 1)),
    )
    parts = (feed_forward(nn.SiLU), Attention(), local, feed_forward(nn.SiLU))
    return nn.Sequential(*(Residual(nn.LayerNorm(WIDTH), x) for x in parts), nn.LayerNorm(WIDTH))


class Unet(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = ((3, 8), (8, 16), (16, 32), (32, 32))
        self.down = nn.ModuleList(convolution(*each) for each in sizes)
        self.grow = nn.ModuleList(
            [
                nn.ConvTranspose2d(32, 32, 2, stride=2),
                nn.Upsample(scale_factor=2),
                nn.Upsample(scale_factor=2, mode="bilinear"),
            ]
        )
        self.up = nn.ModuleList(convolution(*each) for each in ((64, 16), (32, 8), (16, 8)))
        self.head = nn.Conv2d(8, 2, 1)

    def forward(self, x):
        skips = []
        for layer in self.down:
            x = layer(functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for grow, layer, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = layer(torch.cat([grow(x), skip], 1))
        return self.head(x)


class Yolo(nn.Module):
    def __init__(self):
        super().__init__()
        block = partial(convolution, activation=nn.SiLU)
        self.stem = nn.Sequential(block(3, 16, stride=2), block(16, 32, stride=2))
        self.bottleneck, self.merge = Residual(block(16, 16), block(16, 16)), block(48, 32, 1)
        self.deeper, self.pyramid = block(32, 32, stride=2), block(128, 32, 1)
        self.neck = block(64, 32)
        self.boxes, self.classes = nn.Conv2d(32, 32, 1), nn.Conv2d(32, 5, 1)
        self.register_buffer("bins", torch.arange(8.0).reshape(8, 1))

    def forward(self, image):
        left, right = self.stem(image).chunk(2, 1)
        fine = self.merge(torch.cat([left, right, self.bottleneck(right)], 1))
        pools = [self.deeper(fine)]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = functional.interpolate(self.pyramid(torch.cat(pools, 1)), scale_factor=2)
        features = self.neck(torch.cat([coarse, fine], 1))
        distances = self.boxes(features).flatten(2).unflatten(1, (4, 8)).softmax(2) * self.bins
        return distances.sum(2), self.classes(features).flatten(2).sigmoid()


def espcn():
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 5, padding=2, padding_mode="reflect"), nn.PReLU(32)),
        *(nn.Conv2d(32, 16, 3, padding=1), nn.PReLU(16)),
        *(nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2)),
    )


def tcresnet():
    def layer(inputs, outputs, stride=1, dilation=1):
        along_time = nn.Conv1d(inputs, outputs, 9, stride, 4 * dilation, dilation, bias=False)
        return nn.Sequential(along_time, nn.BatchNorm1d(outputs), nn.ReLU())

    return nn.Sequential(
        *(layer(40, 16), layer(16, 24, stride=2), Residual(layer(24, 24, dilation=2))),
        *(layer(24, 32, stride=2), Residual(layer(32, 32, dilation=4))),
        *(nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, 12)),
    )


class Recurrent(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.steps, self.head = kind(32, WIDTH, batch_first=True), nn.Linear(WIDTH, 10)

    def forward(self, x):
        return self.head(self.steps(x)[0][:, -1])


class Excited(nn.Sequential):
    def __init__(self, channels):
        super().__init__(
            *(nn.AdaptiveAvgPool2d(1), nn.Conv2d(channels, channels // 4, 1), nn.ReLU()),
            *(nn.Conv2d(channels // 4, channels, 1), nn.Hardsigmoid()),
        )

    def forward(self, x):
        return x * super().forward(x)


def mbv3():
    block = partial(convolution, activation=nn.Hardswish)

    def inverted(inputs, wide, outputs, stride):
        narrow = block(wide, outputs, 1, activation=nn.Identity)
        return block(inputs, wide, 1), block(wide, wide, 5, stride, wide), Excited(wide), narrow

    return nn.Sequential(
        *(block(3, 16, stride=2), *inverted(16, 64, 24, 2), Residual(*inverted(24, 96, 24, 1))),
        *(block(24, 96, 1), classifier(96)),
    )


def resnext():
    def block():
        last = convolution(64, 32, 1, activation=nn.Identity)
        return Residual(convolution(32, 64, 1), convolution(64, 64, groups=4), last), nn.ReLU()

    return nn.Sequential(convolution(3, 32, stride=2), *block(), *block(), classifier(32))


def normnet():
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 3, 2, 1), nn.GroupNorm(4, 16), nn.SiLU()),
        *(nn.Conv2d(16, 16, 3, 1, 1), nn.InstanceNorm2d(16, affine=True), nn.ReLU()),
        nn.Conv2d(16, 3, 3, 1, 1),
    )


def autoencoder():
    layers = nn.Sequential()
    for inputs, outputs in ((640, 128), (128, 128), (128, 8), (8, 128), (128, 128)):
        layers.extend([nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()])
    return layers.append(nn.Linear(128, 640))


def from_torchvision(name, **options):
    import torchvision

    return torchvision.models.get_model(name, num_classes=10, **options)


def from_timm(name, **options):
    import timm

    return timm.create_model(name, num_classes=10, **options)


def mixer():
    from timm.models.mlp_mixer import MlpMixer

    network = MlpMixer(num_classes=10, img_size=64, num_blocks=2, embed_dim=WIDTH)
    network.head.reset_parameters()  # timm starts it at zero
    return network


class Network(NamedTuple):
    build: Callable[[], nn.Module]
    input_shape: tuple[int, ...] = IMAGE
    draw: Callable[[tuple[int, ...]], Tensor] = torch.randn


KINDS = {
    "vit": Network(Vit),
    "bert": Network(Bert, (1, TOKENS), partial(torch.randint, VOCABULARY)),
    "llama": Network(Llama, (1, TOKENS, WIDTH)),
    "conformer": Network(conformer, (1, TOKENS, WIDTH)),
    "unet": Network(Unet),
    "yolo": Network(Yolo, (1, 3, 64, 64)),
    "espcn": Network(espcn, (1, 1, 32, 32)),
    "tcresnet": Network(tcresnet, (1, 40, 48)),
    "lstm": Network(partial(Recurrent, nn.LSTM), (1, 4, 32)),
    "gru": Network(partial(Recurrent, nn.GRU), (1, 4, 32)),
    "mbv3": Network(mbv3),
    "resnext": Network(resnext),
    "normnet": Network(normnet),
    "autoencoder": Network(autoencoder, (1, 640)),
}
_LARGER = (1, 3, 64, 64)
_SWIN = {"img_size": 64, "window_size": 4, "embed_dim": 24, "depths": (2, 2), "num_heads": (3, 6)}
LIBRARY = {
    "regnet": Network(partial(from_timm, "regnety_002"), _LARGER),
    "mnasnet": Network(partial(from_torchvision, "mnasnet0_5"), _LARGER),
    "googlenet": Network(
        partial(from_torchvision, "googlenet", aux_logits=False, init_weights=True), _LARGER
    ),
    "mixer": Network(mixer, _LARGER),
    "swin": Network(partial(from_timm, "swin_tiny_patch4_window7_224", **_SWIN), _LARGER),
}
NETWORKS = KINDS | LIBRARY


@torch.no_grad()
def settle_batch_norms(network: nn.Module, batch: Tensor) -> None:
    """Make them look trained. Fresh ones are the identity, under which activations drift away."""
    norms = [x for x in network.modules() if isinstance(x, nn.BatchNorm1d | nn.BatchNorm2d)]
    network.eval()
    for norm in norms:
        nn.init.uniform_(norm.weight, 0.5, 1.5)
        nn.init.normal_(norm.bias, std=0.1)
        norm.momentum = 1.0
        norm.train()
    if norms:
        network(batch)
    network.eval()


def seeded(name: str, count: int) -> tuple[nn.Module, Tensor]:
    """The network, and `count` inputs for it."""
    build, shape, draw = NETWORKS[name]
    torch.manual_seed(0)
    network = build()
    settle_batch_norms(network, draw((16, *shape[1:])))
    return network, draw((count, *shape))
