"""One case, as it is handed to whichever process runs it."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from dentalscan.errors import DentalScanError, DiskFull
from dentalscan.files.placing import FinishedFiles
from dentalscan.files.publishing import Destination, gathering
from dentalscan.study.job import Job

THUMBNAIL_SIZE = 320


@dataclass(frozen=True)
class Assignment:
    """The case at `index` of its study. All paths are absolute.

    `thumbnail` is where the contact sheet's picture goes within the results, if there is to be one.
    """

    index: int
    job: Job
    scan: Path
    destination: Destination
    thumbnail: str | None


# A case's finished files, or why there are none.
Answer = FinishedFiles | DentalScanError


def perform(assignment: Assignment, progress: object = None) -> Answer:
    """Run a case in a new folder, so that a second attempt cannot meet what a killed one left. Never raises."""
    destination = replace(assignment.destination, folder=assignment.destination.folder / secrets.token_hex(4))
    try:
        with gathering(destination) as made:
            result = assignment.job.run(assignment.scan, destination.folder, destination.stem)
        if assignment.thumbnail:
            from dentalscan.mesh.render.picture import save_picture

            save_picture(destination.folder / assignment.thumbnail, result.draw(THUMBNAIL_SIZE))
    except DiskFull as error:
        return DiskFull(str(error))
    except DentalScanError as error:
        return DentalScanError(str(error))
    except MemoryError:
        return DentalScanError("there is not enough memory; use fewer workers")
    except Exception as error:
        return DentalScanError(f"failed unexpectedly with {type(error).__name__}: {error}")
    made.notes = {"summary": result.summary, "headline": result.headline, "warnings": list(result.warnings)}
    made.notes["teeth"] = list(result.teeth)
    return made
