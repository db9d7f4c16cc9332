import json

import numpy as np
import pytest
import torch

import dentalscan
from dentalscan.abutment.ssa3d.inference import load_model
from dentalscan.abutment.ssa3d.prompts import implant_text
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.crosstooth.model import read_model
from dentalscan.segmentation.crosstooth.views import cameras
from dentalscan.segmentation.storage import describe, load_segmentation, save_segmentation
from dentalscan.study import AbutmentJob, SegmentationJob, run_study
from Testing.released import unpack
from Testing.study.jobs import visible


@pytest.fixture
def old(tmp_path):
    return unpack(tmp_path)


def read(path):
    return json.loads(path.read_bytes())


def test_a_segmentation_opens_whole(old):
    then, now = read(old / "study" / "lower.json"), describe(load_segmentation(old / "study" / "lower.vtp"))
    assert all(now[name] == then[name] for name in ("jaw", "pose", "units", "warnings")) and 36 in now["missing"]
    for name in ("number", "confidence", "centroid"):
        assert [tooth[name] for tooth in now["teeth"]] == [tooth[name] for tooth in then["teeth"]]
    assert not now["corrected"]


def test_an_export_gives_its_labels_back(old):
    exported = dentalscan.segment(old / "study" / "vtk" / "case_Lower.vtk")
    assert np.mean(exported.labels == load_segmentation(old / "study" / "lower.vtp").labels) > 0.95


def test_a_study_goes_on_in_its_folder_under_the_same_names(old):
    out = old / "study"
    before, report = sorted([*visible(out), "teeth.csv"]), (out / "lower-36.html").read_bytes()
    for status in ("done", "kept"):
        (outcome,) = run_study(SegmentationJob(exports=["vtk"]), old / "scans", out).outcomes
        assert (outcome.name, outcome.status, visible(out)) == ("lower", status, before)
    assert (out / "lower-36.html").read_bytes() == report


def test_an_abutment_result_keeps_every_field_when_it_is_made_again(old):
    path = old / "study" / "lower-36.json"
    then = read(path)
    job = AbutmentJob(system="OSSTEM", series="R", antagonist=old / "antagonist.ply")
    (outcome,) = run_study(job, old / "scans" / "lower.ply", old / "study").outcomes
    now = read(path)
    assert path in outcome.files and now.keys() >= then.keys()
    assert all(now[name].keys() >= then[name].keys() for name in ("measurements", "transgingival", "tissue_heights"))


def test_a_correction_is_saved_over_the_result_that_it_was_read_from(old):
    path = old / "study" / "lower.vtp"
    assert save_segmentation(editing.renumber(load_segmentation(path), 47, 48), path.parent, "lower")[0] == path


@torch.no_grad()
def test_weights_give_the_same_answers(old):
    expected = read(old / "expected.json")
    network = read_model(old / "tiny-segmentation.safetensors").crosstooth
    scores = network(network.inputs(dentalscan.read_mesh(old / "scans" / "lower.ply"), cameras(1))[0]).classes
    np.testing.assert_allclose(scores.mean(dim=0), expected["mean_class_scores"], atol=1e-4)

    model = load_model(old / "tiny-abutment.safetensors")
    features = np.random.default_rng(0).normal(size=(1, model.network.config.patches, 64, 13)).astype(np.float32)
    sizes, _ = model.run(features, model.text(36, implant_text("OSSTEM", "R"))[None])
    np.testing.assert_allclose(sizes[0], expected["abutment_sizes"], atol=1e-4)
