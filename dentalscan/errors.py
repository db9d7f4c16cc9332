"""The errors that users are meant to read."""


class DentalScanError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and, where there is one, the file."""


class DiskFull(DentalScanError):
    """Nothing more can be written, so a study stops at once instead of failing case by case."""

    @classmethod
    def at(cls, place: object) -> "DiskFull":
        """The error for a file or folder."""
        return cls(f"{place}: cannot be written, because the disk is full; make room, or use another folder")
