"""Hooks that reach no agent are refused, and the rows that they do reach are marked."""

import pytest

import clearway
from clearway import InputError
from clearway.street import MaxPressure
from clearway.train.options import SHIPPED

SETTINGS = {"grid": "1x1", "max_steps": 60, "seeds": 2}
BLIND = """
def observe(state, observation):
    seen = observation.copy()
    seen[..., : state.network.parts["occupancy"].stop] = 0
    return seen
"""


@pytest.fixture
def blind(tmp_path):
    (tmp_path / "blind.py").write_text(BLIND)
    return tmp_path / "blind.py"


def own_rule():
    return MaxPressure(clearway.TASKS["street"].configure({"grid": "1x1"}))


@pytest.mark.parametrize("agent", ["ppo", "actuated", "max-pressure", SHIPPED / "street"], ids=str)
@pytest.mark.parametrize("command", ["score", "compare", "calibrate", "render", "dataset"])
def test_hooks_that_reach_nobody_are_refused(cli, blind, tmp_path, command, agent):
    named = "--method" if command == "compare" else "--agent"
    out = ["--out", tmp_path / "out.gif"] if command in ("render", "dataset") else []
    result = cli(f"{command} street --grid 1x1 --max-steps 5", named, agent, "--hooks", blind, *out)
    assert (result.status, "reach none of these agents" in result.err) == (2, True), result.err


def test_a_mixed_board_marks_the_rows_that_hooks_reach(blind):
    board = clearway.score("street", {"own": own_rule(), "rule": "max-pressure"}, hooks=blind, **SETTINGS)
    assert board["own"]["delay"] > 2 * board["rule"]["delay"]
    assert (board["own"].get("hooked"), board["rule"].get("hooked")) == (True, None)
    assert repr(board).count("with hooks") == 1


def test_a_comparison_marks_them_in_each_table(blind):
    methods = {"own": own_rule(), "rule": "max-pressure"}
    paper = clearway.compare("street", methods, hooks=blind, **SETTINGS)
    for table in paper.to_markdown(), paper.to_latex(), repr(paper):
        assert (table.count("own (with hooks)"), table.count("(with hooks)")) == (1, 1)
    with pytest.raises(InputError, match="reach none"):
        clearway.compare("street", methods, hooks={"rule": blind}, **SETTINGS)


def test_an_agent_that_is_taken_out_refuses_hooks_that_it_would_ignore(blind):
    with pytest.raises(InputError, match="reach none"):
        clearway.load_agent("street", "max-pressure", hooks=blind, grid="1x1")


def test_a_reward_hook_still_serves_to_calibrate_built_in_agents(cli, tmp_path):
    (tmp_path / "reward.py").write_text("def reward(state, terms):\n    return sum(terms.values())\n")
    result = cli("calibrate basic_flow --seeds 3 --hooks", tmp_path / "reward.py")
    assert result.status == 0, result.err
