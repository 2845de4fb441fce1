"""What the work that a reply leaves out costs it, in the full score of the reply that is picked."""

from collections.abc import Sequence
from contextlib import ExitStack
from operator import attrgetter
from statistics import mean
from unittest.mock import patch

import numpy as np

from core.generation.decoding import decode
from core.generation.loading import load_model
from core.generation.options import Decoding
from core.generation.ranking import Proposal
from core.generation.replier import Encoded, Request, weigh
from core.starters import starter_for

SHORTCUTS = (
    "replier.SAMPLE_LAG", "shortlist.FAMILIAR", "shortlist.RECALL_LAG", "shortlist.CLOSE_CALL",
)  # fmt: skip


def mean_full_score(messages: Sequence[str], seed: int, *, takes_shortcuts: bool) -> float:
    def full_score_of_the_pick(encoded: Encoded, proposals: Sequence[Proposal]) -> float:
        pick = max(proposals, key=attrgetter("score"))
        decode(encoded.cursor, weigh(encoded, [pick]))
        return pick.score

    replier, rng = load_model(starter_for("chat"), "cpu", "chat"), np.random.default_rng(seed)
    with ExitStack() as patches:
        patches.enter_context(patch.object(replier, "_choice", full_score_of_the_pick))
        for name in () if takes_shortcuts else SHORTCUTS:
            patches.enter_context(patch(f"core.generation.{name}", np.inf))
        return mean(replier.reply([Request([it])], Decoding(), rng)[0] for it in messages)
