"""The error that users are meant to read."""


class InputError(ValueError):
    """The data, a setting or a folder cannot be used; the message gives the cause and remedy."""
