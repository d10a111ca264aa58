"""A resize imports at a cost that does not grow with the image."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import tosa_py
from support import op_counts
from support.onnx_models import assert_matches, model_of, normal, side_by_side

PLACES = "coordinate_transformation_mode"


def size_of(module, folder):
    tosa_py.write_module(module, folder / "m.mlirbc")
    return (folder / "m.mlirbc").stat().st_size


def test_each_is_one_op():
    modes = [f'nearest_mode = "{x}"' for x in ("floor", "ceil", "round_prefer_floor")]
    nodes = [
        f'Resize<{mode}, {PLACES} = "{place}">(x, , scales)'
        for mode in ('mode = "linear"', *modes)
        for place in ("half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric")
    ]
    for scales in ([1, 1, 2, 1.5], [1, 1, 0.5, 1]):
        model = side_by_side(nodes, "float[2, 3, 6, 10] x", scales=np.float32(scales))
        counts = op_counts(tosa_py.from_onnx(model))
        assert counts["tosa.resize"] and not counts["tosa.gather"]


@pytest.mark.parametrize(
    ("mode", "element", "resizes", "most"),
    [("linear", "float", 1, 1e3), ("nearest", "int32", 0, 1e5), ("cubic", "float", 0, 1e6)],
)
def test_a_large_image(mode, element, resizes, most, tmp_path):
    body, scales = f'y = Resize<mode = "{mode}">(x, , scales)', np.float32([1, 1, 2, 2])
    model = model_of(body, f"{element}[1, 19, 2000, 3000] x", f"{element}[] y", scales=scales)
    module = tosa_py.from_onnx(model, check=False)
    assert op_counts(module)["tosa.resize"] == resizes
    assert size_of(module, tmp_path) < most


def test_filters_and_crops():
    crop = f'{PLACES} = "tf_crop_and_resize", extrapolation_value = 7.0'
    nodes = [
        'Resize<mode = "cubic">(x, , , sizes)',
        'Resize<mode = "cubic", cubic_coeff_a = -0.5, exclude_outside = 1>(x, , , sizes)',
        *(f'Resize<mode = "{x}", antialias = 1>(x, , , sizes)' for x in ("linear", "cubic")),
        *(f'Resize<mode = "{x}", {crop}>(x, region, , sizes)' for x in ("linear", "nearest")),
        'Resize<mode = "linear", axes = [2, 3], keep_aspect_ratio_policy = "not_larger">(x,,,two)',
    ]
    region = np.float32([0, 0, 0.21, -0.3, 1, 1, 1.2, 0.8])
    weights = {"sizes": [1, 2, 4, 17], "two": [4, 17], "region": region}
    assert_matches(side_by_side(nodes, "float[1, 2, 9, 10] x", **weights), normal(1, 2, 9, 10))


class Upsample(torch.nn.Module):
    def __init__(self, *options):
        super().__init__()
        self.options = options

    def forward(self, x):
        table = torch.arange(12.0).reshape(1, 1, 3, 4)
        return [functional.interpolate(y, **each) for each in self.options for y in (x, table)]


def test_pytorch_s_upsampling(tmp_path):
    model = Upsample(
        {"scale_factor": 1.5, "mode": "nearest"},
        {"scale_factor": 3, "mode": "nearest-exact"},
        {"scale_factor": 1.15, "mode": "bilinear"},
        {"size": (301, 77), "mode": "bilinear", "align_corners": True},
    )
    module = tosa_py.from_torch(model, torch.randn(1, 2, 100, 400))
    assert (op_counts(module)["tosa.resize"], op_counts(module)["tosa.gather"]) == (4, 0)
    assert size_of(module, tmp_path) < 200_000
