"""Numbering the teeth of each scan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dentalscan.segmentation.exports import check_kinds, export
from dentalscan.segmentation.pipeline import segment
from dentalscan.segmentation.result import Segmentation, Tooth
from dentalscan.segmentation.storage import save_segmentation
from dentalscan.study.job import CaseResult, Job
from dentalscan.teeth.notation import label, parse_notation, with_alternative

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
        parse_notation(self.notation)

    def run(self, scan: Path, folder: Path, stem: str) -> CaseResult:
        options = {name: getattr(self, name) for name in ("jaw", "weights", "device", "units", "pin", "ignore_labels")}
        return self._write(segment(scan, **options), folder, stem)

    def _write(self, segmentation: Segmentation, folder: Path, stem: str) -> CaseResult:
        def draw(size: int) -> "Image":
            from dentalscan.segmentation.picture import draw_segmentation

            return draw_segmentation(segmentation, size, self.notation)

        def written(numbers: Iterable[int]) -> str:
            return " ".join(label(number, self.notation) for number in numbers)

        save_segmentation(segmentation, folder, stem)
        export(segmentation, folder, stem, self.exports)
        if self.picture:
            from dentalscan.mesh.render.picture import save_picture

            save_picture(folder / f"{stem}.png", draw(900))
        teeth = segmentation.teeth
        choices = [with_alternative(t.number, t.alternative, self.notation) for t in teeth if t.alternative]
        summary = {
            "jaw": segmentation.jaw,
            "notation": self.notation,
            "count": len(teeth),
            "teeth": written(tooth.number for tooth in teeth),
            "missing": written(segmentation.missing),
            "absent_third_molars": written(segmentation.absent_third_molars),
            "doubtful": written(tooth.number for tooth in teeth if tooth.doubtful),
            "alternatives": ", ".join(choices),
            "lowest_confidence": min((round(float(c), 3) for c in segmentation.confidence.values()), default=None),
        }
        headline = f"{segmentation.jaw} jaw, {len(teeth)} {'tooth' if len(teeth) == 1 else 'teeth'}"
        if summary["missing"]:
            headline += f", missing {summary['missing']}"
        if doubtful := [with_alternative(t.number, t.alternative, self.notation) for t in teeth if t.doubtful]:
            headline += f", doubtful {', '.join(doubtful)}"
        if self.notation.upper() != "FDI":
            headline += f" ({self.notation} notation)"
        rows = [_row(tooth, segmentation.jaw, self.notation) for tooth in teeth]
        return CaseResult(summary, headline, segmentation.warnings, draw, rows)


def _row(tooth: Tooth, jaw: str, notation: str) -> dict[str, Any]:
    """A tooth's row in the study's table of teeth."""
    sizes = {f"{name}_mm": round(size, 2) for name, size in zip(("width", "depth", "height"), tooth.size, strict=True)}
    return {
        "jaw": jaw,
        "fdi": tooth.number,
        "tooth": label(tooth.number, notation),
        "number_source": "entered" if tooth.confidence is None else "predicted",
        "confidence": None if tooth.confidence is None else round(tooth.confidence, 3),
        "alternative": tooth.alternative and label(tooth.alternative, notation),
        **sizes,
    }
