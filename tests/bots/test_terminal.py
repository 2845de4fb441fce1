"""`chinwag chat` at a real terminal."""

import os
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")


@pytest.mark.parametrize("way", ["Ctrl-C", "Ctrl-D", "/quit"])
def test_however_it_is_left_the_shell_gets_a_fresh_line(way, chat_model):
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "chinwag", "chat", "--model", chat_model]
    with subprocess.Popen(
        command, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as chat:
        shown = b""
        while not shown.endswith(b"you> "):
            shown += chat.stdout.read1() or pytest.fail(shown.decode())
        if way == "Ctrl-C":
            chat.send_signal(signal.SIGINT)
        else:
            os.write(keyboard, b"\x04" if way == "Ctrl-D" else b"/quit\n")
        after_prompt = chat.stdout.read()
    os.close(keyboard)
    os.close(terminal)
    assert after_prompt == (b"" if way == "/quit" else b"\n")  # the terminal echoes Enter itself
    assert chat.returncode == (130 if way == "Ctrl-C" else 0)


def test_the_up_arrow_repeats_a_line_and_ctrl_c_gives_the_echo_back(chat_model):
    pytest.importorskip("readline")
    keyboard, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)

    def until_the_prompt():
        shown = b""
        while not shown.endswith(b"you> "):
            shown += os.read(keyboard, 1024)
        return shown

    command = [sys.executable, "-m", "chinwag", "chat", "--model", chat_model]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as chat:
        until_the_prompt()
        for keys in (b"/reset\n", b"\x1b[A\n"):
            os.write(keyboard, keys)
            assert b"Starting afresh" in until_the_prompt()
        chat.send_signal(signal.SIGINT)
    assert (chat.returncode, termios.tcgetattr(terminal)) == (130, before)
    os.close(keyboard)
    os.close(terminal)
