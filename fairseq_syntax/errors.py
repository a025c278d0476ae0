"""The exception type for errors that are reported to the user."""


class InputError(ValueError):
    """Invalid user input, such as a file or a flag. Commands print the message, not a traceback."""
