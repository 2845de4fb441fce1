"""Which chats can be learned from, and which are due."""

from core.errors import ChinwagError
from core.events import TERMINAL, Chat
from core.store import Store
from core.store.jobs import PAIRS_PER_RETRAIN


async def known_chat(store: Store, key: str) -> Chat:
    chat = Chat.from_key(key)
    if record := await store.chats.find(chat.key):
        return record.chat
    if moved_to := (await store.chats.moves()).get(chat.key):
        raise ChinwagError(f"{key} has become a supergroup. Name it {moved_to}.")
    if chat != TERMINAL:
        raise ChinwagError(f"Nothing is stored for {key}. `chinwag logs stats` lists the chats.")
    return chat


async def learning_chat(store: Store, key: str) -> Chat:
    if not store.consents.may_learn_on(Chat.from_key(key).platform):
        raise ChinwagError(
            "Discord forbids training on its messages. If you hold its permission, set "
            "CHINWAG_DISCORD_TRAINING_PERMITTED=true."
        )
    chat = await known_chat(store, key)
    if not await store.consents.learnable(chat):
        raise ChinwagError(f"Nobody in {key} has opted in. Members agree there with /optin.")
    return chat


async def is_due(store: Store, chat: Chat) -> bool:
    has_enough = await store.statistics.fresh_material(chat) >= PAIRS_PER_RETRAIN
    return has_enough and await store.versions.has_room_for(chat)


async def due_groups(store: Store) -> list[Chat]:
    return [chat for chat in await store.consents.groups() if await is_due(store, chat)]
