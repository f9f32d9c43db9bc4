"""What a report says of itself, and the prices that it puts on time."""

import datetime

from pydantic import Field

from clearway.core.config import Config


class ReportSettings(Config):
    """None of these changes a simulation. The two defaults for the year's benefit are our assumptions."""

    title: str = Field("", max_length=200)
    """The project's name, for the title block of the report and its sheets. By default, the source's."""
    firm: str = Field("", max_length=200)
    """Who prepares the study, for the title block. By default, the project's `firm`."""
    date: str = Field(default_factory=lambda: datetime.date.today().isoformat(), max_length=60)
    """The date to show in the title block. By default, today's."""
    value_of_time: float = Field(20, ge=0, le=1e9)
    """The cost of one vehicle-hour of delay, in any currency, for the yearly benefit. By default, 20."""
    days_a_year: int = Field(250, ge=1, le=366)
    """How many days in a year have the traffic that is studied, for the yearly benefit. By default, 250."""
