from importlib import import_module
from pathlib import Path

from benchmarks.shell import chinwag

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def test_every_benchmark_still_finds_what_it_imports():
    files = [*BENCHMARKS.glob("*.py"), *BENCHMARKS.glob("quality/*.py")]
    names = [".".join(it.relative_to(BENCHMARKS.parent).with_suffix("").parts) for it in files]
    assert len(list(map(import_module, names))) > 10


def test_a_benchmark_leaves_the_operators_database_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("CHINWAG_DATABASE_URL", f"sqlite:///{tmp_path / 'theirs.db'}")
    assert chinwag("chat", stdin="hello\n").strip()
    assert not (tmp_path / "theirs.db").exists()
