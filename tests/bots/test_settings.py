from pathlib import Path

import pytest

from chinwag.settings import Settings, load_settings, variable_for
from core.errors import ChinwagError

ROOT = Path(__file__).parents[2]


def test_flags_beat_the_environment_which_beats_dotenv_which_beats_toml(monkeypatch):
    Path("chinwag.toml").write_text("top_k = 1\nseed = 1\ncandidates = 1\ntemperature = 1")
    Path(".env").write_text("CHINWAG_TOP_K=2\nCHINWAG_SEED=2\nCHINWAG_CANDIDATES=2")
    monkeypatch.setenv("CHINWAG_TOP_K", "3")
    monkeypatch.setenv("CHINWAG_SEED", "3")
    decoding = load_settings(top_k=4, seed=None).decoding
    chosen = decoding.top_k, decoding.seed, decoding.candidates, decoding.temperature
    assert chosen == (4, 3, 2, 1)


def test_dotenv_from_notepad_reads_like_a_clean_one():
    Path(".env").write_bytes(b'\xef\xbb\xbfTELEGRAM_BOT_TOKEN = "1:a" \r\nPOSTGRES_PASSWORD=x\r\n')
    assert load_settings().telegram.token == "1:a"


def test_the_example_file_changes_nothing():
    defaults = load_settings()
    Path(".env").write_text((ROOT / ".env.example").read_text())
    assert load_settings() == defaults
    assert defaults.telegram is None
    assert not defaults.discord_training_permitted


@pytest.mark.parametrize("written", ["telegram:-1,5", "telegram:-1, 5", '["telegram:-1", 5]'])
def test_a_list_may_be_written_in_any_usual_way(written, monkeypatch):
    monkeypatch.setenv("CHINWAG_ALLOWED_CHATS", written)
    assert load_settings().allowed_chats == {"telegram:-1", "5"}


@pytest.mark.parametrize(
    ("file", "content", "named"),
    [
        (".env", b"CHINWAG_DEVICE=gpu", "CHINWAG_DEVICE"),
        (".env", b"CHINWAG_TEMPERATURE=9", "from 0 to 2"),
        (".env", b"CHINWAG_ALLOWED_CHATS=my group", "telegram:-100123"),
        (".env", b"CHINWAG_ALLOWED_CHAT=5", "CHINWAG_ALLOWED_CHATS"),
        (".env", b"CHINWAG_ALLOWLIST=5", "CHINWAG_ALLOWED_CHATS"),
        (".env", b"ALLOWED_CHATS=5", "CHINWAG_ALLOWED_CHATS"),
        (".env", b"CHINWAG_ALLOWED_CHATS: 5", "CHINWAG_ALLOWED_CHATS=value"),
        (".env", b"export CHINWAG_ALLOWED_CHATS 5", "CHINWAG_ALLOWED_CHATS=value"),
        (".env", b"CHINWAG_ALLOWED_CHATS\n5", "CHINWAG_ALLOWED_CHATS=value"),
        (".env", b"CHINWAG_TELEGRAM_API_URL=localhost", "http://"),
        (".env", b"DISCORD_BOT_TOKEN=Bot hunter2", "DISCORD_BOT_TOKEN"),
        (".env", "CHINWAG_SEED=1".encode("utf-16"), "UTF-8"),
        ("chinwag.toml", b"temprature = 1", "temperature"),
        ("chinwag.toml", b"device = cpu", "line 1"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it_and_no_secret(file, content, named):
    Path(file).write_bytes(content)
    with pytest.raises(ChinwagError, match=named) as caught:
        load_settings()
    assert "\n" not in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_misspelt_variable_is_refused_but_an_unrelated_one_is_not(monkeypatch):
    monkeypatch.setenv("CHINWAG_SERVICE_HOST", "set by Kubernetes")
    load_settings()
    monkeypatch.setenv("CHINWAG_ALLOWED_CHAT", "5")
    with pytest.raises(ChinwagError, match="Is it CHINWAG_ALLOWED_CHATS"):
        load_settings()


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs" / "settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{variable_for(name)}`" not in manual] == []


@pytest.mark.parametrize("name", ["CHINWAG_ALLOWLIST", "ALLOWED_CHATS"])
def test_a_misnamed_list_of_chats_is_refused_in_the_environment_too(monkeypatch, name):
    monkeypatch.setenv(name, "5")
    with pytest.raises(ChinwagError, match="CHINWAG_ALLOWED_CHATS"):
        load_settings()
