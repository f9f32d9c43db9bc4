"""A model in charge of one episode, with an honest count of what it did and did not decide."""

import json
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clearway.core.config import Config
from clearway.core.task import Task
from clearway.llm.endpoint import Endpoint, Reply
from clearway.llm.prompt import Situation, briefing, instructions, parse_action

_FAULTS = ("unparsed", "illegal", "cut_off", "timeout", "endpoint", "out_of_time")
_TOTALS = ("decisions", "matched", "requests", "prompt_tokens", "completion_tokens", "seconds")
COUNTS = (*_TOTALS, *(f"fallback_{fault}" for fault in _FAULTS))


class Pilot:
    def __init__(
        self, endpoint: Endpoint, task: Task[Any], config: Config, hint: bool, transcript: Path | None = None
    ) -> None:
        self._endpoint, self._task, self._config, self._hint = endpoint, task, config, hint
        self._transcript, self._system = transcript, instructions(task, config)
        self._history: list[tuple[int, float]] = []
        self.counts: dict[str, float] = dict.fromkeys(COUNTS, 0)

    @property
    def fallbacks(self) -> int:
        return int(sum(self.counts[f"fallback_{fault}"] for fault in _FAULTS))

    def decide(self, now: Situation, seconds: float = float("inf")) -> int:
        """The model's action if it gives a legal one within `seconds`, and otherwise the default."""
        if self._history:
            self._history[-1] = self._history[-1][0], now.last_reward
        prompt, started = briefing(self._task, self._config, now, self._history, self._hint), time.monotonic()
        reply = (
            self._endpoint.ask(self._system, prompt, seconds) if seconds > 0 else Reply(fault="out_of_time")
        )
        took, answer = time.monotonic() - started, parse_action(reply.text, self._task.action_field)
        fault = reply.fault or ("unparsed" if answer is None else None if answer in now.legal else "illegal")
        action = now.default if fault or answer is None else answer
        self._history.append((action, 0.0))

        matched = not fault and action == now.recommended
        added = (1, matched, seconds > 0, reply.prompt_tokens, reply.completion_tokens, took)
        for name, amount in zip(COUNTS, (*added, *(fault == each for each in _FAULTS)), strict=True):
            self.counts[name] += amount
        if self._transcript:
            entry: dict[str, Any] = {"step": now.step + 1} | ({} if now.step else {"system": self._system})
            entry |= {
                "prompt": prompt,
                "reply": self._endpoint.without_key(reply.text),
                "action": action,
                "fallback": fault,
            }
            with self._transcript.open("a", encoding="utf-8") as file:
                print(json.dumps(entry), file=file)
        return action


def account(model: str, hint: bool, fallback: bool, totals: Mapping[str, float]) -> dict[str, Any]:
    """What must go with every score of a model, from the sums of `COUNTS`."""
    faults = Counter({fault: int(totals[f"fallback_{fault}"]) for fault in _FAULTS})
    steps, answers = int(totals["decisions"]), int(totals["decisions"]) - faults.total()
    figures: dict[str, Any] = {
        "model": model,
        "hint": hint,
        "fallback": fallback,
        "fallback_share": faults.total() / max(steps, 1),
        "fallbacks": dict(+faults),
        "match_share": totals["matched"] / answers if answers else None,
        "prompt_tokens": int(totals["prompt_tokens"]),
        "completion_tokens": int(totals["completion_tokens"]),
        "latency": totals["seconds"] / max(totals["requests"], 1),
    }
    causes = ", ".join(f"{count} {fault.replace('_', ' ')}" for fault, count in (+faults).items())
    stand_in = "The rule-based controller" if fallback else "Holding or idling"
    note = f"{model}. {stand_in} took {figures['fallback_share']:.1%} of {steps} steps"
    note += f" as fallbacks ({causes}). " if causes else " as fallbacks. "
    if answers:
        note += f"{figures['match_share']:.1%} of the model's {answers} answers matched the recommendation, "
        note += f"which it was {'' if hint else 'not '}shown. "
    note += f"{figures['prompt_tokens']:,} tokens in and {figures['completion_tokens']:,} out; "
    return figures | {"note": f"{note}{figures['latency']:.2f} s a request."}
