"""Adapters that translate between a platform and the engine."""
