"""The two ways a command fails. Each message says what failed, why, and what to do."""


class ShipError(Exception):
    """A build or a check failed."""

    exit_status = 1


class InputError(ShipError):
    """Bad usage, or a mistake in a file of the user's."""

    exit_status = 2
