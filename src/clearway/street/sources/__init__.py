"""Where networks come from: a grid, turning counts, or a SUMO scenario."""

from collections.abc import Callable
from pathlib import Path

from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.street.config import MAX_SECONDS, SOURCE_SETTINGS, StreetConfig
from clearway.street.network.description import Network
from clearway.street.sources.grid import grid

_KEPT = 8  # networks
_loaded: dict[object, tuple[Network, list[object]]] = {}


def load_network(config: StreetConfig) -> Network:
    """The same object for the same source settings, for as long as its files stay as they are."""
    key = (
        tuple(_located(getattr(config, name)) for name in SOURCE_SETTINGS[config.source]),
        _is_cut_short(config),
    )
    network, stamps = _loaded.get(key, (None, []))
    if network is None or stamps != _stamps(network):
        network = _reader(config)(config)
        _loaded.pop(key, None)
        _loaded[key] = network, _stamps(network)
        for oldest in list(_loaded)[:-_KEPT]:
            del _loaded[oldest]
    return network


def _reader(config: StreetConfig) -> Callable[[StreetConfig], Network]:
    if config.source == "grid":
        return grid
    for path in (getattr(config, config.source), *config.routes):
        if not path.is_file():
            raise InputError(f"there is no file {str(path)!r}")
    require("streets", "a file of counts or a SUMO network")
    if config.source == "counts":
        from clearway.street.sources.counted import counted_junction

        return counted_junction
    return _read_sumo


def _read_sumo(config: StreetConfig) -> Network:
    from clearway.street.sources.sumo import read_sumo

    assert config.sumo
    return read_sumo(config.sumo, config.routes, _is_cut_short(config))


def _is_cut_short(config: StreetConfig) -> bool:
    """Whether `max_steps` keeps a run of a SUMO source within the limit, however long its demand lasts."""
    return bool(
        config.sumo and config.max_steps and config.max_steps * config.decision_interval <= MAX_SECONDS
    )


def _located(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_located, value))
    return value.absolute() if isinstance(value, Path) else value


def _stamps(network: Network) -> list[object]:
    return [
        (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None for path in network.files
    ]
