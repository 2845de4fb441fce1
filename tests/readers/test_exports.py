import pytest

from core.errors import ChinwagError
from tests.readers.samples import (
    FORMATS,
    discord_channel,
    discord_message,
    telegram_account,
    telegram_chat,
)
from tests.readers.samples import telegram_message as said
from training.readers import ReadOptions, read_conversations
from training.tally import CONSENT_NOTICE


def test_telegram_keeps_only_what_members_wrote(read, tally):
    chat = telegram_chat(
        {"id": 1, "type": "service", "action": "pin_message", "text": ""},
        said(2, "A", ["Look, ", {"type": "bold", "text": "snow"}, "!"]),
        said(3, "B", "", photo="photos/1.jpg"),
        said(4, "B", "Breaking news", forwarded_from=None),
        said(5, "B", "/roll@dicebot 6"),
        said(6, "B", "A cat", via_bot="@gif"),
        said(7, "B", [{"type": "blockquote", "text": "Look, snow!"}, "\nAt last"]),
    )
    assert read(chat) == [["Look, snow!", "At last"]]
    assert tally.read == {"messages": 7}
    assert tally.skipped.total() == len(tally.skipped) == 5


def test_forum_topics_are_separate_conversations(read):
    chat = telegram_chat(
        {"id": 1, "type": "service", "action": "topic_created"},
        said(2, "A", "Best trail?", reply_to_message_id=1),
        said(3, "C", "Hello all"),
        said(4, "B", "The ridge", reply_to_message_id=2),
        said(5, "A", "Thanks", reply_to_message_id=1),
        said(6, "D", "Welcome"),
    )
    assert read(chat) == [["Best trail?", "The ridge", "Thanks"], ["Hello all", "Welcome"]]


def test_a_whole_account_needs_its_chat_named(read):
    def chat(name, id, **more):
        return telegram_chat(said(1, "A", "hi"), said(2, "B", f"in {id}"), name=name, id=id, **more)

    account = telegram_account(
        chat("Work", 1), chat("Home", 2), chat("Home", 3), chat("News", 4, type="public_channel")
    )
    with pytest.raises(ChinwagError, match=r"--chat:\n  Work \(id 1, 2 messages\)") as error:
        read(account)
    assert "News" not in str(error.value)
    with pytest.raises(ChinwagError, match="several chats"):
        read(account, chat="Home")
    with pytest.raises(ChinwagError, match="no chat called 'Club'"):
        read(account, chat="Club")
    assert read(account, chat="work") == [["hi", "in 1"]]
    assert read(account, chat="3") == [["hi", "in 3"]]


def test_one_speaker_is_learned_with_the_others_as_context(save, tally):
    path = save(telegram_chat(*(said(i, name, f"m{i}") for i, name in enumerate("ABCB"))))
    [conversation] = read_conversations([path], tally, ReadOptions(speaker="b"))
    assert (conversation.turns, conversation.targets) == (("m0", "m1", "m2", "m3"), (1, 3))
    with pytest.raises(ChinwagError, match="one of: B, A, C"):
        list(read_conversations([path], tally, ReadOptions(speaker="Z")))


def test_consent_is_mentioned_once_and_only_for_exports(read, tally):
    read(FORMATS["tsv"])
    assert not tally.has_private_talk
    read(FORMATS["whatsapp"])
    read(FORMATS["telegram"])
    assert tally.lines().count(CONSENT_NOTICE) == 1


@pytest.mark.parametrize(
    ("before_midnight", "after_midnight", "that_noon"),
    [
        ("31/01/24, 23:58 - ", "01/02/24, 00:03 - ", "01/02/24, 12:03 - "),
        ("01/02/24, 23:58 - ", "02/02/24, 00:03 - ", "02/02/24, 12:03 - "),
        ("1/2/24, 11:58\u202fPM - ", "1/3/24, 12:03\u202fAM - ", "1/3/24, 12:03\u202fPM - "),
        ("1/2/2024, 11:58 p. m. - ", "2/2/2024, 12:03 a. m. - ", "2/2/2024, 12:03 p. m. - "),
        ("[31.12.23, 23:58:00] ", "[01.01.24, 00:03:00] ", "[01.01.24, 12:03:00] "),
        ("[1/2/24 11:58:00 PM] ", "[1/3/24 12:03:00 AM] ", "[1/3/24 12:03:00 PM] "),
        ("2024-01-02, 23 h 58 - ", "2024-01-03, 00 h 03 - ", "2024-01-03, 12 h 03 - "),
        ("2024/1/2 晚上11:58 - ", "2024/1/3 凌晨12:03 - ", "2024/1/3 中午12:03 - "),
        ("2024. 1. 2. 오후 11:58 - ", "2024. 1. 3. 오전 12:03 - ", "2024. 1. 3. 오후 12:03 - "),
        ("2.1.2024 klo 23.58 - ", "3.1.2024 klo 0.03 - ", "3.1.2024 klo 12.03 - "),
        ("2/1/16, 23:58:00: ", "3/1/16, 00:03:00: ", "3/1/16, 12:03:00: "),
        ("[31/01, 23:58] ", "[01/02, 00:03] ", "[01/02, 12:03] "),
        ("23:58, 02/01/2024 - ", "00:03, 03/01/2024 - ", "12:03, 03/01/2024 - "),
        ("٢\u200f/١\u200f/٢٠٢٤، ١١:٥٨ م - ", "٣/١/٢٠٢٤، ١٢:٠٣ ص - ", "٣/١/٢٠٢٤، ١٢:٠٣ م - "),
    ],
)
def test_whatsapp_measures_gaps_in_any_locale(read, before_midnight, after_midnight, that_noon):
    content = f"{before_midnight}A: Up?\n{after_midnight}B: Yes\n{that_noon}A: Lunch?\n"
    assert read(content) == [["Up?", "Yes"]]


