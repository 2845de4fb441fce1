"""How the bundled models are made: `python -m training.starters NAME DATA`."""
