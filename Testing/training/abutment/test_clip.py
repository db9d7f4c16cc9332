import sys

import pytest
import torch

from dentalscan.errors import DentalScanError
from Training.abutment.data import clip


def test_shipped_prompts_need_no_clip_and_tell_neighbouring_teeth_apart(monkeypatch):
    monkeypatch.setitem(sys.modules, "open_clip", None)
    embeddings = clip.embed_prompts(["OSSTEM R"])
    assert len(embeddings) == 32 + 32 + 1
    assert torch.cosine_similarity(embeddings["Bottom-45 OSSTEM R"], embeddings["Bottom-46 OSSTEM R"], dim=0) < 0.97


def test_a_new_system_says_that_it_needs_clip(monkeypatch):
    monkeypatch.setitem(sys.modules, "open_clip", None)
    with pytest.raises(DentalScanError, match=r"DENTIUM S.*needs CLIP"):
        clip.embed_prompts(["DENTIUM S"])


def test_the_shipped_embeddings_are_clips_own():
    try:
        (fresh,) = clip.encode(["Bottom-45 OSSTEM R"])
    except DentalScanError as error:
        pytest.skip(str(error))
    tensors, config = clip.load_weights(clip.SHIPPED_PROMPTS, "prompt")
    stored = tensors["embeddings"][config["texts"].index("Bottom-45 OSSTEM R")].float()
    torch.testing.assert_close(stored, fresh, atol=1e-3, rtol=0)
