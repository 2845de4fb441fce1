"""A starter's model card."""

import textwrap

from core.model_folder import ModelInfo
from training.starters.recipes import Recipe

CREDITS = {
    "en_self_dialogue": ("The Self-dialogue Corpus, by Fainberg, Krause et al.", "BSD-3-Clause"),
    "en_byu_chitchat": ("The Chit-Chat Dataset, by the BYU PCC Lab", "MIT"),
    "en_synthetic_persona": ("Synthetic-Persona-Chat, by Jandaghi et al., Google", "CC BY 4.0"),
    "en_topical_chat": ("Topical-Chat, by Gopalakrishnan et al., Amazon", "CDLA-Sharing 1.0"),
    "en_chatterbot": ("The ChatterBot corpus, by Gunther Cox and contributors", "BSD"),
    "zh_chatterbot": ("The ChatterBot corpus, by Gunther Cox and contributors", "BSD"),
    "en_personality_chat": ("Personality Chat, by Microsoft", "MIT"),
    "zh_personality_chat": ("Personality Chat, by Microsoft", "MIT"),
    "zh_kdconv": ("KdConv, by Zhou et al., Tsinghua University", "Apache-2.0"),
    "zh_xpersona": ("XPersona, by Lin et al., HKUST", "MIT"),
    "headlines_train": ("The UCI News Aggregator data set (2014)", "Public domain"),
    "tiny_shakespeare": (
        "William Shakespeare, as collected in Karpathy's char-rnn",
        "Public domain",
    ),
    "zh_journey_to_the_west": ("Journey to the West, by Wu Cheng'en", "Public domain"),
}

CARD = """\
# {title}

A bundled {info.kind} model of {millions:.1f} million parameters, version `{info.version}`.

## Data

| File | What it is | Licence |
|---|---|---|
{data}

## Scores

On its own validation data, which it was not trained on{remark}.
[docs/quality.md](../../../docs/quality.md) defines the measures and has the scores on other data.

| Measure | Score |
|---|---|
{scores}

## Limits

{limits}

## Rebuilding it

From the root of a checkout, with the public files above in the folder `DATA`:

    python -m training.starters {name} DATA
"""


def model_card(name: str, recipe: Recipe, info: ModelInfo) -> str:
    files = dict.fromkeys(file for stage in recipe.stages for file in stage.public)
    rows = [(file, *CREDITS[file.split(".")[0]]) for file in files]
    if own := recipe.stages[-1].own:
        rows.insert(0, (f"everyday/{own}", "Model-written for Chinwag", "The project's"))
    return CARD.format(
        name=name,
        title=recipe.title,
        info=info,
        millions=info.training["parameters"] / 1e6,
        data="\n".join(f"| `{file}` | {what} | {licence} |" for file, what, licence in rows),
        remark=", without recall" if recipe.kind == "chat" else "",
        scores="\n".join(
            f"| `{measure}` | {round(score, 3):g} |" for measure, score in info.scores.items()
        ),
        limits=textwrap.fill(recipe.limits, 100),
    )
