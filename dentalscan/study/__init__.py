"""Either job over folders and lists of scans, on every core or on a cluster. Importing this loads no torch.

>>> study = run_study(SegmentationJob(exports=("stl",)), ["scans"], "out")
>>> [outcome.message for outcome in study.failed]
"""

from dentalscan.study.abutment_job import AbutmentJob
from dentalscan.study.outcome import Outcome, Study
from dentalscan.study.running import run_study
from dentalscan.study.segmentation_job import SegmentationJob

__all__ = ["AbutmentJob", "Outcome", "SegmentationJob", "Study", "run_study"]
