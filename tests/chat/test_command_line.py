import csv
import io
import json
import subprocess
import sys

import pytest

HELLO = "Hi there! Good to see you."
DEEP = pytest.param("[" * 10**5, id="deep")


@pytest.fixture
def chat(cli, chat_model):
    def run(text, *flags):
        outcome = cli("chat", "--model", chat_model, "--seed", 0, *flags, input=text)
        assert outcome.exit_code == 0, outcome.stderr
        return outcome.stdout.split("\n")[:-1]

    return run


def test_piped_chat_gives_one_line_for_each_line(chat):
    lines = chat(b"\xef\xbb\xbfhello\r\n\n/help\n/nonsense\n\xff\x00\ra\n/why\n/quit\ngood night")
    assert len(lines) == 8 and lines[0] == HELLO and all(lines)


def test_a_real_process_chats_without_torch_and_needs_alembic_only_once(chat, chat_model):
    chat("hello\n")
    program = (
        "import sys, atexit; from chinwag.cli import main;"
        "atexit.register(lambda: print({'torch', 'alembic'} & set(sys.modules))); main()"
    )
    command = [sys.executable, "-c", program, "chat", "--model", chat_model, "--device", "cpu"]
    ran = subprocess.run(
        command, input="/reset\n你好！\n".encode(), capture_output=True, check=True
    )
    assert ran.stdout.decode().splitlines()[1:] == ["你好，有什么可以帮您的吗？", "set()"]


def test_decoding_flags_reach_the_model(chat, model_calls):
    chat("hello\n", "--strategy", "beam", "--top-k", 5, "--top-p", 0.5, "--no-recall")
    decoding = model_calls[0][2]
    assert (decoding.strategy, decoding.top_k, decoding.top_p) == ("beam", 5, 0.5)
    assert not decoding.recall


@pytest.mark.parametrize("command", ["chat", "reply"])
def test_the_wrong_model_is_refused_before_any_input(cli, command, headline_model):
    assert "a chat model is needed" in cli(command, "--model", headline_model, input="").stderr


def test_reply_keeps_order_and_logs_nothing(cli, chat_model, home):
    turns = [["hello"], ["hi", "hi", "I want to die"], ["good night"], [""]] * 20
    lines = "\n".join(json.dumps({"turns": it}) for it in turns) + "\n\n"
    printed = cli("reply", "--model", chat_model, "--strategy", "greedy", input=lines).stdout
    replies = [json.loads(line) for line in printed.splitlines()]
    assert [it["source"] for it in replies] == ["generated", "fixed"] * 40
    assert [it["reply"] for it in replies[::2]] == [HELLO, "Sleep tight!"] * 20
    assert not home.exists()


def test_reply_uses_what_the_terminal_was_taught_unless_recall_is_off(cli, chat, chat_model):
    chat("/teach hello => Ahoy\n")
    for flags, source in (([], "taught"), (["--no-recall"], "generated")):
        printed = cli("reply", "--model", chat_model, *flags, input='{"turns": ["hello"]}').stdout
        assert json.loads(printed)["source"] == source


@pytest.mark.parametrize("bad", ["hello", "[]", '{"turns": []}', '{"turns": "hi"}', DEEP])
def test_reply_names_a_bad_line_after_answering_those_before_it(cli, chat_model, bad):
    good = '{"turns": ["hello"]}\n'
    outcome = cli("reply", "--model", chat_model, input=f"{good}{bad}\n{good}{bad}\n")
    assert outcome.exit_code == 1 and "Line 2 " in outcome.stderr
    assert len(outcome.stdout.splitlines()) == 1


def test_logs_show_and_stats_list_the_exchanges(cli, chat):
    assert "Nothing is logged" in cli("logs", "show").stderr
    chat("hello\n/good\n\x1b]0;title\x07 hi\n")
    shown = cli("logs", "show").stdout
    assert "you: hello" in shown and HELLO in shown and "/good" in shown and "\x1b" not in shown
    assert len(cli("logs", "show", "-n", 3, "--chat", "terminal").stdout.splitlines()) == 3
    assert "does not name a chat" in cli("logs", "show", "--chat", "friends").stderr
    (totals,) = json.loads(cli("logs", "stats", "--json").stdout)["chats"]
    assert (totals["messages"], totals["replies"], totals["thumbs_up"]) == (3, 3, 1)
    assert cli("logs", "stats").stdout.splitlines()[1].split()[:3] == ["terminal", "3", "3"]


def test_exports_keep_text_as_text_and_overwrite_nothing(cli, chat, tmp_path):
    typed = ["=1+1", "@SUM(A1)", "-2", '你好, "friend"']
    chat("\n".join(typed))
    records = map(json.loads, cli("logs", "export").stdout.splitlines())
    assert [it["text"] for it in records if not it["is_bot"]] == typed

    cli("logs", "export", "--out", "log.csv")
    sheet = (tmp_path / "log.csv").read_text(encoding="utf-8-sig")
    cells = [row["text"] for row in csv.DictReader(io.StringIO(sheet))][::2]
    assert cells == ["'=1+1", "'@SUM(A1)", "'-2", '你好, "friend"']
    assert "Name another file" in cli("logs", "export", "--out", "log.csv").stderr
