"""What a project file may say. Lengths and speeds are in the file's own units, and times in seconds."""

from datetime import date, time
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from clearway.roads.network.corridor import BOUNDS, Reference
from clearway.roads.network.phases import Recall

T = TypeVar("T")
MOST_JUNCTIONS, HIGHEST_PHASE, LONGEST = 1024, 32, 100_000  # the last is a length
MOST_ALTERNATIVES = 16


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> Any:
    """TOML reads 94, 2025-03-18 and 07:30:00 as a number, a date and a time."""
    if isinstance(value, time):
        return value.strftime("%H:%M")
    return str(value) if isinstance(value, int | date) else value


def _capitals(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.upper(): each for key, each in value.items()}
    return value.upper() if isinstance(value, str) else value


def _small(value: Any) -> Any:
    return value.lower().replace("meters", "metres") if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Seconds = Annotated[float, Field(ge=0, le=900)]
Length = Annotated[float, Field(gt=0, le=LONGEST)]
Flow = Annotated[float, Field(ge=300, le=3600)]
Count = Annotated[float, Field(ge=0, le=20_000)]
Number = Annotated[int, Field(ge=1, le=HIGHEST_PHASE)]
Several = Annotated[list[T], BeforeValidator(_as_list), Field(min_length=1)]  # or one, with no brackets
Word = Annotated[T, BeforeValidator(_small)]
Turn = Annotated[Literal["U", "L2", "L", "T", "R", "R2"], BeforeValidator(_capitals)]
Leg = Annotated[Literal["N", "NE", "E", "SE", "S", "SW", "W", "NW"], BeforeValidator(_capitals)]
ByMovement = Annotated[dict[str, T], BeforeValidator(_capitals)]


def _for_all_movements(value: Any) -> Any:
    return value if isinstance(value, dict) else {"ALL": value}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ApproachTable(_Table):
    street: Text = ""
    speed: float = Field(ge=5, le=130)
    lanes: str = ""
    protected: dict[Turn, Several[Number]] = {}
    permitted: dict[Turn, Several[Number]] = {}
    turn_on_red: bool = False
    flashing_yellow: bool = False
    free: Annotated[list[Turn], BeforeValidator(_as_list)] = []
    crossing: Length | None = None
    walk_phase: Number | None = None
    saturation_flow: Flow | None = None
    base_flow: Flow | None = None
    lane_width: Annotated[float, Field(gt=0, le=100)] | None = None
    grade: float = Field(0, ge=-30, le=30)
    parking: Annotated[float, Field(ge=0, le=1000)] | None = None
    bus_stops: float = Field(0, ge=0, le=1000)
    sign: Word[Literal["priority", "give way", "stop"]] = "priority"
    to: dict[Turn, Leg] = {}
    neighbour: Text | None = None
    distance: Length | None = None


class TimingTable(_Table):
    """A list has a value for each of `phases`, and a single value is for them all."""

    control: Word[Literal["pretimed", "coordinated", "actuated"]] = "coordinated"
    on_the_street: bool = True
    locked: bool = False
    neighbour_only: bool = False
    cycle: Seconds | None = None
    offset: float = Field(0, ge=-900, le=900)
    offset_to: Word[Reference] = "first green"
    force_offs: Word[Literal["fixed", "floating"]] = "fixed"
    coordinated: Several[Number] = [2, 6]
    rings: Several[str] = ["1 2 | 3 4", "5 6 | 7 8"]
    phases: Several[Number] = []
    split: Several[Seconds] = []
    min_green: Several[Seconds] = []
    yellow: Several[Annotated[float, Field(ge=1, le=15)]] = []
    red: Several[Seconds] = []
    passage: Several[Seconds] = [3]
    recall: Several[Word[Recall]] = ["none"]
    walk: Several[Seconds] = [0]
    pedestrian_clearance: Several[Seconds] = [0]
    leading_walk: Several[Annotated[float, Field(ge=0, le=60)]] = [0]
    min_split: Several[Seconds] = [0]
    dual_entry: list[Number] = [2, 4, 6, 8]

    @property
    def is_stated(self) -> bool:
        return bool(self.split or self.phases)


class ObservedTable(_Table):
    greens: dict[Number, Seconds] = {}
    queues: ByMovement[Annotated[float, Field(ge=0, le=LONGEST)]] = {}
    travel_times: ByMovement[Annotated[float, Field(gt=0, le=7200)]] = {}


class PeriodTable(TimingTable):
    start: Text | None = None
    counts: str | None = None
    volumes: ByMovement[Several[Count]] = {}
    peak_hour_factor: Annotated[
        ByMovement[Annotated[float, Field(ge=0.25, le=1)]], BeforeValidator(_for_all_movements)
    ] = {}
    heavy: Annotated[
        ByMovement[Annotated[float, Field(ge=0, le=100)]], BeforeValidator(_for_all_movements)
    ] = {}
    pedestrians: dict[Leg, Count] = {}
    observed: ObservedTable = ObservedTable()


class JunctionTable(_Table):
    name: Text = Field(min_length=1, max_length=200)
    at: Annotated[Several[Annotated[float, Field(ge=-1e9, le=1e9)]], Field(max_length=2)] = [0]
    counts: str | None = None
    site: Text | None = None
    day: Text | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    add_repeats: bool = False
    downtown: bool = False
    signal: bool = True
    controller: Text | None = None
    approaches: dict[str, ApproachTable]
    timing: TimingTable = TimingTable()
    period: dict[str, PeriodTable] = {}

    @model_validator(mode="before")
    @classmethod
    def _gather_approaches(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        approaches = {key.upper(): value for key, value in table.items() if key.upper() in BOUNDS}
        return {key: value for key, value in table.items() if key.upper() not in BOUNDS} | {
            "approaches": approaches
        }

    def in_period(self, name: str) -> PeriodTable:
        return next((each for own, each in self.period.items() if own.upper() == name.upper()), PeriodTable())

    def timing_in(self, period: str) -> TimingTable:
        """The period's own keys, and otherwise those that all periods share."""
        own = self.in_period(period)
        stated = own.model_fields_set & TimingTable.model_fields.keys()
        return self.timing.model_copy(update={name: getattr(own, name) for name in stated})


class JunctionChange(BaseModel):
    """Its other keys are a junction's. They are checked once they are laid over that junction's own."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    added: dict[str, ByMovement[Count]] = {}


class AlternativeTable(_Table):
    parent: Text | None = Field(None, alias="from")
    growth: float = Field(1, ge=0.1, le=10)
    retime: bool | None = None
    junction: dict[str, JunctionChange] = {}


class ProjectFile(_Table):
    title: Text = ""
    firm: Text = Field("", max_length=200)
    units: Word[Literal["feet", "metres"]]
    drives_on: Word[Literal["left", "right"]] = "right"
    direction: Word[Literal["north", "east", "south", "west"]] = "east"
    junction: list[JunctionTable] = Field(min_length=1, max_length=MOST_JUNCTIONS)
    alternative: dict[str, AlternativeTable] = {}
    schedule: bool = False


KEYS = frozenset(
    field.alias or name
    for table in (ProjectFile, JunctionTable, ApproachTable, PeriodTable, ObservedTable, AlternativeTable)
    for name, field in table.model_fields.items()
    if name != "approaches"  # a file names each approach by its direction
)
