"""What a model is told. The agent and the dataset share it, so a model is asked as it was taught."""

from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clearway.core.config import Config
from clearway.core.errors import JobError
from clearway.core.files import note_input
from clearway.core.task import Task
from clearway.llm.options import LanguageModel
from clearway.llm.situation import Situation

HISTORY = 5  # steps


def instructions(task: Task[Any], config: Config, options: LanguageModel) -> str:
    """The system message: the rules or the user's own words, and then the form of an answer."""
    rules, answer = task.describe_rules(config, options.brief), '"PHRASE"' if task.answers_in_words else "N"
    form = f'{{"{task.action_field}": {answer}}}'
    if options.prompt:
        own = _read_prompt(options.prompt).replace("{rules}", rules)
        return f"{own}\n\nGive your action as JSON, alone on the last line:\n{form}"
    if options.brief:
        return f"{rules} Answer {form}"
    return f"{rules}\n\nThink briefly. Then give your action as JSON, alone on the last line:\n{form}"


def _read_prompt(path: Path) -> str:
    note_input(path)
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise JobError(f"cannot read the prompt file {str(path)!r}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise JobError(f"the prompt file {str(path)!r} should be text in UTF-8") from None
    if not text:
        raise JobError(f"the prompt file {str(path)!r} is empty")
    return text


class Prompter:
    """Writes the messages of one episode. It must be told of each step, for each agent's history."""

    def __init__(self, task: Task[Any], config: Config, options: LanguageModel) -> None:
        self.system = instructions(task, config, options)
        self._layout, self._names = task.layout(config), task.action_names(config)
        self.answers = self._names if task.answers_in_words else ()
        """The names by which a model gives its actions, unless it gives their numbers."""
        self._brief, self._hint = options.brief, options.hint
        self._last_action: dict[int, int] = {}
        self._history: dict[int, deque[str]] = defaultdict(lambda: deque(maxlen=HISTORY))

    def scene(self, now: Situation) -> str:
        """The state and the legal actions."""
        if self._brief and self._layout.mask_offset is None:
            return now.state  # the rules have named the actions, and all are legal
        if self._brief and not self.answers:
            return f"{now.state}\nLegal actions: {_ranges(now.legal)}."
        legal = "; ".join(f"{action} = {self._names[action]}" for action in now.legal)
        return f"Step {now.step + 1} of {self._layout.horizon}.\n{now.state}\nLegal actions: {legal}."

    def prompt(self, now: Situation) -> str:
        lines = [self.scene(now)]
        if not self._brief:
            if recent := self._recent(now):
                lines.append(f"Your last actions and their rewards, oldest first: {'; '.join(recent)}.")
            score = ", ".join(f"{name} {value:.3g}" for name, value in now.score.items())
            lines.append(f"Projected score: {score}.")
        if self._hint and now.recommended is not None:
            name = self._names[now.recommended]
            lines.append(f"A rule-based controller recommends {now.recommended} = {name}.")
        return "\n".join(lines)

    def played(self, now: Situation, action: int) -> None:
        self._history[now.agent] = self._recent(now)
        self._last_action[now.agent] = action

    def _recent(self, now: Situation) -> deque[str]:
        """An action joins the history a step later, when its reward is known."""
        recent = self._history[now.agent].copy()
        if now.agent in self._last_action:
            recent.append(f"{self._names[self._last_action[now.agent]]} ({now.last_reward:+.2f})")
        return recent


def _ranges(numbers: Sequence[int]) -> str:
    """0, 1, 2, 5 as "0-2, 5"."""
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    runs = zip(firsts, lasts, strict=True)
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
