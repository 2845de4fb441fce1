"""The two networks, in torch."""
