"""A study as one self-contained page. The templates beside this file lay it out, and escape all text."""

from typing import Any

from clearway.core.pages import render_page
from clearway.retiming import words
from clearway.retiming.benefits import LITRES_IN_A_GALLON
from clearway.retiming.capacity import level_of_service, mean_delay
from clearway.retiming.contents import Contents
from clearway.retiming.report import finding, maps, timespace
from clearway.retiming.report.sheets import entry
from clearway.retiming.report.views import CaseView, PeriodView
from clearway.roads.network.corridor import Units, scales
from clearway.roads.traffic import detectors
from clearway.street.model import changes_to


def page_of(contents: Contents) -> str:
    periods, network = contents.periods, contents.network
    units: Units = network.corridor.units if network.corridor else "metres"
    metres, metres_a_second = scales(units)
    filters: dict[str, Any] = {
        "length_of": lambda length: "" if length is None else f"{length / metres:,.0f}",
        "speed_of": lambda speed: f"{speed / metres_a_second:.0f}",
        "fuel_of": lambda litres: litres / LITRES_IN_A_GALLON if units == "feet" else litres,
        "figure": lambda value, decimals=0: "" if value is None else f"{value:,.{decimals}f}",
        "scale_bar": lambda scale: metres * maps.round_length(maps.FRAME / 3 / scale / metres),
        "entry": entry,
        "called": words.called,
        "in_words": words.in_words,
        "briefly": words.briefly,
        "less_or_more": words.less_or_more,
        "mean_delay": mean_delay,
        "los": level_of_service,
    }
    return render_page(
        __package__,
        filters,
        contents=contents,
        network=network,
        config=periods[0].config,
        periods=[PeriodView(each) for each in periods],
        cases=[CaseView(each) for each in contents.cases],
        parts=list(finding.parts_of(contents)),
        findings=finding.existing_findings_in(periods),
        doubts=finding.data_doubts_in(periods),
        cautions=finding.cautions_in(periods),
        assumptions=dict.fromkeys(
            text for each in periods for text in each.model.network.notes["assumption"]
        ),
        changes=changes_to(periods[0].config, network, periods[0].model.choices),
        length_unit="ft" if units == "feet" else "m",
        speed_unit="mph" if units == "feet" else "km/h",
        fuel_unit="US gallons" if units == "feet" else "litres",
        detectors=detectors,
        ENGINES=words.ENGINES,
        FRAME=maps.FRAME,
        HEIGHT=timespace.HEIGHT,
    )
