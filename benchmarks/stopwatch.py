"""How every system's replies are timed. The peers' environment imports this too."""

import time
from collections.abc import Callable, Sequence
from typing import TypedDict

WARM_UP = ("Hello!", "What did you do at the weekend?", "I have just moved to a new flat.")


class Timed(TypedDict):
    seconds: list[float]
    replies: list[str]


def time_replies(answer: Callable[[str], str], messages: Sequence[str]) -> Timed:
    for message in WARM_UP:
        answer(message)
    timed = Timed(seconds=[], replies=[])
    for message in messages:
        start = time.perf_counter()
        timed["replies"].append(answer(message))
        timed["seconds"].append(time.perf_counter() - start)
    return timed
