async def logged_texts(store):
    """What people wrote, as the conversation log has it."""
    return [message.text for message in await store.log.read() if not message.is_bot]
