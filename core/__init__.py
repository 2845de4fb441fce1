"""What every platform shares: models, generation, the chat engine and the store."""
