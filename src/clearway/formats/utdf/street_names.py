"""Which of a model's street names a user means. One model may have both "Priest" and "Priest Drive"."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

from clearway.core.errors import InputError

_SHORT_FORMS = {
    "avenue": ("ave", "av"),
    "boulevard": ("blvd",),
    "drive": ("dr",),
    "highway": ("hwy",),
    "lane": ("ln",),
    "parkway": ("pkwy",),
    "place": ("pl",),
    "road": ("rd",),
    "street": ("st",),
    "way": (),
}
_KINDS = {form: kind for kind, forms in _SHORT_FORMS.items() for form in (kind, *forms)}


def names_for(wanted: str, known: Iterable[str]) -> set[str]:
    """Capitals and punctuation do not count, and a last word such as Road may be short or left out."""
    name, kind = _parts(wanted)
    parts = {each: _parts(each) for each in known if each}
    alike = {each: own_kind for each, (own_name, own_kind) in parts.items() if own_name == name}
    if not kind and len(set(alike.values()) - {""}) > 1:
        raise InputError(f"{wanted!r} could be {' or '.join(map(repr, sorted(alike)))}; give the whole name")
    if found := {each for each, own_kind in alike.items() if not kind or own_kind in (kind, "")}:
        return found
    nearest = get_close_matches(wanted.title(), parts, cutoff=0.5) or sorted(parts)[:3]
    hint = f"its streets include {', '.join(map(repr, nearest))}" if nearest else "it names no streets"
    raise InputError(f"it has no junction or street {wanted[:60]!r}; {hint}")


def fullest_names(known: Iterable[str]) -> dict[str, str]:
    """One spelling for each street, by each name that the model has for it."""
    parts = {each: _parts(each) for each in known if each}
    spellings: dict[str, dict[str, str]] = defaultdict(dict)  # by name, and then by kind
    for each in sorted(parts, key=len):
        name, kind = parts[each]
        spellings[name][kind] = each
    for kinds in spellings.values():
        if len(kinds) == 2 and "" in kinds:  # "Priest" can only be "Priest Drive"
            kinds[""] = next(spelling for kind, spelling in kinds.items() if kind)
    return {each: spellings[name][kind] for each, (name, kind) in parts.items()}


def _parts(street: str) -> tuple[str, str]:
    words = re.findall(r"\w+", street.casefold())
    if len(words) > 1 and words[-1] in _KINDS:
        return " ".join(words[:-1]), _KINDS[words[-1]]
    return " ".join(words), ""
