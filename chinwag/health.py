"""/healthz and /metrics."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from core.errors import ChinwagError

log = logging.getLogger(__name__)

USUAL_PORT = 8377

Problems = Callable[[], Awaitable[dict[str, str | None]]]  # for each part, what ails it


@asynccontextmanager
async def serve_health(host: str, port: int | None, problems: Problems) -> AsyncIterator[None]:
    """Port 0 serves nothing. Only a port that the operator chose has to be free."""

    async def health(_: web.Request) -> web.Response:
        parts = await problems()
        is_well = not any(parts.values())
        report = {"ok": is_well} | {part: problem or "ok" for part, problem in parts.items()}
        return web.json_response(report, status=200 if is_well else 503)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/healthz", health), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if port != 0:
            await _listen(runner, host, port)
        yield
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int | None) -> None:
    address = f"{host}:{port or USUAL_PORT}"
    try:
        await web.TCPSite(runner, host, port or USUAL_PORT).start()
    except OSError:
        trouble = f"{address} is in use or not allowed. Set CHINWAG_HEALTH_PORT to a free port."
        if port:
            raise ChinwagError(trouble) from None
        log.warning("Running without /healthz and /metrics: %s", trouble)
    else:
        log.info("Health and metrics at http://%s/healthz and /metrics", address)
