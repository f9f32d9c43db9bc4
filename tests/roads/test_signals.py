"""Whatever a controller asks for, the lights stay safe.

The checks read a record of each head's light in each second, and know only the junction's geometry and the
program's cycle. They do not use the signal groups or their times.
"""

import math
import shutil
from itertools import groupby, pairwise, product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import clearway
from clearway.core.batch import Batch
from clearway.roads.network.lights import LETTERS
from clearway.street import MaxPressure
from clearway.street.model import model_of

STREET = clearway.TASKS["street"]
CASES = Path(__file__).parents[1] / "data/sumo-cases"
EXAMPLES = Path(__file__).parents[2] / "examples"
COUNTS = {"counts": EXAMPLES / "main-and-first.csv"}


def case(name):
    return {"sumo": CASES / f"{name}.sumocfg"}


# Each source's settings, and the least green and yellow that it states.
SOURCES = {
    "grid": ({"grid": "1x2", "pedestrians": 60}, 7, 3.8),
    "overridden": ({"grid": "1x1", "min_green": 9.5, "yellow": 4.4, "all_red": 3}, 9.5, 4.4),
    "counts": (COUNTS | {"left_turns": "protected-permissive", "pedestrians": 40}, 7, 3.8),
    "protected": (COUNTS | {"left_turns": "protected", "speed": 80}, 7, 5.2),
    "project": ({"project": EXAMPLES / "corridor/elm.toml"}, 5, 3.2),
    "nema": (case("nema"), 5, 3),
    "leading-green": (case("leading-green"), 5, 3),
    "right-on-red": (case("right-on-red"), 5, 3),
    "staged-yellow": (case("staged-yellow"), 5, 3),
    "split-green": (case("split-green"), 25, 3),
    "fractional-times": (case("fractional-times"), 5, 3),
    "placeholder-yellow": (case("placeholder-yellow"), 5, 3),
    "push-button": (case("push-button"), 5, 3),
}


def play(settings, agent, size=3):
    """Yields the batch after each step. Random agents also ask for what is masked, each at its own pace."""
    config = STREET.configure(settings | {"control": "agent" if agent in ("random", "pressure") else agent})
    batch, rng = Batch(STREET, config, size), np.random.default_rng(0)
    frame, actions = batch.reset(seeds=np.arange(size)), batch.actions
    pace = np.geomspace(0.8, 0.01, size)[:, None]
    pressure = MaxPressure(config)
    while batch.running.any():
        if agent == "pressure":
            actions = pressure.predict(frame.observation)[0]
        else:
            asked = rng.integers(batch.layout.n_actions, size=actions.shape)
            actions = np.where(rng.random(actions.shape) < pace, asked, actions)
        frame = batch.step(actions)
        yield batch
    batch.close()


def records(settings, agent, seconds=900, size=3):
    """For each episode and signal: its design, and each head's letter in each second."""
    steps = play(settings | {"decision_interval": 1, "max_steps": seconds}, agent, size)
    shown = [((batch := each).state.light.copy()) for each in steps]
    letters, model = np.array(list(LETTERS))[np.array(shown)], model_of(batch.config)
    firsts = model.tables.signals.signals["first_group"]
    for episode, (design, first) in product(range(size), zip(model.designs, firsts, strict=True)):
        heads = range(len(design.signal.heads))
        yield design, ["".join(letters[:, episode, first + design.group_of[k]]) for k in heads]


def runs(record, letters):
    """The (start, end) of each stretch of these letters."""
    found, start = [], 0
    for matches, run in groupby(record, lambda letter: letter in letters):
        end = start + len(list(run))
        found += [(start, end)] * matches
        start = end
    return found


def whole(record, letters):
    """The lengths of the stretches that start and end within the record."""
    return [end - start for start, end in runs(record, letters) if start > 0 and end < len(record)]


def are_foes(one, other):
    users = [*one.movements, *one.crossings]
    return any(foe in user.conflicts for user in users for foe in other.movements)


def least_gap(ending, starting):
    """The shortest time from the end of a green of one head to the start of a green of another."""
    ends = np.array([end for _, end in runs(ending, "gG")])
    starts = [start for start, _ in runs(starting, "gG") if start > 0 and ending[start] not in "gG"]
    return min((start - ends[ends <= start].max() for start in starts if (ends <= start).any()), default=1e9)


def time_to_clear(head, all_red):
    """By the kinematic method, or at 3.5 ft/s on foot."""
    if not head.movements:
        return max(each.length / 1.07 for each in head.crossings)
    yellow = max(1 + (max(each.source.speed for each in head.movements) + 3.13) / 6.1, 3)  # 7 mph over
    return (
        yellow + (all_red or max((each.length + 6.1) / max(each.speed, 4) for each in head.movements)) - 0.1
    )


