"""English title case, as newspapers set it."""

import re

SMALL_WORDS = frozenset("a an and as at but by for in nor of on or the to v vs via".split())  # noqa: SIM905
_FIRST_LETTER = re.compile(r"(^\W*|-)([^\W\d_])")


def title_case(text: str) -> str:
    """Capitalise all but the small words in mid-phrase. "NASA" and "iPhone" stay as they are."""
    words = text.split()
    cased = []
    for index, word in enumerate(words):
        opens_phrase = index == 0 or words[index - 1][-1] in ":?!"
        if word.lower() in SMALL_WORDS and not (opens_phrase or index == len(words) - 1):
            cased.append(word.lower())
        elif word[1:2].isupper() and word[0].islower():
            cased.append(word)
        else:
            cased.append(_FIRST_LETTER.sub(lambda match: match[1] + match[2].title(), word))
    return " ".join(cased)
