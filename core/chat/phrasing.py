"""Counts and quotations, as they stand in the bot's own sentences."""


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shortened(text: str, chars: int) -> str:
    """On one line."""
    line = " ".join(text.split())
    return line if len(line) <= chars else line[: chars - 1] + "…"
