"""What became of each case."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Outcome:
    """One case: "done" now, "kept" from an earlier run, or "failed".

    `name` is the stem of its files. `message` is one line: what was found or, after a failure, the file and the cause.
    """

    name: str
    scan: Path
    status: Literal["done", "kept", "failed"]
    message: str
    files: tuple[Path, ...] = ()
    summary: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    thumbnail: Path | None = None
    teeth: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Study:
    """The outcomes in the order of the inputs. A single scan, named by itself, gets no summary or contact sheet."""

    outcomes: tuple[Outcome, ...]
    summary_path: Path | None = None
    contact_sheet_paths: tuple[Path, ...] = ()
    teeth_path: Path | None = None

    @property
    def failed(self) -> tuple[Outcome, ...]:
        """The cases that have no result."""
        return tuple(outcome for outcome in self.outcomes if outcome.status == "failed")

    @property
    def contact_sheet_path(self) -> Path | None:
        """The contact sheet's first page."""
        return self.contact_sheet_paths[0] if self.contact_sheet_paths else None
