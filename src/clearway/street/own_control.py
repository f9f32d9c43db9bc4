"""Who runs a SUMO source's own programs when SUMO moves the traffic: SUMO, or our signals."""

from clearway.roads.network.description import Network
from clearway.roads.signals.tables import SignalTableMaker
from clearway.street.config import StreetConfig


def faults_reach_own_control(config: StreetConfig, network: Network) -> bool:
    """If so, we run those programs, since SUMO's own detectors cannot be made faulty."""
    detect = any(signal.existing and signal.existing.uses_detectors for signal in network.signals)
    return config.has_faulty_detectors and detect


def runs_in_sumo(config: StreetConfig, network: Network) -> bool:
    """Whether SUMO runs the signals itself. It takes no plan for one that changes with the time of day."""
    if config.engine != "sumo" or not network.sumo or faults_reach_own_control(config, network):
        return False
    takes_plan = config.control == "plan" and all(each.existing is each.program for each in network.signals)
    return config.control == "existing" or takes_plan


def reads_sumos_loops(config: StreetConfig, network: Network, signals: SignalTableMaker) -> bool:
    """Whether we run programs on loops over SUMO's traffic, and so must see all its vehicles each second."""
    is_ours_to_run = config.control == "plan" or faults_reach_own_control(config, network)
    in_sumo = config.engine == "sumo"
    return in_sumo and is_ours_to_run and not runs_in_sumo(config, network) and bool(signals.loops)
