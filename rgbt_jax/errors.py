"""The errors that a user can act on. The command line prints them without a traceback."""


class RgbtError(Exception):
    """Base of every error whose message names the cause and the remedy."""


class InputError(RgbtError, ValueError):
    """A file, folder, array or setting that cannot be used."""


class TrainingError(RgbtError, RuntimeError):
    """A run that must not pass as a result."""
