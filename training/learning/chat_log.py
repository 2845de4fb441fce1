"""One chat's rows, and which of them may be learned from."""

from collections import Counter
from dataclasses import dataclass

from core.chat.guard import Guard
from core.chat.self_harm import mentions_self_harm
from core.events import TALK, Chat
from core.store import Store
from core.store.history import Vote
from core.store.log import LoggedMessage
from core.store.rules import Lesson
from training.pairs import Message
from training.scrub import scrub
from training.tally import Tally
from training.turns import tidy

BOT = ""  # the author of the bot's messages; no person has this name


@dataclass(frozen=True, slots=True)
class ChatLog:
    chat: Chat
    rows: list[LoggedMessage]
    consents: dict[str, bool]  # who may be learned from, and whether from overheard talk too
    votes: list[Vote]
    lessons: list[Lesson]
    blocked: list[str]

    @property
    def people(self) -> set[str]:
        """Everyone who can have had an effect on what is learned, however small."""
        talk = [row for row in self.rows if row.command in TALK]
        involved = {it.person for group in (talk, self.votes, self.lessons) for it in group}
        return {person for person in self.consents if person in involved}


async def read_chat_log(store: Store, chat: Chat) -> ChatLog:
    consents = await store.consents.learnable(chat)
    return ChatLog(
        chat,
        await store.log.read(chat),
        {person: consent.covers_listening for person, consent in consents.items()},
        await store.history.votes(chat),
        await store.rules.lessons(chat, taught_here=True),
        await store.rules.blocked(chat),
    )


class Sieve:
    """Turns rows into text that may be learned, or into "" once the reason has been counted."""

    def __init__(self, log: ChatLog, tally: Tally) -> None:
        self._log = log
        self._tally = tally
        self._guard = Guard(log.blocked)
        self._taught = {it.reply for it in log.lessons if it.person in log.consents}

    def messages(self) -> list[Message]:
        """In the order logged. Of the bot's replies, only those that were voted up are targets."""
        thumbs = Counter[int]()
        for vote in self._log.votes:
            thumbs[vote.reply] += vote.value if vote.person in self._log.consents else 0
        usable: set[str | None] = set()
        messages = []
        for row in self._log.rows:
            self._tally.read["messages"] += 1
            if row.state == "undelivered":
                self._tally.skip("reply that was never delivered")
                continue
            if row.command not in TALK:
                self._tally.skip("command, or the reply to one")
                if row.command != "reset":  # the talk runs on across any other, such as /good
                    continue
                text = ""
            elif reason := self._objection(row, usable):
                self._tally.skip(reason)
                text = ""
            elif text := self._clean(row.text):
                usable.add(row.message_id)
            author = BOT if row.is_bot else row.person or "anonymous"
            is_target = not row.is_bot or thumbs[row.id] > 0
            time = row.sent_at.timestamp()
            messages.append(
                Message(
                    row.message_id, author, time, text, row.reply_to_id, is_target, row.thread_id
                )
            )
        return messages

    def lessons(self) -> list[tuple[str, str, str]]:
        """Each as its teacher, message and reply."""
        found = []
        for lesson in self._log.lessons:
            self._tally.read["lessons"] += 1
            if lesson.person is None or lesson.person not in self._log.consents:
                self._tally.skip("lesson from someone who has not opted in")
            elif (message := self._clean(lesson.message)) and (reply := self._clean(lesson.reply)):
                found.append((lesson.person, message, reply))
        return found

    def _objection(self, row: LoggedMessage, usable: set[str | None]) -> str | None:
        if row.is_bot:
            if row.reply_to_id not in usable:  # it may repeat that message's words
                return "reply to a message that is left out"
            if row.source == "taught" and row.text not in self._taught:
                return "taught reply that was untaught, or whose teacher has not opted in"
            return "fixed reply" if row.source == "fixed" else None
        if row.person is None or row.person not in self._log.consents:
            return "message from someone who has not opted in"
        if not row.is_addressed and not self._log.consents[row.person]:
            return "overheard message from someone who has not agreed to that"
        return "forwarded or quoted message" if row.is_forwarded else None

    def _clean(self, text: str) -> str:
        scrubbed = scrub(text := tidy(text))
        self._tally.scrubbed += scrubbed != text
        if not scrubbed:
            self._tally.skip("message with nothing left after scrubbing")
        elif mentions_self_harm(scrubbed) or not self._guard.allows(scrubbed):
            self._tally.skip("text that the bot may not say")
            return ""
        return scrubbed
