"""The signals' tables, made from their designs and the programs in force."""

from collections.abc import Mapping, Sequence

import numpy as np

from clearway.core.errors import InputError
from clearway.roads.network.actuation import Actuation, Loop
from clearway.roads.network.corridor import reference_time
from clearway.roads.network.junction import Junction
from clearway.roads.network.lights import GREENS, LETTERS
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import Program, RingProgram, StepProgram
from clearway.roads.network.records import NEVER, NONE, Row, append, table
from clearway.roads.network.roads import Crossing, Movement
from clearway.roads.protocols import PROTOCOLS
from clearway.roads.settings import SimulationSettings
from clearway.roads.signals import state
from clearway.roads.signals.choices import MAX_STAGES, Change, Choices
from clearway.roads.signals.design import Design, Group
from clearway.roads.signals.opposed import opposed_lefts
from clearway.roads.signals.state import PlanTables, SignalTables

_PAST_FORCE_OFF = 2  # s, after which the clock can tell that the next force-off is a cycle away


class SignalTableMaker:
    """`tables` and `plan` are for the kernels. `group_of` gives each movement's and crossing's group."""

    def __init__(
        self,
        junctions: Sequence[Junction],
        choices: Sequence[Choices],
        programs: Sequence[Program],
        crossings: Mapping[Crossing, int],
        controls: Sequence[str],
        width: int,
        config: SimulationSettings,
    ) -> None:
        self._junctions, self._crossings = junctions, crossings
        self._designs = [each.design for each in choices]
        self._choices, self._changes = choices, list[Row]()
        self._width, self._config, self.programs = width, config, list(programs)
        self._controls = controls  # the setting `control`, as it applies to each signal
        self._lights: list[int] = []
        self._lists: list[int] = []
        self._placed: dict[object, Row] = {}  # what is already in those two, so that other plans can share it
        self._groups, self._stages, self._rings, self._calls = (list[Row]() for _ in range(4))
        self._steps = self._phases = 0
        self._may_trap: dict[int, set[int]] = {}  # for each signal, the numbers of such phases
        self._holds: dict[tuple[int, int], int] = {}  # by signal and leading phase: their place in `_lights`
        self.group_of: dict[Movement | Crossing, int] = {}
        self.loops: list[Loop] = []
        """Those of the programs that run on loops, in the order of their rows."""
        self._loops_of: list[dict[int, Row]] = []  # for each signal, by step or phase: where its loops are
        self._signals = [self._add_signal(j) for j in range(len(choices))]
        self.plan = self.plan_of(programs)
        self.tables = SignalTables(
            signals=table(state.SIGNAL, self._signals),
            groups=table(state.GROUP, self._groups),
            stages=table(state.STAGE, self._stages),
            changes=table(state.CHANGE, self._changes),
            rings=table(state.RING, self._rings),
            calls=table(state.CALL, self._calls),
            loops=table(state.LOOP, [vars(each) for each in self.loops]),
            lights=np.array(self._lights, np.int8),
            lists=np.array(self._lists, np.int32),
        )

    def plan_of(self, programs: Sequence[Program]) -> PlanTables:
        """Programs that differ from those in force only in their times, or in the order of their phases."""
        timings, steps, phases = list[Row](), list[Row](), list[Row]()
        if len(programs) != len(self.programs):
            raise InputError(f"a plan needs a program for each of the {len(self.programs)} signals")
        for j, program in enumerate(programs):
            if program.outline != self.programs[j].outline:
                name = self._designs[j].signal.id
                raise InputError(f"the plan for {name} may change its times, but not its steps or phases")
            if isinstance(program, RingProgram):
                timings.append(vars(program) | {"cycle": program.kept_cycle or 0})
                phases += self._phase_rows(j, program)
            else:
                if not program.cycle >= 1 or min(step.duration for step in program.steps) < 0:
                    raise InputError("a plan's cycle must last a second or more, and no step less than 0")
                first = len(steps) + program.first
                timings.append({"first_step": first, "offset": program.offset, "cycle": program.cycle})
                steps += self._step_rows(j, program, len(steps))
        return PlanTables(table(state.TIMING, timings), table(state.STEP, steps), table(state.PHASE, phases))

    def _add_signal(self, j: int) -> Row:
        design, program, config = self._designs[j], self.programs[j], self._config
        control = self._controls[j]
        if len(design.stages) > MAX_STAGES:
            raise InputError(
                f"signal {design.signal.id} has {len(design.stages)} stages, and the most is {MAX_STAGES}"
            )
        row: Row = {
            "guarded": control not in ("existing", "plan") and not design.signal.switched_off,
            "first_zone": j * self._width,
            "lanes": len(self._junctions[j].lanes),
            "walk": config.walk,
            "changes_every": config.decision_interval if config.protocol else 1,
            "change_takes": PROTOCOLS[config.protocol].clearance if config.protocol else 0,
            "longest_wait": self._choices[j].longest_wait,
            "by_pairs": self._choices[j].rings is not None,
            "longest_change": design.longest_change,
            "first_step": self._steps,
            "first_phase": self._phases,
            "has_leading_walk": bool(design.leading_phases),
        }
        for phase in design.leading_phases:
            self._holds[j, phase.number] = len(self._lights)
            self._lights += [_hold(design, phase, group) for group in design.groups]
        row |= self._add_groups(j)
        row |= append(self._stages, "stage", self._stage_rows(j))
        row |= append(self._calls, "call", self._call_rows(j))
        actuation, rings = self._actuation(j), []
        row |= self._add_loops(actuation)
        if isinstance(program, RingProgram):
            logic = state.SUMO_RINGS if actuation else state.RINGS
            row |= {"logic": logic, "guarded": False, "barriers": program.barriers}
            rings = self._ring_rows(program, actuation)
            self._phases += len(program.phases)
        else:
            row["logic"] = state.GAPS if actuation else state.STEPS
            self._steps += len(program.steps)
        if self._is_asked(j):
            row |= {"logic": state.REQUESTS if control == "agent" else state.ACTUATED, "guarded": True}
        return (
            row | append(self._rings, "ring", rings) | {"last_step": self._steps, "last_phase": self._phases}
        )

    def _is_asked(self, j: int) -> bool:
        """Whether an agent or `actuated` asks for the signal's stages."""
        return self._controls[j] in ("agent", "actuated") and len(self._choices[j]) > 1

    def _actuation(self, j: int) -> Actuation | None:
        """SUMO's detection and logic run a SUMO scenario's own control, with its own times or a plan's."""
        program = self.programs[j]
        is_own = self._controls[j] in ("existing", "plan")
        responds = isinstance(program, RingProgram) or program.actuated
        return self._designs[j].signal.actuation if is_own and responds else None

    def reads_zones(self, j: int) -> bool:
        """Whether a signal's program needs our own detectors to be read in each second."""
        return self.programs[j].uses_detectors and not (self._actuation(j) or self._is_asked(j))

    def _add_loops(self, actuation: Actuation | None) -> Row:
        first, used = len(self.loops), actuation.loops_of if actuation else {}
        self._loops_of.append(
            {user: append(self._lists, "loop", (first + k for k in loops)) for user, loops in used.items()}
        )
        return vars(actuation) | append(self.loops, "loop", actuation.loops) if actuation else {}

    def _ring_rows(self, program: RingProgram, actuation: Actuation | None) -> list[Row]:
        row_of = {phase.number: row for row, phase in enumerate(program.phases, self._phases)}
        rows = []
        for r, ring in enumerate(program.rings):
            first = row_of[ring[0].number] if ring else 0
            rows.append({"first_phase": first, "last_phase": first + len(ring)})
            if actuation:
                sides = {phase.barrier for phase in ring}
                turns = [each for each in program.phases if each in ring or each.barrier not in sides]
                turns.sort(key=lambda each: each.barrier)
                rows[r] |= append(self._lists, "turn", (row_of[each.number] for each in turns))
                rows[r]["opening_phase"] = row_of[actuation.first_phases[r]]
        return rows

    def _add_groups(self, j: int) -> Row:
        design, first, rows, for_pedestrians = self._designs[j], len(self._groups), [], []
        for k, group in enumerate(design.groups, first):
            crossing = (
                self._crossings[group.crossings[0]] if group.crossings and not group.movements else NONE
            )
            conflicts = append(self._lists, "conflict", (first + other for other in group.conflicts))
            rows.append(vars(group) | conflicts | {"crossing": crossing})
            if crossing != NONE:
                for_pedestrians.append(k)
                for phase in (p for p in design.leading_phases if p.lights[group.heads[0]] in GREENS):
                    rows[-1] |= {"leading_walk": phase.leading_walk, "holds": self._holds[j, phase.number]}
            users: list[Movement | Crossing] = [*group.movements, *group.crossings]
            for user in users:
                self.group_of.setdefault(user, k)
        return append(self._groups, "group", rows) | append(self._lists, "crossing_group", for_pedestrians)

    def _stage_rows(self, j: int) -> list[Row]:
        """`first_change` and `last_change` hold only while the design's own program is in force."""
        choices, step = self._choices[j], self._steps
        rows = [
            vars(each) | row
            for each, row in zip(choices.all, self._lights_rows(j, choices.lights), strict=True)
        ]
        if choices.rings:
            row_of = {phase: row for row, phase in enumerate(choices.rings.phases, self._phases)}
            for row, pair in zip(rows, choices.all, strict=True):
                row |= append(self._lists, "member", (row_of[each] if each else NONE for each in pair.phases))
        else:
            for row, stage in zip(rows, self._designs[j].stages, strict=True):
                step += len(stage.green) + len(stage.change)
                row |= {"first_change": step - len(stage.change), "last_change": step}
        if self._is_asked(j):
            for row, changes in zip(rows, choices.changes, strict=True):
                row["changes"] = len(self._changes)
                self._changes += [self._change_row(j, each) for each in changes]
        return rows

    def _change_row(self, j: int, change: Change) -> Row:
        if not change.restarted:
            return {"is_own": change.is_own, "restarts": NONE}
        first = len(self._lights)
        self._lights += [k in change.restarted for k in range(len(self._designs[j].groups))]
        return {"is_own": change.is_own, "restarts": first}

    def _call_rows(self, j: int) -> list[Row]:
        """One for each set of stages that serves some of a lane's traffic, and one for each crossing."""
        junction, design = self._junctions[j], self._designs[j]
        states, in_round = self._choices[j].lights, np.array([each.in_round for each in self._choices[j].all])
        service, serves = junction.service(states), junction.serves(states)
        calls: dict[tuple[int, int, int], int] = {}  # (zone, crossing, stages): the best stage
        for lane, movement in np.argwhere(junction.shares):
            serving = service[:, movement] > 0
            best = (serving * in_round * serves[:, lane]).argmax()
            calls[j * self._width + lane, NONE, _bits(serving)] = int(best)
        for group in design.groups:
            if group.crossings:  # even one that shares its light with drivers
                serving = np.array([lights[group.heads[0]] in GREENS for lights in states])
                best = (serving * in_round).argmax()
                calls[NONE, self._crossings[group.crossings[0]], _bits(serving)] = int(best)
        return [
            {"zone": zone, "crossing": crossing, "stages": stages, "stage": best}
            for (zone, crossing, stages), best in calls.items()
            if stages
        ]

    def _lights_rows(self, j: int, states: Sequence[str]) -> list[Row]:
        """For each state, where its lights and its detectors are."""
        distinct = sorted(set(states))
        if (j, *distinct) not in self._placed:
            rows = {}
            for lights, lanes in zip(distinct, self._junctions[j].calling_lanes(distinct), strict=True):
                zones = (j * self._width + lane for lane in lanes)
                rows[lights] = {"lights": len(self._lights)} | append(self._lists, "detector", zones)
                self._lights += [LETTERS.index(lights[group.heads[0]]) for group in self._designs[j].groups]
            self._placed[j, *distinct] = rows
        return [self._placed[j, *distinct][lights] for lights in states]

    def _step_rows(self, j: int, program: StepProgram, first: int) -> list[Row]:
        steps, rows = program.steps, []
        followers = [step.next or ((k + 1) % len(steps),) for k, step in enumerate(steps)]
        stage_of: dict[str, int] = {}
        for number, stage in reversed(list(enumerate(self._designs[j].stages))):
            stage_of |= {step.lights: number for step in stage.green}
        for k, (step, lights) in enumerate(
            zip(steps, self._lights_rows(j, [s.lights for s in steps]), strict=True)
        ):
            choices = tuple(first + each for each in followers[k][: None if program.actuated else 1])
            if ("next", choices) not in self._placed:
                self._placed["next", choices] = append(self._lists, "next", choices)
            reached = k
            for _ in range(min(len(steps), MAX_STAGES)):
                if steps[reached].lights not in stage_of:
                    reached = followers[reached][0]
            timed = {"duration": step.duration, "longest": step.duration}
            if program.actuated and self._actuation(j):
                shortest = step.duration if step.shortest is None else step.shortest
                timed = {"duration": max(shortest, 1), "longest": step.longest or shortest}
                timed |= self._loops_of[j].get(k, {}) | self._goals(j, k, first) | {"is_green": step.is_green}
            place = {"stage": stage_of.get(steps[reached].lights, 0), "in_change": reached != k}
            rows.append(lights | self._placed["next", choices] | timed | place)
        return rows

    def _goals(self, j: int, k: int, first: int) -> Row:
        """They follow from the changes between greens, which no plan alters."""
        if ("goals", j, k) not in self._placed:
            program = self.programs[j]
            assert isinstance(program, StepProgram)
            ways = program.quickest_ways(k) if len(program.steps[k].next) > 1 else {}
            pairs = (first + each for green, way in ways.items() for each in (way, green))
            self._placed["goals", j, k] = append(self._lists, "goal", pairs)
        return self._placed["goals", j, k]

    def _phase_rows(self, j: int, program: RingProgram) -> list[Row]:
        greens, rows = program.greens(), []
        if j not in self._may_trap:  # no plan changes which phases these are
            opposed = () if program.backs_up else opposed_lefts(self._designs[j].signal, program)
            self._may_trap[j] = {each.phase.number for each in opposed}
        states = [phase.lights for phase in program.phases]
        for phase, lights in zip(program.phases, self._lights_rows(j, states), strict=True):
            row = vars(phase) | lights | {"recall": state.RECALLS.index(phase.recall)}
            row |= {"force_off": greens[phase][1], "may_trap": phase.number in self._may_trap[j]}
            row["coordinated"] = phase.coordinated and program.coordinated
            row["window"] = _window(program, phase, greens)
            row["recalls_walk"] = program.recalls_walk(phase)
            row["leading_walk"] = program.head_start(phase, self._designs[j].signal.heads)
            if phase.leading_walk and program.kind == "pretimed":  # or it could overrun in every cycle
                row["walk_runs_on"] = phase.clearance
            row["holds"] = self._holds.get((j, phase.number), 0)
            if actuation := self._actuation(j):
                row |= self._loops_of[j].get(phase.number, {})
                row |= {"latches": phase.number in actuation.latching, "ends_side": program.ends_side(phase)}
                if program.coordinated:
                    starts, ends = greens[phase]  # as we export it, a ring that is early waits in its green
                    reference = reference_time(program, "end" if actuation.is_type_170 else "first green")
                    row |= {"max_green": ends - starts, "window": round(ends - reference, 3) % program.cycle}
            elif program.coordinated and program.fixed_force_offs:
                row["max_green"] = NEVER
            rows.append(row)
        return rows


