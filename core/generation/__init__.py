"""Turning a model folder into replies, headlines and free text."""