def clearance_in_a_ring(design, one, other):
    """What the source gives between two phases that follow each other in a ring, as its controller would."""
    rings = design.pretimed_rings.rings if design.pretimed_rings else ()
    in_turn = (pair for ring in rings for pair in pairwise(ring))
    return min(
        (a.clearance for a, b in in_turn if a.lights[one] + b.lights[other] in ("GG", "Gg")), default=1e9
    )


def faults(design, record, least_green, least_yellow, all_red=None, as_shown=math.ceil, by_pairs=False):
    """`as_shown` turns a time into the whole seconds that it must last. The safety layer rounds up."""
    heads, steps = design.signal.heads[: len(record)], design.program().steps * 2
    tenths = [
        "".join(step.lights[k] * round(step.duration * 10) for step in steps) for k in range(len(heads))
    ]
    for k, (head, lights) in enumerate(zip(heads, record, strict=True)):
        if head.movements:
            if any(green + after in lights for green, after in product("gG", "rs")):
                yield f"head {k} has a green with no yellow"
            if min(whole(lights, "y"), default=99) < as_shown(least_yellow):
                yield f"head {k} has a yellow of {min(whole(lights, 'y'))} s"
        least = least_green if head.movements else min(7, min(whole(tenths[k], "gG"), default=70) / 10)
        if min(whole(lights, "gG"), default=99) < least:
            yield f"head {k} has a green of {min(whole(lights, 'gG'))} s"
    for one, other in product(range(len(heads)), repeat=2):
        if one == other or not (are_foes(heads[one], heads[other]) or are_foes(heads[other], heads[one])):
            continue
        shown = set(map("".join, zip(record[one], record[other], strict=True)))
        one_yields = any({step.lights[one], step.lights[other]} <= set("gG") for step in steps)
        if shown & ({"GG"} if one_yields else {"GG", "Gg", "gg"}):
            yield f"heads {one} and {other} are green together"
        needed = min(time_to_clear(heads[one], all_red), least_gap(tenths[one], tenths[other]) / 10)
        if by_pairs:
            needed = min(needed, clearance_in_a_ring(design, one, other))
        if (gap := least_gap(record[one], record[other])) < as_shown(needed):
            yield f"head {other} turns green {gap} s after head {one}, which needs {needed:.1f} s"


@pytest.mark.parametrize("agent", ["random", "pressure", "actuated", "fixed-time", "webster"])
@pytest.mark.parametrize("source", SOURCES)
def test_the_lights_are_safe(source, agent):
    settings, *least = SOURCES[source]
    for design, record in records(settings, agent, size=4 if agent == "random" else 1):
        # A plan of rings runs as it is written: each light changes in the second that holds its time.
        is_written = agent in ("fixed-time", "webster") and design.pretimed_rings
        as_shown = math.floor if is_written else math.ceil
        assert (
            list(faults(design, record, *least, settings.get("all_red"), as_shown, agent == "actuated")) == []
        )
        assert any(whole(lights, "y") for lights in record)


RINGS = ["counts", "protected", "project", "nema"]


@pytest.mark.parametrize("agent", ["random", "pressure"])
@pytest.mark.parametrize("source", RINGS)
def test_the_lights_are_safe_whichever_pair_of_phases_is_asked_for(source, agent):
    settings, *least = SOURCES[source]
    for design, record in records(settings | {"phase_pairs": True}, agent, size=4):
        assert list(faults(design, record, *least, by_pairs=True)) == []
        assert any(whole(lights, "y") for lights in record)


def yellow_traps(design, record):
    """Left turns that yield, and see a yellow while the oncoming traffic keeps its green past it."""
    heads = design.signal.heads
    for left, through in product(range(len(heads)), repeat=2):
        turns = [each for each in heads[left].movements if each.turn == "left"]
        oncoming = (
            foe for turn in turns for foe in turn.conflicts if foe.target.link is not turn.target.link
        )
        if any(foe.turn == "through" and foe in heads[through].movements for foe in oncoming):
            for start, end in runs(record[left], "y"):
                goes_on = end < len(record[left]) and set(record[through][start - 1 : end + 1]) <= set("gG")
                if start and record[left][start - 1] == "g" and goes_on:
                    yield left, start


@pytest.mark.parametrize(("agent", "pairs"), [("random", False), ("random", True), ("actuated", True)])
@pytest.mark.parametrize("source", ["counts", "project", "nema", "leading-green"])
def test_no_choice_traps_a_left_turn(source, agent, pairs):
    for design, record in records(SOURCES[source][0] | {"phase_pairs": pairs}, agent, size=4):
        assert list(yellow_traps(design, record)) == []


