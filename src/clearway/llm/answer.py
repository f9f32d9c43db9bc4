"""What counts as a model's answer."""

import json
import re
from collections.abc import Iterator, Sequence

_THINKING_TAG = re.compile(r"(</?(?:think|thinking|thought|reasoning)>|\[/?think\])", re.IGNORECASE)


def write_action(action: int, field: str, names: Sequence[str] = ()) -> str:
    """With `names`, an action is given by its name."""
    return json.dumps({field: names[action] if names else action})


def parse_action(reply: str, field: str, names: Sequence[str] = ()) -> int | None:
    """The whole number or the name in the last JSON object that has `field`, outside any thinking."""
    values: list[object] = []
    for pairs in _json_objects(_without_thinking(reply)):
        values = [value for key, value in pairs if key == field] or values
    if len(values) == 1 and type(values[0]) is int:
        return values[0]
    if len(values) == 1 and (name := " ".join(str(values[0]).lower().split()).rstrip(".")) in names:
        return names.index(name)
    return None


def _without_thinking(reply: str) -> str:
    """Thinking may never be closed, and its opening tag may be in the chat template and not in the reply."""
    pieces = _THINKING_TAG.split(reply)  # text, tag, text, ..., text
    outside, depth = pieces[:1], 0
    for tag, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if "/" not in tag:
            depth += 1
        elif depth:
            depth -= 1
        else:
            outside.clear()
        if not depth:
            outside.append(text)
    return "\n".join(outside)


def _json_objects(text: str) -> Iterator[list[tuple[str, object]]]:
    """Each outermost object, as its keys and values, so that a repeated key can be seen."""
    decoder, end = json.JSONDecoder(object_pairs_hook=list, strict=False), 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() >= end:
            try:
                pairs, end = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                continue
            yield pairs
