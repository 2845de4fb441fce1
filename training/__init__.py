"""From files and logs to trained, measured models."""
