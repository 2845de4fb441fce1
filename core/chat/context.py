"""Which earlier turns a message continues."""

from datetime import timedelta

from core.events import TALK
from core.store.history import Exchange
from core.store.schema import now

CONTEXT_EXCHANGES = 3
GOES_COLD = timedelta(hours=3)


def conversation(recent: list[Exchange], *, is_reply: bool) -> list[Exchange]:
    """The exchanges that lead up to a message, newest first, as `recent` is.

    Where someone replied to the bot, the chain of replies is followed, however old it is.
    Otherwise the talk runs back through the thread until it goes cold or was reset.
    """
    chain: list[Exchange] = []
    wanted = recent[0].reply_id if recent and is_reply else None
    later = now()
    for exchange in recent:
        if exchange.command == "reset":
            break
        if wanted not in (None, exchange.reply_id):
            continue
        if wanted is None and later - exchange.at > GOES_COLD:
            break
        if exchange.command in TALK and exchange.said.source != "fixed":
            chain.append(exchange)
            later = exchange.at
        elif wanted is not None:
            break
        else:
            continue
        wanted = exchange.follows_id
    return chain


def turns(chain: list[Exchange], message: str) -> list[str]:
    """Oldest first. Speakers must alternate, so a prompt that was not stored ends the turns."""
    found = [message]
    for exchange in chain[:CONTEXT_EXCHANGES]:
        found.append(exchange.said.text)
        if exchange.prompt is None:
            break
        found.append(exchange.prompt)
    return found[::-1]
