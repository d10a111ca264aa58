"""ExecuTorch's documented flow for an Ethos-U. against_executorch.py runs this in its environment.

    python executorch_flow.py ACCELERATOR FOLDER ...

A folder holds network.pt2 and samples.npz. It gains a .tosa file for each piece on the NPU,
simulated.npz with the quantized PyTorch graph's outputs, and at last result.json.
"""

import json
import operator
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

# These convert the inputs and outputs, which an application does in either flow.
CONVERSIONS = ("quantize_per_tensor", "dequantize_per_tensor", "_to_dim_order_copy")


def op_name(node):
    return getattr(node.target, "__name__", "").removesuffix(".default").split(".")[-1]


def boundary(graph):
    """The input's scale and zero point, and each output's with its place among the NPU's."""
    (argument,) = (node for node in graph.nodes if node.op == "placeholder" and node.users)
    (reader,) = argument.users
    return {
        "input": reader.args[1:3] if op_name(reader) == "quantize_per_tensor" else None,
        "outputs": [(x.args[0].args[1], *x.args[1:3]) for x in graph.output_node().args[0]],
    }


def lower(folder, accelerator):
    network = torch.export.load(folder / "network.pt2").module()
    samples = {name: torch.from_numpy(x) for name, x in np.load(folder / "samples.npz").items()}
    start = sum(os.times()[:4])
    specification = EthosUCompileSpec(accelerator)
    specification.dump_intermediate_artifacts_to(str(folder))
    quantizer = EthosUQuantizer(specification)
    quantizer.set_global(get_symmetric_quantization_config(is_per_channel=True))
    observed = prepare_pt2e(network, quantizer)
    for sample in samples["calibration"]:
        observed(sample)
    quantized = convert_pt2e(observed)
    lowered = to_edge_transform_and_lower(
        torch.export.export(quantized, (samples["calibration"][0],)),
        partitioner=[EthosUPartitioner(specification)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    seconds = sum(os.times()[:4]) - start
    outputs = [torch.utils._pytree.tree_leaves(quantized(x)) for x in samples["unseen"]]
    stacked = (torch.stack(each).detach().numpy() for each in zip(*outputs, strict=True))
    np.savez(folder / "simulated.npz", *stacked)
    graph = lowered.exported_program().graph
    calls = [x for x in graph.nodes if x.op == "call_function" and x.target != operator.getitem]
    on_cpu = Counter(name for name in map(op_name, calls) if name not in CONVERSIONS)
    pieces = on_cpu.pop("executorch_call_delegate", 0)
    is_whole = pieces == 1 and not on_cpu
    return {"seconds": seconds, "on_cpu": on_cpu, "boundary": boundary(graph) if is_whole else None}


if __name__ == "__main__":
    # The first export in a process takes seconds longer, which is not ExecuTorch's doing.
    torch.export.export(torch.nn.Linear(1, 1), (torch.ones(1),)).run_decompositions()
    for each in map(Path, sys.argv[2:]):
        if (each / "result.json").exists():
            continue
        try:
            result = lower(each, sys.argv[1])
        # ExecuTorch raises errors of many classes, and the other networks may do.
        except Exception as error:
            result = {"error": f"{type(error).__name__}: {error}"}
        (each / "result.json").write_text(json.dumps(result))
