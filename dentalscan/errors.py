"""The error that users are meant to read."""


class DentalScanError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and, where there is one, the file."""
