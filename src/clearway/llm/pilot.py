"""A model in charge of one episode, with an honest count of what it did and did not decide."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clearway.core.config import Config
from clearway.core.task import Task
from clearway.evaluate.fallbacks import fallback_note
from clearway.llm.answer import parse_action
from clearway.llm.endpoint import Endpoint
from clearway.llm.options import LanguageModel
from clearway.llm.prompt import Prompter
from clearway.llm.reply import Reply
from clearway.llm.situation import Situation

_FAULTS = ("unparsed", "illegal", "refused", "cut_off", "timeout", "endpoint", "out_of_time")
_TOTALS = ("decisions", "matched", "requests", "prompt_tokens", "completion_tokens", "seconds")
COUNTS = (*_TOTALS, *(f"fallback_{fault}" for fault in _FAULTS))


class Pilot:
    def __init__(
        self,
        endpoint: Endpoint,
        task: Task[Any],
        config: Config,
        options: LanguageModel,
        transcript: Path | None = None,
    ) -> None:
        self.prompter = Prompter(task, config, options)
        self.counts: dict[str, float] = dict.fromkeys(COUNTS, 0)
        self._endpoint, self._field, self._options = endpoint, task.action_field, options
        self._transcript, self._agents = transcript, task.layout(config).agents
        self._agent_kind = task.agent_kind

    @property
    def fallbacks(self) -> int:
        return int(sum(self.counts[f"fallback_{fault}"] for fault in _FAULTS))

    def decide(self, now: Situation, seconds: float = math.inf) -> int:
        """The model's action if it gives a legal one within `seconds`, and otherwise the default."""
        prompt = self.prompter.prompt(now)
        if seconds <= 0:
            return self.take(now, prompt, Reply(fault="out_of_time"))
        reply = self._endpoint.ask(self.prompter.system, prompt, seconds)
        self.count_request(reply)
        return self.take(now, prompt, reply)

    def count_request(self, reply: Reply) -> None:
        self.counts["requests"] += 1
        for name in "seconds", "prompt_tokens", "completion_tokens":
            self.counts[name] += getattr(reply, name)

    def take(self, now: Situation, prompt: str, reply: Reply) -> int:
        """The action that follows from a reply."""
        answer, fault = parse_action(reply.text, self._field, self.prompter.answers), reply.fault
        if not fault and answer not in now.legal:
            fault = "unparsed" if answer is None else "illegal"
        if fault or answer is None:
            action = now.recommended if self._options.fallback and now.recommended is not None else now.idle
            self.counts[f"fallback_{fault}"] += 1
        else:
            action = answer
            self.counts["matched"] += action == now.recommended
        if self._transcript:
            entry: dict[str, Any] = {"step": now.step + 1}
            if self._agents:
                entry[self._agent_kind] = self._agents[now.agent]
            if not self.counts["decisions"]:
                entry["system"] = self.prompter.system
            text = self._endpoint.settings.without_key(reply.text)
            entry |= {"prompt": prompt, "reply": text, "action": action, "fallback": fault}
            with self._transcript.open("a", encoding="utf-8") as file:
                print(json.dumps(entry), file=file)
        self.counts["decisions"] += 1
        self.prompter.played(now, action)
        return action


def account(endpoint: Endpoint, totals: Mapping[str, float], options: LanguageModel) -> dict[str, Any]:
    """What must go with every score of a model, from the sums of `COUNTS`."""
    faults = {fault: count for fault in _FAULTS if (count := int(totals[f"fallback_{fault}"]))}
    steps = int(totals["decisions"])
    answers = steps - sum(faults.values())
    figures: dict[str, Any] = {
        "model": endpoint.settings.model,
        "temperature": endpoint.form.temperature,
        "prompt": str(options.prompt) if options.prompt else None,
        **options.model_dump(include={"hint", "fallback", "brief", "request_fields"}),
        "fallback_share": (steps - answers) / max(steps, 1),
        "fallbacks": faults,
        "match_share": totals["matched"] / answers if answers else None,
        "requests": int(totals["requests"]),
        "prompt_tokens": int(totals["prompt_tokens"]),
        "completion_tokens": int(totals["completion_tokens"]),
        "latency": totals["seconds"] / max(totals["requests"], 1),
    }
    sentences = [
        f"{figures['model']}.",
        fallback_note(steps - answers, steps, options.hint, options.fallback),
    ]
    if faults:
        causes = ", ".join(f"{count} {fault.replace('_', ' ')}" for fault, count in faults.items())
        sentences.append(f"Causes: {causes}.")
    if answers:
        sentences.append(f"{figures['match_share']:.1%} of the model's {answers} answers matched rule-based.")
    if options.prompt:
        sentences.append(f"Its instructions are from {options.prompt.name}.")
    if figures["temperature"] is None:
        sentences.append("It refuses temperature 0, so its answers may vary from run to run.")
    elif figures["temperature"]:
        sentences.append(f"At temperature {figures['temperature']:g}, its answers vary from run to run.")
    sentences.append(
        f"{figures['prompt_tokens']:,} tokens in and {figures['completion_tokens']:,} out; "
        f"{figures['latency']:.2f} s a request."
    )
    return figures | {"note": " ".join(sentences)}
