"""Numbering the teeth of each scan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dentalscan.segmentation.exports import check_kinds, export
from dentalscan.segmentation.notation import label
from dentalscan.segmentation.pipeline import segment
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.storage import save_segmentation
from dentalscan.study.job import Job, Result

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, kw_only=True)
class SegmentationJob(Job):
    """Writes `<stem>.vtp` and `<stem>.json`, the `exports` asked for and, with `picture`, `<stem>.png`.

    `notation` is how pictures and the summary write a tooth. The files always hold FDI numbers.
    A scan that carries labels keeps them, unless `ignore_labels` is set.
    """

    exports: Sequence[str] = ()
    picture: bool = False
    notation: str = "FDI"
    ignore_labels: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "exports", check_kinds(self.exports))
        label(11, self.notation)

    def run(self, scan: Path, folder: Path, stem: str) -> Result:
        options = {name: getattr(self, name) for name in ("jaw", "weights", "device", "units", "pin", "ignore_labels")}
        return self._write(segment(scan, **options), folder, stem)

    def _write(self, segmentation: Segmentation, folder: Path, stem: str) -> Result:
        def draw(size: int) -> "Image":
            from dentalscan.segmentation.picture import draw_segmentation

            return draw_segmentation(segmentation, size, self.notation)

        def written(numbers: Iterable[int]) -> str:
            return " ".join(label(number, self.notation) for number in numbers)

        save_segmentation(segmentation, folder, stem)
        export(segmentation, folder, stem, self.exports)
        if self.picture:
            from dentalscan.mesh.picture import save_picture

            save_picture(folder / f"{stem}.png", draw(900))
        teeth = segmentation.teeth
        summary = {
            "jaw": segmentation.jaw,
            "notation": self.notation,
            "count": len(teeth),
            "teeth": written(tooth.number for tooth in teeth),
            "missing": written(segmentation.missing),
            "doubtful": written(tooth.number for tooth in teeth if tooth.doubtful),
            "lowest_confidence": min((round(float(c), 3) for c in segmentation.confidence.values()), default=None),
        }
        headline = f"{segmentation.jaw} jaw, {len(teeth)} {'tooth' if len(teeth) == 1 else 'teeth'}"
        headline += "".join(f", {kind} {summary[kind]}" for kind in ("missing", "doubtful") if summary[kind])
        headline += f" ({self.notation} notation)" * (self.notation.upper() != "FDI")
        return Result(summary, headline, segmentation.warnings, draw)
