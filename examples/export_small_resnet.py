"""Export a small residual network to TOSA. This made small_resnet.mlir.

pip install '.[export]' && python examples/export_small_resnet.py
"""

from pathlib import Path

import torch
from torch import nn
from torch_mlir import fx


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class SmallResNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(3, 8), nn.ReLU(), nn.MaxPool2d(2))
        self.block = nn.Sequential(convolution(8, 8), nn.ReLU(), convolution(8, 8))
        self.head = nn.Linear(8, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.stem(image)
        features = torch.relu(features + self.block(features))
        return self.head(features.mean((2, 3)))


def main() -> None:
    torch.manual_seed(0)
    network = SmallResNet()
    # Fresh batch norms are the identity, which the exporter would fold away.
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.5, 1.5)
            nn.init.normal_(layer.bias, std=0.1)
    network(torch.randn(16, 3, 32, 32))
    module = fx.export_and_import(network.eval(), torch.randn(1, 3, 32, 32), output_type="tosa")
    Path(__file__).with_name("small_resnet.mlir").write_text(str(module))


if __name__ == "__main__":
    main()
