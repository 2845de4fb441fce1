"""How good the models are. docs/quality.md has the results and the method."""
