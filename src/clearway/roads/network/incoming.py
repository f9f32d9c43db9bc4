"""The roads that lead into each signal."""

from collections import defaultdict

from clearway.roads.network.description import Network
from clearway.roads.network.roads import Lane, Link, Movement


def incoming_roads(network: Network) -> dict[Lane | Movement, int]:
    """For each lane and path that is part of one, the number of its signal.

    Such a road is the link at a stop line, with those behind it that lead straight on to it and nowhere else,
    as where a source cuts a road in two at the start of a bay.
    """
    signal_of = {each.source.link: j for j, signal in enumerate(network.signals) for each in signal.movements}
    leaving, entering = defaultdict[Link, list[Movement]](list), defaultdict[Link, list[Link]](list)
    for movement in network.movements:
        leaving[movement.source.link].append(movement)
        entering[movement.target.link].append(movement.source.link)
    found: dict[Lane | Movement, int] = {}
    links = list(signal_of)
    for link in links:  # grows as it goes
        found |= dict.fromkeys(link.lanes, signal_of[link])
        for before in entering[link]:
            runs_on = all(each.target.link is link and each.turn == "through" for each in leaving[before])
            if runs_on and before not in signal_of:
                signal_of[before] = signal_of[link]
                found |= dict.fromkeys(leaving[before], signal_of[link])
                links.append(before)
    return found
