import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from chinwag.commands.data import app
from tests.readers.samples import FORMATS, TALK

EXAMPLES = Path(__file__).parents[2] / "examples"


def show(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_data_goes_to_stdout_unscrubbed_and_counts_to_stderr(save):
    records, report = show(save("mail?\ta@example.org\nlonely\n"))
    assert records == [{"turns": ["mail?", "a@example.org"]}]
    assert "Read 2 rows" in report and "Skipped 1" in report


@pytest.mark.parametrize(("kind", "text"), [("headline", "A B"), ("text", "A  B\n")])
def test_other_kinds_are_text(save, kind, text):
    assert show(save("A  B\n"), "--kind", kind)[0] == [{"text": text}]


def test_what_it_prints_reads_back_with_its_targets(save):
    records, _ = show(EXAMPLES / "whatsapp.txt", "--speaker", "Fern")
    assert [record.get("targets") for record in records] == [[2], None]
    assert show(save("\n".join(map(json.dumps, records))))[0] == records


def test_discord_exports_share_the_logs_switch(save, monkeypatch):
    monkeypatch.setenv("CHINWAG_DISCORD_TRAINING_PERMITTED", "true")
    assert show(save(FORMATS["discord csv"]))[0] == [{"turns": TALK}]
