"""Which format a file of conversations is in, and the reader for it."""

from collections.abc import Iterator, Sequence

from core.errors import ChinwagError
from training.conversation import Conversation
from training.pairs import Message, pair_messages
from training.readers import corpora
from training.readers.convokit import is_convokit, read_convokit
from training.readers.cornell import is_cornell, read_cornell
from training.readers.discord import is_discord, read_discord
from training.readers.options import ReadOptions
from training.readers.pair_tables import read_pair_table
from training.readers.records import is_json, read_records
from training.readers.source import Source, UnknownFormat
from training.readers.speakers import Speakers
from training.readers.telegram import is_telegram, read_telegram
from training.readers.whatsapp import is_whatsapp, read_whatsapp
from training.tally import Tally


def is_export(source: Source) -> bool:
    return is_telegram(source) or is_discord(source) or is_whatsapp(source)


def conversations_in(
    source: Source, given: Sequence[Source], tally: Tally, options: ReadOptions, speakers: Speakers
) -> Iterator[Conversation]:
    if is_export(source):
        tally.has_private_talk = True
        threads = pair_messages(_messages(source, tally, options, speakers), tally)
        return (thread.conversation() for thread in threads)
    if source.head[:14].lower().startswith(("<!doctype html", "<html")):
        raise UnknownFormat(f"{source} is a web page. Export the chat again, as JSON.")
    if is_convokit(source):
        return read_convokit(source, tally, speakers)
    if is_json(source):
        return read_records(source, tally)
    if is_cornell(source):
        return read_cornell(source, given, tally, speakers)
    if corpora.is_dailydialog(source):
        return corpora.read_dailydialog(source, tally)
    if corpora.is_conv(source):
        return corpora.read_conv(source, tally)
    if corpora.is_chatterbot(source):
        return corpora.read_chatterbot(source, tally)
    return read_pair_table(source, tally)


def _messages(
    source: Source, tally: Tally, options: ReadOptions, speakers: Speakers
) -> Iterator[Message]:
    if is_telegram(source):
        return read_telegram(source, tally, speakers, options.chat)
    if not is_discord(source):
        return read_whatsapp(source, tally, speakers)
    if not options.allow_discord:
        raise ChinwagError(
            f"{source} is from Discord, whose Developer Policy forbids training on its messages "
            "without its permission. If you hold that permission, set "
            "CHINWAG_DISCORD_TRAINING_PERMITTED=true."
        )
    return read_discord(source, tally, speakers)
