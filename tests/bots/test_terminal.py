"""`chinwag chat` at a real terminal."""

import os
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")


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
