import asyncio
from contextlib import asynccontextmanager

import pytest

from bots import adapter, delivery
from chinwag.service import make_adapters
from chinwag.settings import load_settings
from chinwag.wiring import open_engine
from tests.standins import Discord, Telegram, eventually
from tests.store.conftest import scratch_postgres  # noqa: F401


@pytest.fixture
def models(chat_model, headline_model):
    """The environment that makes `serve` use the tiny models."""
    return {"CHINWAG_MODEL": str(chat_model), "CHINWAG_HEADLINE_MODEL": str(headline_model)}


@pytest.fixture
async def telegram():
    async with Telegram() as server:
        yield server


@pytest.fixture
async def discord():
    async with Discord() as server:
        yield server


@pytest.fixture(params=[Telegram, Discord])
async def platform(request):
    async with request.param() as server:
        yield server


@pytest.fixture
def run_bot(chat_model, monkeypatch):
    """Serve one stand-in from this process: real library, engine and database, shorter pauses."""
    monkeypatch.setattr(delivery, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(adapter, "DRAIN_SECONDS", 1)

    @asynccontextmanager
    async def run(server, *, waits=True, **flags):
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        server.forget_client()
        settings = load_settings(model=chat_model, **flags)
        async with open_engine(settings) as engine:
            (bot,) = make_adapters(settings, engine, [server.platform])
            running = asyncio.create_task(bot.run())
            try:
                if waits:
                    await eventually(lambda: server.is_connected and not bot.problem)
                yield bot
            finally:
                running.cancel()
                await asyncio.wait([running])

    return run
