import re
import shlex

from dentalscan.segmentation.crosstooth.model import load_model, read_model
from dentalscan.segmentation.exports import export
from Testing.data import ROOT
from Testing.shapes import small_jaw
from Training.__main__ import main


def test_the_manuals_commands_run_in_their_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for patient, jaw in (("first", "lower"), ("second", "upper")):
        export(small_jaw(jaw), "labelled", patient, ["teeth3ds"])
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "training.md").read_text(), re.DOTALL)
    for words in map(shlex.split, "".join(blocks).splitlines()):
        brief = ["--max-steps", "1", "--set", "training.variants=0"] if words[4] in ("train", "ablate") else []
        assert main(words[3:] + brief) == 0
    tuned, shipped = read_model(tmp_path / "runs" / "tuned" / "weights.safetensors"), load_model()
    assert tuned.config.calibration == shipped.config.calibration
    assert len(tuned.config.trained_on) == len(shipped.config.trained_on) + 1
    assert (tmp_path / "scores" / "worst.png").exists() and (
        tmp_path / "runs" / "ablations" / "boundary-loss.md"
    ).exists()
