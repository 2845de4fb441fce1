import gzip
import json
import unicodedata
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.errors import ChinwagError
from tests.readers.samples import FORMATS, TALK, telegram_chat, telegram_message
from training.readers import read_conversations, read_text
from training.readers.source import MAX_LINE

seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

SAVED_AS = {
    "utf-8": str.encode,
    "with a BOM": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a BOM": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "gzipped": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_reads_the_same_however_it_was_saved(read, name):
    for way, encode in SAVED_AS.items():
        assert read(encode(FORMATS[name]), allow_discord=True) == [TALK], way


@pytest.mark.parametrize(
    ("encoding", "pair"),
    [
        ("gbk", ["你好！", "你好，有什么可以帮您的吗？"]),
        ("cp1251", ["Привет, как дела?", "Хорошо, спасибо"]),
        ("cp1252", ["Déjà vu", "È così"]),
        ("cp1252", ["£5 please", "5 €"]),
        ("cp1252", ["¡Él! ¿Qué? ¿Cómo?", "¡Sí! ¡Ahí está!"]),
        ("utf-8", ["😂😂😂", "¯\\_(ツ)_/¯"]),
    ],
)
def test_other_scripts_are_decoded(read, tally, encoding, pair):
    assert read("\t".join(pair).encode(encoding)) == [pair]
    assert ("save it as UTF-8" in tally.lines()[-1]) == (encoding != "utf-8")


@pytest.mark.parametrize(("encoding", "line"), [("cp1251", "Нет\tДа"), ("gbk", "好\t嗨")])
def test_too_little_text_to_tell_the_encoding_is_not_guessed_at(read, encoding, line):
    with pytest.raises(ChinwagError, match=r"could be in .*Windows-1252.*Save it as UTF-8"):
        read(line.encode(encoding))


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("shift_jis", "こんにちは、元気ですか\tはい、おかげさまで元気です"),
        ("cp1250", "Może pójdziemy później do kina?\tNie mogę, muszę zrobić zakupy."),
        ("cp1254", "Akşam sinemaya gidelim mi?\tOlmaz, alışveriş yapmam lazım."),
    ],
)
def test_an_encoding_that_is_not_read_is_refused(read, encoding, line):
    with pytest.raises(ChinwagError, match="Save it as UTF-8"):
        read(line.encode(encoding))


def test_the_encoding_is_judged_where_the_file_stops_being_ascii(read):
    content = "hello there\tgeneral greeting\n" * 5000 + FORMATS["tsv"]
    assert read(content.encode("cp1252"))[-1] == TALK


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
def test_a_character_may_straddle_the_end_of_the_sample(read, encoding):
    for padding in range(4):
        content = "a" * padding + ("你好😊" * 300 + "\t再见\n") * 40
        assert read(content.encode(encoding))[-1] == ["你好😊" * 300, "再见"]


