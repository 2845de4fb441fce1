"""A real `chinwag serve` process, pointed at stand-ins."""

import asyncio
import os
import socket
import sys
import tempfile

import aiohttp

from tests.standins.base import eventually

# The child refuses every host but this one, as the tests themselves do.
_LAUNCHER = """
import sys

def stay_local(event, args):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and type(args[1]) is tuple):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0]
        if host not in ("127.0.0.1", "localhost", "::1"):
            raise PermissionError(f"{host} is not this machine")

sys.addaudithook(stay_local)
from chinwag.cli import main
main()
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Service:
    """`args` follow `chinwag serve`; `env` adds to this process's environment."""

    def __init__(self, *servers, args=(), env=None):
        self.servers = servers
        self.args = [str(arg) for arg in args]
        self.health_port = free_port()
        self.env = {"CHINWAG_HEALTH_PORT": str(self.health_port)} | (env or {})
        self.log = ""  # stdout and stderr, over every run
        self.process = None

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            await self.kill()
            raise
        return self

    async def __aexit__(self, kind, *_):
        await (self.kill() if kind else self.stop())
        print(self.log, file=sys.stderr)

    async def start(self):
        """Launch, and wait until it listens to every stand-in."""
        await self.launch()
        await eventually(lambda: self.has_ended or all(s.is_connected for s in self.servers))
        assert not self.has_ended, self.log

    async def launch(self):
        env = {k: v for k, v in os.environ.items() if not k.endswith("_BOT_TOKEN")}
        for server in self.servers:
            server.forget_client()
            env |= server.env
        self._folder = tempfile.TemporaryDirectory()  # away from the checkout's .env
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", _LAUNCHER, "serve", *self.args),
            env=env | self.env,
            cwd=self._folder.name,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        self._reader = asyncio.create_task(self._read())

    @property
    def has_ended(self):
        return self.process.returncode is not None

    async def wait(self):
        """Returns the exit status."""
        await self._reader
        status = await self.process.wait()
        self._folder.cleanup()
        return status

    async def stop(self):
        if not self.has_ended:
            self.process.terminate()
        return await self.wait()

    async def kill(self):
        if not self.has_ended:
            self.process.kill()
        await self.wait()

    async def get(self, path):
        """The status and text of /healthz or /metrics."""
        url = f"http://127.0.0.1:{self.health_port}{path}"
        async with aiohttp.ClientSession() as session, session.get(url) as response:
            return response.status, await response.text()

    async def _read(self):
        async for line in self.process.stdout:
            self.log += line.decode(errors="replace")
