"""Every test here runs on SQLite, and on PostgreSQL too when the environment names a server."""

import asyncio
import os
import secrets

import asyncpg
import pytest
from sqlalchemy import make_url

from core.store import open_store

POSTGRES = os.environ.get("CHINWAG_TEST_POSTGRES_URL")


async def run_sql(url, statement):
    connection = await asyncpg.connect(url)
    await connection.execute(statement)
    await connection.close()


@pytest.fixture(scope="session")
def scratch_postgres():
    if not POSTGRES:
        pytest.skip("CHINWAG_TEST_POSTGRES_URL is not set")
    name = f"chinwag_{secrets.token_hex(4)}"
    asyncio.run(run_sql(POSTGRES, f"CREATE DATABASE {name}"))
    yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
    asyncio.run(run_sql(POSTGRES, f"DROP DATABASE {name} WITH (FORCE)"))


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "sqlite":
        return None
    url = request.getfixturevalue("scratch_postgres")
    asyncio.run(run_sql(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public"))
    return url


@pytest.fixture
def reopen(tmp_path, database_url):
    """Opens the same store again, as another process would."""

    def open_it(**options):
        return open_store(tmp_path / "home", tmp_path / "key", database_url=database_url, **options)

    return open_it


@pytest.fixture
async def store(reopen):
    async with reopen() as store:
        yield store
