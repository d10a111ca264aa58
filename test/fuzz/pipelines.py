"""Seeded pipelines: every pass with its options, alone or in a random order."""

import random
import re
from pathlib import Path

#: Stand for files of the run's own, and for a target that pads channels.
WEIGHTS, SAMPLES, PADDING_TARGET = "WEIGHTS", "SAMPLES", "PADDING-TARGET"
_TARGETS = ("tosa-1.0", "ethos-u55", "ethos-u85", "ethos-u55", PADDING_TARGET, "x86-vnni")
_SWITCH = ("false", "false", "true")

# Pass -> option -> values.
OPTIONS = {
    "tosa-fix-shapes": {"shapes": (None,), "function": (None,)},
    "tosa-reduce-transposes": {},
    "tosa-minimize-transposes": {
        "permute-signature": _SWITCH,
        "swap-matmul": ("true", "true", "false"),
        "max-constant-growth": (None, None, 0, 100),
        "target": (None, None, None, "ethos-u55"),
    },
    "tosa-legalize": {
        "target": _TARGETS,
        "only": (*[None] * 9, "narrow-f64", "narrow-i64,arith-constant"),
        "skip": (*[None] * 9, "narrow-i64", "simplify-cast"),
        "warn": (None, "false"),
        "fast-math": (None,),
        "strict": ("false",),
    },
    "tosa-simplify": {
        "fast-math": ("true", "false"),
        "max-constant-growth": (*[None] * 5, 0),
        "target": (None, None, None, "ethos-u55"),
        "only": (None,),
        "skip": (None,),
    },
    "tosa-fold-batch-norm": {},
    "tosa-strip-qdq": {
        "policy": ("npu", "16bit", "all"),
        "keep-saturation": (*[None] * 6, "false"),
        "strict": (None,),
    },
    "tosa-adaptive-qdq": {
        "target": ("ethos-u85", "ethos-u85", "generic"),
        "strict": (None,),
        "own-stripping": (*[None] * 6, "false"),
        "policy": ("npu", "16bit", "all"),
        "keep-saturation": (*[None] * 6, "false"),
    },
    "tosa-qdq-to-integer": {
        "integer-io": _SWITCH,
        "strict": (*[None] * 9, "true"),
        "warn": (None,),
    },
    "tosa-weights-as-inputs": {
        "file": (WEIGHTS,),
        "min-bytes": (0, 16, 64),
        "iree-parameters": (None,),
        "iree-scope": (None,),
    },
    "tosa-inline-weights": {"file": (WEIGHTS,)},
    "tosa-prepare": {
        "target": _TARGETS,
        "fast-math": (None, None, "true"),
        "integer-io": _SWITCH,
        "permute-signature": _SWITCH,
        "strict": (*["false"] * 19, "true"),
        "partition": (None,),
        "calibration": (*[None] * 5, SAMPLES),
        "activation-bits": (None,),
        "wide-ops": (None,),
        "ranges": (None,),
        **dict.fromkeys(("min-snr", "weight-bits", "state", "measure", "min-measure"), (None,)),
    },
    "tosa-quantize": {
        "calibration": (SAMPLES,),
        "activation-bits": (8, 8, 16),
        "wide-ops": (None,),
        "ranges": ("least-error", "min-max"),
        "min-snr": (None, 0, 30),
        "weight-bits": (None, None, 5),
        **dict.fromkeys(("state", "measure", "min-measure"), (None,)),
        "function": (None,),
        "target": (None, "ethos-u85"),
    },
    "tosa-tune": {"target": ("ethos-u85", "ethos-u85", "ethos-u55")},
    "tosa-partition": {"target": _TARGETS},
    "tosa-sink-constants": {"target": (None, "ethos-u55")},
    "tosa-x86-kernels": {"target": ("x86-avx2", "x86-avx512-vnni"), "intrinsics": _SWITCH},
    "tosa-report-unsupported": {
        "target": _TARGETS,
        "strict": (*[None] * 19, "true"),
        "only-unquantized": (None,),
        "zero-points": (None,),
    },
}
# The passes that a module gives work to: a sign of it in the text, and each with any target.
_OCCASIONS = {
    "tosa.transpose": ("tosa-reduce-transposes", "tosa-minimize-transposes", "tosa-prepare"),
    "fuzz.slack": (*["tosa-qdq-to-integer"] * 5, "tosa-strip-qdq", "tosa-prepare ethos-u55"),
    "tosa.cast": ("tosa-strip-qdq", "tosa-qdq-to-integer"),
    "conv": (*["tosa-fold-batch-norm"] * 3, *[f"tosa-legalize {PADDING_TARGET}"] * 2),
    "tosa.matmul": (*["tosa-legalize ethos-u55"] * 2, f"tosa-legalize {PADDING_TARGET}"),
    "tosa.reduce_max": ("tosa-legalize ethos-u55",),
    "tosa.rescale": ("tosa-tune",) * 2,
    "tosa.yield": ("tosa-prepare",),
    "64>": ("tosa-legalize tosa-1.0",) * 4,
    "tosa.const": ("tosa-weights-as-inputs", "tosa-simplify"),
}


def spelled(request, pick):
    name, _, target = request.partition(" ")
    values = {option: pick.choice(choices) for option, choices in OPTIONS[name].items()}
    if target:
        values["target"] = target
    if values.get("target") == "x86-vnni":  # it has none of the rules that these name
        values |= {"only": None, "skip": None}
    options = " ".join(f"{option}={value}" for option, value in values.items() if value is not None)
    return f"{name}{{{options}}}" if options else name


def random_pipeline(seed, text, passes=None):
    """Of any passes, or only of `passes`."""
    passes = passes or [*OPTIONS]
    pick = random.Random(f"pipeline {seed}")
    likely = [name for sign, names in _OCCASIONS.items() if sign in text for name in names]
    likely = [name for name in likely if name.partition(" ")[0] in passes]
    count = pick.choice((1, 1, 2, 2, 3, 4))
    names = [
        pick.choice(likely if likely and pick.random() < 0.7 else passes) for _ in range(count)
    ]
    if (aim := re.search(r'fuzz.hazard = "\w+ for ([\w-]+)"', text)) and pick.random() < 0.8:
        names[0] = aim[1]
    if (
        "tosa-inline-weights" in passes
        and "tosa-weights-as-inputs" in names
        and pick.random() < 0.5
    ):
        names.append("tosa-inline-weights")
    return tuple(spelled(name, pick) for name in names)


def with_files(step, weights):
    target = Path(__file__).with_name("Inputs") / "padding.toml"
    step = step.replace(SAMPLES, f'"{weights}.npz"')
    return step.replace(WEIGHTS, f'"{weights}"').replace(PADDING_TARGET, f'"{target}"')
