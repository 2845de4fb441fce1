import shutil

from core.store import migrate, schema


def add_migration(tmp_path, monkeypatch, code):
    """Become a later release, whose one new migration runs `code`."""
    future = shutil.copytree(migrate.MIGRATIONS, tmp_path / "migrations")
    (future / "versions" / "0900_later.py").write_text(
        "import sqlalchemy as sa\n"
        "from alembic import op\n"
        f"revision, down_revision = '0900', '{schema.REVISION}'\n"
        f"def upgrade(): {code}\n"
    )
    monkeypatch.setattr(migrate, "MIGRATIONS", future)
    monkeypatch.setattr(schema, "REVISION", "0900")