def test_the_check_finds_a_yellow_trap():
    ((design, record),) = records(SOURCES["counts"][0], "fixed-time", 300, size=1)
    turns = [head.movements[0].turn if head.movements else None for head in design.signal.heads]
    never_stopped = [
        "G" * 300 if turn == "through" else lights for turn, lights in zip(turns, record, strict=True)
    ]
    assert not list(yellow_traps(design, record))
    assert list(yellow_traps(design, never_stopped))


@pytest.mark.parametrize("source", ["counts", "nema", "leading-green"])
@pytest.mark.slow
def test_the_lights_are_safe_in_sumos_own_record(source, tmp_path):
    settings, *least = SOURCES[source]
    settings = settings | {"engine": "sumo", "sumo_output": tmp_path, "max_steps": 80}
    *_, batch = play(settings, "random", size=1)
    states = [each.get("state") for each in ElementTree.parse(tmp_path / "0/signals.xml").iter("tlsState")]
    record = ["".join(letters) for letters in zip(*states, strict=True)]
    assert len(states) == 400
    assert max(len(whole(lights, "y")) for lights in record) >= 5
    assert list(faults(model_of(batch.config).designs[0], record, *least)) == []


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda lights: lights.replace("y", "r"), "no yellow"),
        (lambda lights: lights.replace("yr", "rr"), "a yellow of 2 s"),
        (lambda lights: lights.replace("rG", "GG"), "turns green 4 s after"),
        (lambda lights: lights.replace("r", "G"), "green together"),
        (lambda lights: lights.replace("G" * 40, "G" * 4 + "yyy" + "r" * 33), "a green of 4 s"),
    ],
)
def test_the_checks_find_each_fault(damage, fault):
    ((design, record),) = records(case("right-on-red"), "fixed-time", 300, size=1)
    record[1] = damage(record[1])
    assert any(fault in each for each in faults(design, record, 5, 3))


def test_those_who_wait_inside_get_time_to_leave_when_their_protected_left_is_skipped():
    spare = []
    for design, record in records(SOURCES["counts"][0], "random"):
        heads = design.signal.heads
        for left, cross in product(range(len(heads)), repeat=2):
            path = next((each for each in heads[left].movements if each.waits_at), None)
            together = any(each.lights[left] in "gG" and each.lights[cross] in "gG" for each in design.stages)
            if path and path.turn == "left" and are_foes(heads[left], heads[cross]) and not together:
                from_a_stand = math.sqrt(path.length + 6.1)  # at 2 m/s²
                spare.append(least_gap(record[left].replace("G", "r"), record[cross]) - 3.8 - from_a_stand)
    assert -0.1 < min(spare) < 1


def with_program(folder, steps):
    """Settings for the crossroads of the cases, under a program of (seconds, lights)."""
    phases = "".join(f'<phase duration="{time}" state="{lights}"/>' for time, lights in steps)
    program = f'<tlLogic id="C" type="static" programID="own">{phases}</tlLogic>'
    (folder / "own.xml").write_text(f"<additional>{program}</additional>")
    for name in ("net2.net.xml", "nema.rou.xml"):
        shutil.copy(CASES / name, folder)
    files = '<n value="net2.net.xml"/><r value="nema.rou.xml"/><a value="own.xml"/>'
    (folder / "own.sumocfg").write_text(f'<configuration>{files}<end value="600"/></configuration>')
    return {"sumo": folder / "own.sumocfg"}


def test_a_sliver_of_green_is_no_stage_and_a_long_red_with_tenths_is_kept(tmp_path):
    steps = [
        (10, "rrrGrrrrrrrGrrrr"),
        (3, "rrrGrrrrrrryrrrr"),
        (0.1, "GGGGrrrrrrrrrrrr"),
        (3, "GGGyrrrrrrrrrrrr"),
        (20, "GGGrrrrrGGGrrrrr"),
        (3, "yyyrrrrryyyrrrrr"),
        (2.8, "r" * 16),
        (20.3, "rrrrGGGgrrrrGGGg"),
        (3, "rrrryyyyrrrryyyy"),
        (2.8, "r" * 16),
    ]
    for agent in "random", "fixed-time":
        for design, record in records(with_program(tmp_path, steps), agent):
            assert len(design.stages) == 3
            assert list(faults(design, record, 5, 3)) == []
    assert least_gap(record[1], record[5]) == 6


