import asyncio
import shutil
from pathlib import Path

import pytest

from core.model_folder import WEIGHTS


@pytest.fixture
def doctor(telegram, discord, models, cli, monkeypatch):
    monkeypatch.setattr("chinwag.checkup.starter_for", lambda *_: Path(models["CHINWAG_MODEL"]))
    monkeypatch.setattr("chinwag.program_log.start_logging", lambda _: None)  # it is process-wide

    async def run(**changes):
        for name, value in (models | telegram.env | discord.env | changes).items():
            monkeypatch.setenv(name, value)
        result = await asyncio.to_thread(cli, "doctor")
        failures = [line for line in result.stdout.splitlines() if line.startswith("FAIL")]
        assert result.exit_code == (1 if failures else 0)
        return result.stdout, failures

    return run


async def test_a_sound_set_up_passes_without_disturbing_a_running_bot(doctor, telegram, discord):
    report, failures = await doctor()
    assert failures == []
    assert all(word in report for word in ("@chinwag_bot", "/setprivacy", "oauth2", "key"))
    assert not (telegram.calls["getUpdates"] or discord.calls["identify"])


async def test_every_fault_is_found_in_one_run_and_given_its_mend(
    doctor, discord, headline_model, tmp_path
):
    await doctor()
    damaged = shutil.copytree(headline_model, tmp_path / "damaged")
    (damaged / WEIGHTS).write_bytes(b"")
    discord.application = {"interactions_endpoint_url": "https://example.org"}
    report, failures = await doctor(
        TELEGRAM_BOT_TOKEN="1:wrong-token",
        CHINWAG_DISCORD_CHANNELS="5",
        CHINWAG_KEY="another key",
        CHINWAG_HEADLINE_MODEL=str(damaged),
    )
    mends = ("@BotFather", "Message Content Intent", "Endpoint URL", "right key", "train it again")
    assert all(mend in failure for mend, failure in zip(mends, failures, strict=True))
    assert "wrong-token" not in report