def _hold(design: Design, phase: Phase, group: Group) -> int:
    """How the leading walk of a phase holds a group."""
    head = group.heads[0]
    if head in phase.over_crossing:
        may_end = all(design.signal.heads[k].ends_for_a_walk for k in group.heads)
        return state.ENDS_FIRST if may_end else state.OVER_THE_CROSSING
    return state.WITH_THE_PHASE if group.movements and phase.lights[head] in GREENS else state.NOT_HELD


def _window(program: RingProgram, phase: Phase, greens: Mapping[Phase, tuple[float, float]]) -> float:
    """How long before its force-off a call for a phase is taken: from when the coordinated phases yield.

    A phase that is due to be green by then, beside one of them, takes calls from the end of their side.
    """
    (starts, ends), cycle = greens[phase], program.cycle
    main = [each for each in greens if each.coordinated]
    if phase.coordinated or not main:
        return ends - starts
    window = round(ends - min(greens[each][1] for each in main), 3) % cycle
    clearing = (
        each for each, (_, end) in greens.items() if round(end + each.clearance - starts, 3) % cycle == 0
    )
    planned = ends - starts + max((each.clearance for each in clearing), default=0)
    if window > planned - 1e-3 or phase.barrier != main[0].barrier:
        return max(window, planned)
    side_ends = max(end for each, (_, end) in greens.items() if each.barrier == phase.barrier)
    return max(cycle - max(side_ends - ends, _PAST_FORCE_OFF), planned)


def _bits(flags: Sequence[bool] | np.ndarray) -> int:
    return sum(1 << place for place, flag in enumerate(flags) if flag)
