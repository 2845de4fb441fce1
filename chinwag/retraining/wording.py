"""What a retrain's result says, in the chat and on the command line."""

from core.chat.phrasing import counted, shortened
from core.store.versions import Version
from training.learning.gate import Figures
from training.learning.retrain import LEAST_PAIRS, Candidate, Outcome

FAILED = "The retrain failed, so nothing has changed. Whoever runs me will find why in my log."
QUOTED_CHARS = 150


def promoted(version: Version, candidate: Candidate) -> str:
    pairs = counted(version.provenance.pairs, "pair")
    lines = [f"Version {version.number} is live, made from {pairs}.", *proof(candidate.figures)]
    for message, *replies in candidate.samples:
        before, after = (shortened(reply, QUOTED_CHARS) for reply in replies)
        lines += [f"» {message}", f"   before: {before}", f"   after: {after}"]
    return "\n".join([*lines, "/rollback undoes it."])


def refused(outcome: Outcome, candidate: Candidate) -> str:
    verdict = f"I retrained on {counted(outcome.pairs, 'pair')}, but {candidate.objection}."
    return "\n".join([f"{verdict} Nothing has changed.", *proof(candidate.figures)])


def too_little(outcome: Outcome) -> str:
    if not outcome.pairs:
        return "I have no pairs to learn from yet. A pair is a message and someone's answer to it."
    lack = f"proving that a retrain helps takes {LEAST_PAIRS}"
    if outcome.pairs >= LEAST_PAIRS:
        lack = "too few of them are held out to prove that a retrain helps"
    return (
        f"I have {counted(outcome.pairs, 'pair')} to learn from, and {lack}. Talk some more, "
        "or skip the proof with /retrain force (chinwag retrain --force)."
    )


def proof(it: Figures | None) -> list[str]:
    if it is None:
        return ["It was forced, so it is unproven: nothing shows that it is better."]
    held_out = f"This chat's held-out talk ({counted(it.held_out_pairs, 'pair')})"
    lines = [f"{held_out}: {_change(it.held_out_before, it.held_out_after)}; lower is better."]
    if it.general_before:
        lines.append(f"General talk: {_change(it.general_before, it.general_after)}.")
    return [*lines, f"Variety: the ten most frequent replies are {it.top10_share:.0%} of all."]


def _change(before: float, after: float) -> str:
    return f"{before:.2f} → {after:.2f} bits per byte ({after / before - 1:+.1%})"
