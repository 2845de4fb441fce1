"""Texts that were deleted, edited or untaught one by one, so that a restore can drop them again.

Each is known by the random nonce that it was encrypted with, which says nothing about the text,
its author or its chat, and is the same in every backup.
"""

from collections.abc import Collection

from sqlalchemy import Column, ColumnElement, LargeBinary, delete, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from core.store.cipher import FORMAT, NONCE_BYTES
from core.store.database import Database
from core.store.schema import blocked, messages, retractions, taught


class Retractions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def note(
        self, connection: AsyncConnection, text: Column[bytes], *rows: ColumnElement[bool]
    ) -> None:
        """Call this before the rows are deleted, or their `text` is replaced."""
        found = select(_nonce(text)).where(*rows)
        noted = self._database.insert(retractions).from_select(["nonce"], found)
        await connection.execute(noted.on_conflict_do_nothing())

    async def replay(self, nonces: Collection[bytes]) -> None:
        if not nonces:
            return
        async with self._database.write() as connection:
            noted = self._database.insert(retractions).on_conflict_do_nothing()
            await connection.execute(noted, [{"nonce": nonce} for nonce in nonces])
            for text in (messages.c.text, taught.c.reply, blocked.c.phrase):
                is_retracted = _nonce(text).in_(select(retractions.c.nonce))
                await connection.execute(delete(text.table).where(is_retracted))


def _nonce(text: Column[bytes]) -> ColumnElement[bytes]:
    return func.substr(text, len(FORMAT) + 1, NONCE_BYTES, type_=LargeBinary)
