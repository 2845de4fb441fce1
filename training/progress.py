"""A run's progress on stderr: a live bar in a terminal, and a line for each tenth elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn

from training.trainer import History


@contextmanager
def progress_bar() -> Iterator[Callable[[History], None]]:
    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), "{task.description}"
    tenths_shown = -1
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("preparing", total=1)

        def on_step(history: History) -> None:
            nonlocal tenths_shown
            if tenths_shown < 0 and history.steps > 1:
                console.print(f"Resuming from step {history.steps - 1}.")
            tenths = int(history.progress * 10)
            if tenths > tenths_shown and not console.is_terminal:
                console.print(f"{history.progress:4.0%} {_status(history)}")
            tenths_shown = tenths
            bar.update(task, completed=history.progress, description=_status(history))

        yield on_step


def _status(history: History) -> str:
    recent = [loss for _, loss in history.training[-20:]]
    parts = [f"loss {sum(recent) / len(recent):.2f}"]
    if history.validation:
        parts.append(f"validation {history.validation[-1][1]:.2f}")
    left = timedelta(seconds=round(history.seconds * (1 / history.progress - 1)))
    return ", ".join([*parts, f"{left} left" if history.progress < 1 else "saving"])
