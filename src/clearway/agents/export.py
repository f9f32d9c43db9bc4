"""Writing a trained agent as an ONNX file."""

from pathlib import Path

from clearway.agents.exported import metadata_for
from clearway.agents.single import SingleAgent
from clearway.core.errors import InputError
from clearway.core.files import check_writable, write_whole
from clearway.train.agent import PolicyAgent
from clearway.train.onnx_graph import onnx_model


def export(agent: SingleAgent, out: Path) -> None:
    controller = agent.controller
    if not isinstance(controller, PolicyAgent):
        raise InputError("only ppo and the run folders of `clearway train` can be exported")
    if controller.access:
        raise InputError(
            "this run plays through its hooks, and an ONNX file cannot hold their code; "
            "use clearway.load_agent with env="
        )
    check_writable(out)
    metadata = metadata_for(agent.task, agent.settings, controller)
    write_whole(out, onnx_model(controller.policy, agent.task.layout(agent.config), metadata))
