"""The errors that people, rather than programmers, are meant to read."""


class ChinwagError(Exception):
    """A problem the user can mend. The message names the cause and the mend."""
