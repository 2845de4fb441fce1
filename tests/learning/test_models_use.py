import shutil

import pytest

from chinwag import shelves
from core.model_folder import REPORT, read_info


def test_a_chat_gets_a_copy_that_outlives_the_original(cli, chat_model, home, tmp_path):
    friends = shutil.copytree(chat_model, tmp_path / "friends")
    assert cli("models", "use", friends).exit_code == 0
    shutil.rmtree(friends)
    assert cli("chat", input="what is your name?\n").stdout == "They call me Chinwag.\n"
    (copy,) = (home / shelves.CHOSEN).iterdir()
    assert not (copy / REPORT).exists()

    cli("models", "use", "default")
    assert not copy.exists()


def test_the_kind_of_model_decides_what_it_serves(cli, headline_model):
    assert "/headline" in cli("models", "use", headline_model, "--chat", "telegram:-5").stdout
    listed = cli("models", "list", "--chat", "telegram:-5").stdout
    assert "own headline model" in listed
    assert read_info(headline_model).version in listed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["models", "use", "nowhere"], "not a model folder"),
        (["models", "use", "default", "--chat", "friends"], "does not name a chat"),
        (["models", "show"], "base model"),
        (["models", "rollback", "--chat", "telegram:-5"], "Nothing is stored"),
        (["retrain", "--chat", "discord:5"], "permission"),
        (["retrain", "--chat", "terminal", "--force"], "no pairs"),
    ],
)
def test_a_mistake_is_named(cli, on_a_thread, arguments, cause):
    result = cli(*arguments)
    assert result.exit_code == 1
    assert cause in result.stderr