@pytest.mark.parametrize("lines", [10, 3000])
def test_a_change_of_encoding_names_the_line(read, lines):
    content = FORMATS["tsv"].encode() * lines + FORMATS["tsv"].encode("cp1252")
    with pytest.raises(ChinwagError, match=rf"line {lines + 1}.*Save the whole file as UTF-8"):
        read(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (bytes(range(256)) * 20, "not a text file"),
        (gzip.compress(FORMATS["tsv"].encode() * 99)[:-20], "damaged or cut short"),
        (b"PK\x03\x04 and no more", "damaged or cut short"),
        (FORMATS["telegram"][:-40], r"line \d+: not valid JSON"),
        (FORMATS["telegram"] * 2, "more after the export's end"),
        ("a\tb\n" + "x" * (MAX_LINE + 5), "line 2 is longer than the limit"),
        ('{"turns": ["' + "x" * 5 * MAX_LINE + '"]}', "longer than the limit"),
        ("[" * 100_000, "deeper than the limit"),
        ('{"turns": []}\n{"turns": ' + "[" * 200 + "]" * 200 + "}", "line 2 nests deeper"),
        ('{"personal_information": {}, "x": ' + "[" * 100_000, "deeper than the limit"),
        ("conversations:\n- " + "[" * 5000, "line 2.*(depth|deeper)"),
        ("{'turns': ['a', 'b']}\n" * 3, "line 1: not valid JSON"),
        ("<!DOCTYPE html>\n<html>\n", "Export the chat again, as JSON"),
        ("{\\rtf1\\ansi\nhi\thello\\\nbye\tciao}", "Save it as plain text"),
        ("Q: hi, there\nA: hello, you\nQ: why?\nA: oh, no\n", "commas look like punctuation"),
        ("name,message\nAnn,hi\nBen,hello\n", "line 1 heads a table of speakers"),
        ("Just some prose.\nIt has no columns.\n", "tab between the message and the reply"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_by_name_and_cause(read, content, cause):
    with pytest.raises(ChinwagError, match=f"data.*{cause}"):
        read(content)


def test_a_missing_file_is_named_before_any_other_is_read(save, tally, tmp_path):
    conversations = read_conversations([save(FORMATS["tsv"]), tmp_path / "absent"], tally)
    with pytest.raises(ChinwagError, match="absent does not exist"):
        next(conversations)


def test_a_folder_is_read_without_its_notes_and_attachments(read, save, tally, tmp_path):
    save(FORMATS["telegram"], "export/result.json")
    save("name,salary\nA,1\n", "export/files/payroll.csv")
    save(b"\xff\xd8\xff\xe0\0\x10JFIF" + bytes(range(256)), "photo.jpg")
    save("a\tb\n", "README.txt")
    save("a\tb\n", ".hidden")
    assert read(tmp_path) == [TALK]
    assert tally.skipped.total() == 3


@pytest.mark.parametrize(
    ("chat", "attachment"),
    [("_chat.txt", "00000003-list.csv"), ("WhatsApp Chat with Ann.txt", "list.csv")],
)
def test_a_zip_archive_is_a_folder(read, tmp_path, chat, attachment):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(chat, FORMATS["whatsapp"])
        archive.writestr(attachment, "milk,eggs\n")
    assert read(tmp_path / "export.zip") == read(tmp_path) == [TALK]


def test_names_in_an_archive_cannot_steer_the_terminal(read, tally, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("\x1b[2Jpairs", "a\tb\nlonely\n")
        archive.writestr("readme \x1b[2J", "notes")
    read(tmp_path / "export.zip")
    assert len(tally.first_skipped) == 2 and "".join(tally.lines()).isprintable()


def test_an_archive_with_a_password_must_be_unpacked(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("pairs", FORMATS["tsv"])
        archive.getinfo("pairs").flag_bits |= 1
    with pytest.raises(ChinwagError, match="Unpack it"):
        read(tmp_path / "export.zip")


def test_an_export_larger_than_the_window_is_read_whole(read):
    messages = [telegram_message(i, "AB"[i % 2], f"{i} " + "é" * 400) for i in range(6000)]
    conversations = read(json.dumps(telegram_chat(*messages), ensure_ascii=False))
    assert [turn for turns in conversations for turn in turns[1:]] == [
        message["text"] for message in messages[1:]
    ]


def test_text_keeps_its_layout_and_each_file_starts_a_line(save, tally):
    paths = [save("  One\r\n\r\nTwo".encode("utf-16"), "a"), save("x" * 2 * MAX_LINE, "b")]
    assert "".join(read_text(paths, tally)) == "  One\n\nTwo\n" + "x" * 2 * MAX_LINE


def test_an_export_is_not_taken_for_plain_text(save, tally):
    with pytest.raises(ChinwagError, match="is a chat export"):
        list(read_text([save(FORMATS["discord json"])], tally))


@settings(seeded, max_examples=400)
@given(
    name=st.sampled_from(sorted(FORMATS)),
    start=st.integers(0, 400),
    length=st.integers(0, 30),
    insert=st.sampled_from(
        [b"", b"null", b"[", b"{}", b'"', b"\n", b"\xff", b"\0", b"1", b",", b":"]
    ),
)
def test_damage_gives_clean_turns_or_a_plain_error(read, name, start, length, insert):
    content = FORMATS[name].encode()
    start %= len(content)
    try:
        found = read(content[:start] + insert + content[start + length :], allow_discord=True)
    except ChinwagError as error:
        assert "data" in str(error)
    else:
        assert all(len(turns) > 1 for turns in found)
        assert all(turn and turn == " ".join(turn.split()) for turns in found for turn in turns)
