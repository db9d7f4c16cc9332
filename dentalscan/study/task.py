"""One case, as it is handed to whichever process runs it."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.study.job import Job

THUMBNAIL_SIZE = 320


@dataclass(frozen=True)
class Task:
    """All paths are absolute. `thumbnail` is where the contact sheet's picture goes within the results, if wanted."""

    job: Job
    scan: Path
    stem: str
    workplace: Path
    thumbnail: str | None


@dataclass(frozen=True)
class Answer:
    """The hidden `folder` that holds a case's files, with what the job reported, or else the `problem`."""

    folder: Path | None = None
    report: dict[str, Any] | None = None
    problem: str = ""


def perform(task: Task) -> Answer:
    """Run a case in a new folder, so that a second attempt cannot meet what a killed one left. Never raises."""
    folder = Path(f"{task.workplace}{secrets.token_hex(4)}")
    try:
        result = task.job.run(task.scan, folder, task.stem)
        if task.thumbnail:
            from dentalscan.mesh.picture import save_picture

            save_picture(folder / task.thumbnail, result.draw(THUMBNAIL_SIZE))
    except DentalScanError as error:
        return Answer(problem=str(error))
    except MemoryError:
        return Answer(problem="there is not enough memory; try fewer --workers")
    except Exception as error:
        return Answer(problem=f"failed unexpectedly with {type(error).__name__}: {error}")
    return Answer(folder, {"summary": result.summary, "headline": result.headline, "warnings": list(result.warnings)})
