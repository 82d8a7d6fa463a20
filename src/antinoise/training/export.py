"""From a torch network to the bytes of a selector file."""

import logging
import warnings
from typing import Any

import torch

from antinoise.acoustics.arrays import Array
from antinoise.selection.stamp import Stamp


def to_onnx(network: torch.nn.Module, example: Array, stamp: Stamp) -> bytes:
    """`example` is the features of one frame, (1, references, time or bins)."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter warns of its own internals
        program = torch.onnx.export(
            network.cpu().eval(),
            (torch.tensor(example),),
            input_names=["features"],
            output_names=["logits"],
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter notes each node's stack trace, with the paths of the machine that trained it.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output]
    for part in (*parts, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    model.metadata_props.add(key="antinoise", value=stamp.to_json())
    return model.SerializeToString()
