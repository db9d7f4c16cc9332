"""CLIP embeddings of prompts. Those of the shipped catalogue are stored, so only a new system needs open_clip."""

from collections.abc import Iterable
from pathlib import Path

import torch
from torch.nn import functional

from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.ssa3d.prompts import implant_text, prompt_texts
from dentalscan.errors import DentalScanError
from dentalscan.resources import RESOURCES
from dentalscan.teeth.numbers import ARCH
from dentalscan.weights import load_weights, save_weights

SHIPPED_PROMPTS = RESOURCES / "weights" / "clip-prompts.safetensors"
CLIP_MODEL, CLIP_PRETRAINED = "ViT-B-32-quickgelu", "openai"
_KIND = "prompt"


def embed_prompts(implants: Iterable[str]) -> dict[str, torch.Tensor]:
    """The (512,) embedding of every text for these implants and any tooth.

    Raw embeddings of two prompts have a cosine near 0.99. So each has the shipped mean of its form taken away, and is
    then scaled to a mean square of one.
    """
    tensors, config = load_weights(SHIPPED_PROMPTS, _KIND)
    raw = dict(zip(config["texts"], tensors["embeddings"].float(), strict=True))
    forms = _forms(implants)
    if new := [text for text in forms if text not in raw]:
        raw |= dict(zip(new, encode(new), strict=True))
    centred = torch.stack([raw[text] - tensors["means"][form] for text, form in forms.items()])
    return dict(zip(forms, functional.normalize(centred) * centred.shape[1] ** 0.5, strict=True))


def write_prompts(path: Path) -> None:
    """Encode the shipped catalogue's prompts."""
    forms = _forms(implant_text(part.system, part.series) for part in load_catalogue().parts)
    embeddings, form = encode(list(forms)), torch.tensor(list(forms.values()))
    means = torch.stack([embeddings[form == each].mean(dim=0) for each in form.unique()])
    config = {"model": CLIP_MODEL, "pretrained": CLIP_PRETRAINED, "texts": list(forms)}
    save_weights(path, _KIND, {"embeddings": embeddings.half(), "means": means}, config)


def encode(texts: list[str]) -> torch.Tensor:
    """(N, 512) unit embeddings from CLIP's frozen text encoder, which open_clip downloads on first use."""
    try:
        import open_clip

        model = open_clip.create_model(CLIP_MODEL, pretrained=CLIP_PRETRAINED).eval()
    except (ImportError, OSError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise DentalScanError(f"the prompt {texts[0]!r} is new and needs CLIP, which did not load ({cause})") from error
    with torch.no_grad():
        return model.encode_text(open_clip.get_tokenizer(CLIP_MODEL)(texts), normalize=True)


def _forms(implants: Iterable[str]) -> dict[str, int]:
    """Every text, and which of a prompt's three tokens it is."""
    prompts = (
        prompt_texts(tooth, implant) for implant in sorted(set(implants)) for row in ARCH.values() for tooth in row
    )
    return {text: form for texts in prompts for form, text in enumerate(texts)}
