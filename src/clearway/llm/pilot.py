"""A model in charge of one episode, with an honest count of what it did and did not decide."""

import json
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clearway.core.agent import fallback_note
from clearway.core.config import Config
from clearway.core.task import Task
from clearway.llm.endpoint import Endpoint
from clearway.llm.prompt import Situation, briefing, instructions, parse_action
from clearway.llm.reply import Reply

_FAULTS = ("unparsed", "illegal", "refused", "cut_off", "timeout", "endpoint", "out_of_time")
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

    def decide(self, now: Situation, seconds: float = math.inf) -> int:
        """The model's action if it gives a legal one within `seconds`, and otherwise the default."""
        if self._history:
            self._history[-1] = self._history[-1][0], now.last_reward
        prompt = briefing(self._task, self._config, now, self._history, self._hint)
        reply = self._ask(prompt, seconds) if seconds > 0 else Reply(fault="out_of_time")
        answer = parse_action(reply.text, self._task.action_field)
        if reply.fault:
            action, fault = now.default, reply.fault
        elif answer is None:
            action, fault = now.default, "unparsed"
        elif answer not in now.legal:
            action, fault = now.default, "illegal"
        else:
            action, fault = answer, None
        self._history.append((action, 0.0))

        self.counts["decisions"] += 1
        if fault:
            self.counts[f"fallback_{fault}"] += 1
        elif action == now.recommended:
            self.counts["matched"] += 1
        if self._transcript:
            entry: dict[str, Any] = {"step": now.step + 1} | ({} if now.step else {"system": self._system})
            entry |= {
                "prompt": prompt,
                "reply": self._endpoint.settings.without_key(reply.text),
                "action": action,
                "fallback": fault,
            }
            with self._transcript.open("a", encoding="utf-8") as file:
                print(json.dumps(entry), file=file)
        return action

    def _ask(self, prompt: str, seconds: float) -> Reply:
        started = time.monotonic()
        reply = self._endpoint.ask(self._system, prompt, seconds)
        self.counts["seconds"] += time.monotonic() - started
        self.counts["requests"] += 1
        self.counts["prompt_tokens"] += reply.prompt_tokens
        self.counts["completion_tokens"] += reply.completion_tokens
        return reply


def account(endpoint: Endpoint, totals: Mapping[str, float], *, hint: bool, fallback: bool) -> dict[str, Any]:
    """What must go with every score of a model, from the sums of `COUNTS`."""
    faults = {fault: count for fault in _FAULTS if (count := int(totals[f"fallback_{fault}"]))}
    steps = int(totals["decisions"])
    answers = steps - sum(faults.values())
    figures: dict[str, Any] = {
        "model": endpoint.settings.model,
        "temperature": endpoint.form.temperature,
        "hint": hint,
        "fallback": fallback,
        "fallback_share": (steps - answers) / max(steps, 1),
        "fallbacks": faults,
        "match_share": totals["matched"] / answers if answers else None,
        "prompt_tokens": int(totals["prompt_tokens"]),
        "completion_tokens": int(totals["completion_tokens"]),
        "latency": totals["seconds"] / max(totals["requests"], 1),
    }
    sentences = [f"{figures['model']}.", fallback_note(steps - answers, steps, hint, fallback)]
    if faults:
        causes = ", ".join(f"{count} {fault.replace('_', ' ')}" for fault, count in faults.items())
        sentences.append(f"Causes: {causes}.")
    if answers:
        sentences.append(f"{figures['match_share']:.1%} of the model's {answers} answers matched rule-based.")
    if figures["temperature"] is None:
        sentences.append("It refuses temperature 0, so its answers may vary from run to run.")
    sentences.append(
        f"{figures['prompt_tokens']:,} tokens in and {figures['completion_tokens']:,} out; "
        f"{figures['latency']:.2f} s a request."
    )
    return figures | {"note": " ".join(sentences)}