def test_android_notices_and_placeholders_are_not_speech(read, tally):
    bodies = [
        'A changed the subject to "Plan: B"',
        "A: Agenda: one\n[1/1/24, 09:00] C: pasted",
        "B: <Medien ausgeschlossen>",
        "B: This message was deleted",
        "B: null",
        "B: location: https://maps.google.com/?q=1,2",
        "B: POLL:\nLunch?\nOPTION: Yes (1 vote)",
        "B: IMG-20240101-WA0001.jpg (file attached)\nMy notes",
        "B: <3 <This message was edited>",
    ]
    content = "".join(f"13/01/24, 11:25 - {body}\n" for body in bodies)
    assert read(content) == [["Agenda: one [1/1/24, 09:00] C: pasted", "My notes <3"]]
    assert tally.skipped.total() == 6


def test_android_in_another_language_keeps_captions_and_nicknames(read, tally):
    bodies = [
        "\u200eAnna hat den Betreff von „Alt“ zu „Plan: B“ geändert.",
        "Robert „Bob“ Maier: \u200eIMG-20240113-WA0001.jpg (Datei angehängt)\nSchau mal",
        "Anna: Verpasster Sprachanruf",
        "Anna: UMFRAGE:\nEssen?\nOPTION: Ja (1 Stimme)",
        "Anna: Ruf \u200e110 an <Diese Nachricht wurde bearbeitet.>",
    ]
    content = "".join(f"13.01.24, 11:25 - {body}\n" for body in bodies)
    assert read(content) == [["Schau mal", "Ruf 110 an"]]
    assert tally.skipped.total() == 3


def test_a_table_that_begins_with_a_time_is_not_whatsapp(read):
    assert read("1/2/24 10:00 - tea?\tYes\n") == [["1/2/24 10:00 - tea?", "Yes"]]


def test_ios_marks_its_own_words_in_every_language(read, tally):
    bodies = [
        "Club: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.",
        "~\u202fA: Seen this? \u200eBild weggelassen",
        "B: \u200e<Anhang: 00000003-PHOTO.jpg>",
        "B: plan.pdf • \u200e3 Seiten \u200eDokument weggelassen",
        "B: Yes \u200e<Diese Nachricht wurde bearbeitet.>",
    ]
    content = "".join(f"\u200e[13.01.24, 11:25:00] {body}\r\n" for body in bodies)
    assert read(content, speaker="B") == [["Seen this?", "Yes"]]
    assert tally.skipped.total() == 3


@pytest.mark.parametrize("name", ["discord json", "discord csv"])
def test_discord_needs_discords_permission(read, name):
    with pytest.raises(ChinwagError, match="CHINWAG_DISCORD_TRAINING_PERMITTED"):
        read(FORMATS[name])


def test_discord_follows_replies_and_never_learns_from_a_bot(read):
    channel = discord_channel(
        discord_message(1, "A", "Game tonight?"),
        discord_message(2, "bot", "A reached level 2", author={"id": "9", "isBot": True}),
        discord_message(3, "C", "Pinned a message.", type="ChannelPinnedMessage"),
        discord_message(4, "B", "> Game\nAt nine", type="Reply", reference={"messageId": "1"}),
    )
    assert read(channel, allow_discord=True) == [["Game tonight?", "At nine"]]


@pytest.mark.parametrize("date", ["04-Jan-24 05:52 PM", "1/4/2024 17:52", "2024-01-04 17:52:00"])
def test_discord_csv_survives_a_spreadsheet(read, date):
    rows = [("A", "Hi"), ("C", "Joined the server."), ("B", "Hey")]
    content = "AuthorID;Author;Date;Content\n" + "".join(
        f"1.1E+17;{name};{date};{text}\n" for name, text in rows
    )
    assert read(content, allow_discord=True) == [["Hi", "Hey"]]
