import json

import pytest

from training.readers import ReadOptions, Tally, read_conversations


@pytest.fixture
def tally():
    return Tally()


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or JSON under a name that gives no hint of the format."""

    def save(content, name="data"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save, tally, tmp_path):
    """The turns of each conversation in some content, or at a path."""

    def read(content, **options):
        path = content if isinstance(content, type(tmp_path)) else save(content)
        return [list(c.turns) for c in read_conversations([path], tally, ReadOptions(**options))]

    return read
