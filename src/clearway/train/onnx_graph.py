"""A policy as an ONNX model: the plain observation in, and the greedy action out."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from onnxscript.optimizer import fold_constants, remove_unused_nodes
from torch import Tensor, nn

from clearway.core.layout import Layout
from clearway.core.policy import Policy
from clearway.train.devices import one_thread

_OPSET = 20
_TRACED_EPISODES = 2  # the tracer takes an axis of 1 to be fixed


class _GreedyActor(nn.Module):
    def __init__(self, policy: Policy, layout: Layout) -> None:
        super().__init__()
        self.policy, self._layout = policy, layout

    def forward(self, observation: Tensor, memory: Tensor | None = None) -> tuple[Tensor, ...]:
        layout, rows = self._layout, observation.flatten(0, -2)
        if layout.mask_columns:
            mask = rows[:, layout.mask_columns] > 0
        else:
            mask = torch.ones(rows.shape[0], layout.n_actions, dtype=torch.bool)
        if memory is not None:
            observation, memory = self.policy.recall(observation, memory)
        log_probabilities, _ = self.policy(self.policy.tensor_features(observation), mask)
        action = self.policy.greedy(log_probabilities).reshape(-1, *layout.action_shape)
        return (action,) if memory is None else (action, memory)


def onnx_model(policy: Policy, layout: Layout, metadata: Mapping[str, str]) -> bytes:
    """It takes `observation` and gives `action`, with `memory` and `next_memory` if the policy has one."""
    inputs = {"observation": torch.zeros(_TRACED_EPISODES, *layout.observation_space.shape)}
    outputs = ["action"]
    if policy.memory_size:
        inputs["memory"] = torch.zeros(_TRACED_EPISODES, policy.memory_size)
        outputs.append("next_memory")
    episodes = torch.export.Dim("episodes")
    with _quiet(), one_thread():
        program = torch.onnx.export(
            _GreedyActor(policy, layout).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=[{0: episodes}] * len(inputs),
            opset_version=_OPSET,
            optimize=False,  # its rewriting gives wrong flight features
            verbose=False,
        )
    assert program is not None
    fold_constants(program.model)  # ONNX Runtime would warn of those that it cannot fold
    remove_unused_nodes(program.model)  # such as the critic
    program.model.graph.metadata_props.clear()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # the tracer's notes, which have the paths of this computer
    program.model.metadata_props.update(metadata)
    content: bytes = program.model_proto.SerializeToString()
    return content


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own workings, such as the packages that it has not found."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
