"""Errors that users see as one line, in place of a traceback."""


class ShiftmonError(ValueError):
    """Bad input. The message names the thing that is wrong and how to fix it."""


class ConfigError(ShiftmonError):
    """A setting or an argument is wrong."""


class DataError(ShiftmonError):
    """A file, table, column or value cannot be used."""
