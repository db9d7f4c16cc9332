"""A trained network with all that it needs to answer, and its weights file."""

from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch

from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.ssa3d.features import scan_patches
from dentalscan.abutment.ssa3d.network import SSA3D, NetworkConfig
from dentalscan.abutment.ssa3d.prediction import SHIPPED_WEIGHTS, Estimate, Prediction
from dentalscan.abutment.ssa3d.prompts import implant_text, prompt_texts
from dentalscan.devices import choose_device, run_on
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.process.threads import one_thread_per_operation
from dentalscan.segmentation.result import Segmentation
from dentalscan.weights import load_weights, save_weights

_KIND = "abutment"
_PROMPTS = "prompts"
_WIDEST = 5.0  # mm either way: an interval that holds every stock size


@dataclass(frozen=True, eq=False)
class AbutmentModel:
    """A network and the CLIP embedding of each text that it knows.

    `reach` is how many expected errors each size's interval extends either way, or None if there were too few
    validation sites to tell. `medians` are the training sizes by prompt, the baseline that evaluation compares with.
    """

    network: SSA3D
    embeddings: dict[str, torch.Tensor]
    medians: dict[str, list[float]]
    simulated: bool
    reach: list[float] | None = None

    def text(self, tooth: int, implant: str) -> torch.Tensor:
        """The (3, 512) tokens of a prompt."""
        return torch.stack([self.embeddings[text] for text in prompt_texts(tooth, implant)])

    def run(self, features: np.ndarray, text: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        """(B, 3) sizes and expected errors for (B, P, 64, 13) features and (B, 3, 512) tokens."""
        device = next(self.network.parameters()).device
        with torch.no_grad():
            sizes, spreads = self.network(torch.from_numpy(features).to(device), text.to(device))
        return sizes.cpu().double().numpy(), spreads.cpu().double().numpy()

    def intervals(self, sizes: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """(..., 3, 2) lower and upper ends."""
        half = _WIDEST if self.reach is None else np.minimum(spreads * self.reach, _WIDEST)
        return np.stack([np.maximum(sizes - half, 0), sizes + half], axis=-1)


def save_model(path: Path, model: AbutmentModel) -> None:
    """Write one file from which `load_model` needs nothing else, not even CLIP."""
    tensors = {**model.network.state_dict(), _PROMPTS: torch.stack(list(model.embeddings.values())).half()}
    config = {"network": asdict(model.network.config), "texts": list(model.embeddings), "medians": model.medians}
    save_weights(path, _KIND, tensors, config | {"simulated": model.simulated, "reach": model.reach})


def load_model(path: Path, device: str = "cpu") -> AbutmentModel:
    """Read a weights file."""
    tensors, config = load_weights(path, _KIND)
    try:
        embeddings = dict(zip(config["texts"], tensors.pop(_PROMPTS).float(), strict=True))
        network = SSA3D(NetworkConfig(**config["network"]))
        network.load_state_dict(tensors)
        model = AbutmentModel(network, embeddings, config["medians"], config["simulated"], config["reach"])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise DentalScanError(f"{path}: damaged weights file (its tensors and config do not agree)") from error
    network.to(choose_device(device)).eval()
    return model


@lru_cache(maxsize=2)
def _cached_model(path: Path, modified: int | None, device: str) -> AbutmentModel:
    return load_model(path, device)


def predict(
    segmentation: Segmentation,
    site: Site,
    system: str,
    series: str,
    weights: PathLike | None = None,
    device: str = "auto",
) -> Prediction | None:
    """Estimate the abutment for a gap, or None for a system and series that the weights never saw."""
    work = partial(_predict, segmentation, site, implant_text(system, series), Path(weights or SHIPPED_WEIGHTS))
    with one_thread_per_operation():
        prediction, warnings = run_on(device, work)
    return prediction and replace(prediction, warnings=tuple(warnings))


def _predict(segmentation: Segmentation, site: Site, implant: str, weights: Path, device: str) -> Prediction | None:
    model = _cached_model(weights, weights.stat().st_mtime_ns if weights.is_file() else None, device)
    if implant not in model.embeddings:
        return None
    patches = scan_patches(segmentation, site, model.network.config.patches, model.network.config.crop)
    (sizes,), (spreads,) = model.run(patches.features[None], model.text(site.tooth, implant)[None])
    sizes = np.maximum(sizes, 0)
    transgingival, diameter, height = (
        Estimate(size, (low, high))
        for size, (low, high) in zip(sizes.tolist(), model.intervals(sizes, spreads).tolist(), strict=True)
    )
    return Prediction(transgingival, diameter, height, model.simulated)