@pytest.mark.parametrize(
    ("agent", "pairs"), [("random", False), ("random", True), ("pressure", False), ("actuated", True)]
)
@pytest.mark.parametrize(
    ("source", "limit", "interval"),
    [("grid", 90, 5), ("counts", 120, 5), ("project", 120, 5), ("leading-green", 50, 1), ("nema", 60, 10)],
)
def test_nobody_waits_past_the_longest_wait(source, limit, interval, agent, pairs):
    """A lane waits while a vehicle stands in it with no green, and a crossing while its kerb has anyone."""
    settings = SOURCES[source][0] | {
        "longest_wait": limit,
        "decision_interval": interval,
        "phase_pairs": pairs,
    }
    waited = longest = 0
    for batch in play(settings | {"max_steps": 1500 // interval}, agent, size=4):
        if not longest:
            model = model_of(batch.config)
            opens = np.zeros((batch.state.light.shape[1], batch.state.stopped.shape[1]), bool)
            for j, junction in enumerate(model.junctions):
                for zone, movements in enumerate(junction.lanes.values(), j * model.blocks.lanes):
                    opens[[model.signals.group_of[each] for each in movements], zone] = True
        held = (batch.state.stopped > 0) & ~((batch.state.light >= LETTERS.index("g")) @ opens)
        waited = (waited + interval) * np.hstack([held, batch.state.on_kerb > 0])
        longest = max(longest, waited.max())
    assert 10 < longest <= limit


@pytest.mark.parametrize(("settings", "cycle"), [({"grid": "1x1"}, 90), (COUNTS | {"cycle": 77}, 77)])
def test_a_cycle_lasts_what_was_asked(settings, cycle):
    ((_, record),) = records(settings, "fixed-time", 20 * cycle, size=1)
    starts = [start for start, _ in runs(record[0], "gG")][1:]
    assert starts[-1] - starts[0] == pytest.approx(cycle * (len(starts) - 1), abs=1)
    assert len(starts) >= 18


@pytest.mark.parametrize("control", ["fixed-time", "webster"])
def test_a_plan_of_rings_has_an_unbelievable_yellow_mended(control, tmp_path, caplog):
    text = (CASES.parent / "study-cases/short-yellow.toml").read_text().replace("yellow=1", "yellow=14")
    (tmp_path / "own.toml").write_text(text)
    (program,) = model_of(
        STREET.configure({"project": tmp_path / "own.toml", "control": control})
    ).signals.programs
    assert {phase.yellow for phase in program.phases} == {6.1}
    assert "a yellow of 14 s is replaced by 6.1 s" in caplog.text


def test_the_longest_wait_does_not_cap_websters_cycle():
    def cycle(**settings):
        config = STREET.configure({"grid": "1x1", "demand": 700, "control": "webster", **settings})
        return model_of(config).signals.programs[0].cycle

    assert cycle(longest_wait=30) == cycle() > 60 >= cycle(max_cycle=60)


@pytest.mark.parametrize(("speed", "yellow"), [(30, 3), (50, 3.8), (80, 5.2), (120, 7)])
def test_the_yellow_follows_the_speed(speed, yellow):
    ((_, record),) = records({"grid": "1x1", "speed": speed}, "random", 300, size=1)
    assert {time for lights in record for time in whole(lights, "y")} == {math.ceil(yellow)}


@pytest.mark.parametrize("agent", ["fixed-time", "webster"])
def test_a_plan_with_every_green_at_its_minimum_skips_none(agent):
    ((_, record),) = records({"grid": "1x1", "demand": 5, "cycle": 10}, agent, size=1)
    for lights in record:
        assert np.ptp(np.diff([start for start, _ in runs(lights, "gG")][1:])) <= 1


def test_a_longest_wait_that_cannot_be_kept_gets_a_notice(caplog):
    model_of(STREET.configure({"grid": "1x1", "pedestrians": 31, "longest_wait": 70}))
    assert "more than the longest wait of 70 s" in caplog.text


@pytest.mark.parametrize("agent", ["actuated", "max-pressure"])
def test_a_crossing_that_shares_its_light_with_drivers_calls_for_it(agent, tmp_path):
    """Its light is that of the eastbound lane, which has no traffic to call for it."""
    net = (CASES / "net7.net.xml").read_text().replace('tl="mid" linkIndex="2"', 'tl="mid" linkIndex="1"')
    for old, new in {"GGr": "Gr", "yyr": "yr", "rrG": "rG", "rrr": "ry"}.items():
        net = net.replace(f'state="{old}"', f'state="{new}"')
    (tmp_path / "net7.net.xml").write_text(net)
    routes = (CASES / "push-button.rou.xml").read_text().splitlines()
    (tmp_path / "push-button.rou.xml").write_text("\n".join(line for line in routes if "east" not in line))
    board = clearway.score("street", agent, 1, sumo=shutil.copy(CASES / "push-button.sumocfg", tmp_path))
    assert 0 < board[agent]["pedestrian_delay"] <= 120
