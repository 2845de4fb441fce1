"""python-telegram-bot's `Bot`, on aiohttp, with its failures put into words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from telegram import Bot, ChatMember
from telegram.error import Conflict, InvalidToken, NetworkError, RetryAfter, TelegramError, TimedOut
from telegram.request import BaseRequest, RequestData

from bots.accounts import TelegramAccount
from bots.adapter import Refused
from core.errors import ChinwagError

# Long, because sending again after a time-out may say the same thing twice.
TIMEOUT_SECONDS = 20.0
UPDATE_KINDS = ("message", "edited_message", "callback_query", "my_chat_member")


class SecondPoller(ChinwagError):
    pass


class Client(Bot):
    def __init__(self, account: TelegramAccount) -> None:
        os.environ["PTB_TIMEDELTA"] = "true"  # the library's way to opt out of deprecated seconds
        transport = _Transport(account.api_url)
        super().__init__(
            account.token,
            f"{account.api_url}/bot",
            request=transport,
            get_updates_request=transport,
        )

    async def poll(self, offset: int | None, seconds: int) -> list[dict[str, Any]]:
        """Unparsed, as one update that the library can't read fails all of `get_updates`."""
        query = {"offset": offset, "timeout": seconds, "allowed_updates": UPDATE_KINDS}
        batch = await self._post("getUpdates", query, read_timeout=seconds + TIMEOUT_SECONDS)
        return cast("list[dict[str, Any]]", batch)

    async def is_admin(self, chat_id: int, user_id: int) -> bool:
        """Reads the status alone, as an admin's list of rights changes from version to version."""
        member = await self._post("getChatMember", {"chat_id": chat_id, "user_id": user_id})
        status = cast("dict[str, Any]", member)["status"]
        return status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR)


def seconds_to_wait(error: RetryAfter) -> float:
    return cast("timedelta", error.retry_after).total_seconds()


@contextmanager
def explained() -> Iterator[None]:
    """The library's own messages can hold the token, so none is passed on."""
    try:
        yield
    except InvalidToken:
        raise Refused(
            "Telegram rejected the token: it is wrong or was revoked. "
            "Get one from @BotFather, set TELEGRAM_BOT_TOKEN and start again."
        ) from None
    except Conflict:
        raise SecondPoller(
            "Another program is polling Telegram with this token, or has set a webhook. "
            "Stop the other one, or give each its own bot."
        ) from None
    except TelegramError as error:
        raise ChinwagError(
            f"Telegram can't be reached ({type(error).__name__}). "
            "If this lasts, check the network and CHINWAG_TELEGRAM_API_URL."
        ) from error


class _Transport(BaseRequest):
    """With the default, httpx, the work around each reply takes half as much CPU again."""

    def __init__(self, api_url: str) -> None:
        url = urlsplit(api_url)
        self._proxy = None if proxy_bypass(url.netloc) else getproxies().get(url.scheme)
        self._session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> float:
        return TIMEOUT_SECONDS

    async def initialize(self) -> None:
        if self._session is None:
            self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=256))

    async def shutdown(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        assert self._session is not None
        seconds = read_timeout if isinstance(read_timeout, float) else TIMEOUT_SECONDS
        try:
            async with self._session.request(
                method,
                url,
                data=request_data.json_parameters if request_data else None,
                proxy=self._proxy,
                timeout=aiohttp.ClientTimeout(seconds, connect=TIMEOUT_SECONDS / 2),
            ) as response:
                return response.status, await response.read()
        except aiohttp.ClientError as error:  # such as a time-out before anything was sent
            raise NetworkError(type(error).__name__) from None
        except TimeoutError:
            raise TimedOut from None
