"""The conversation itself: when to speak, what to say, and the chat commands."""
