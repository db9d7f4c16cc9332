"""How long work tells its caller where it is."""

from collections.abc import Callable

# It is told each stage's name as that starts, and the share of the work that is done.
Progress = Callable[[str, float], None]


def no_progress(stage: str, share: float) -> None:
    """The `Progress` of a caller who does not ask."""
