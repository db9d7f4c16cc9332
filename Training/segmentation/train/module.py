"""One optimisation step for both segmentation networks."""

import math

import lightning
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler

from dentalscan.segmentation.crosstooth.model import SegmentationModel, to_device
from Training.common.optimiser import make_optimiser
from Training.segmentation.config import TrainingConfig
from Training.segmentation.train.examples import JawBatch
from Training.segmentation.train.losses import face_losses, pose_losses

_WARM_UP = 150  # steps
_LAST_RATE = 1e-3  # of the learning rate


def batch_losses(model: SegmentationModel, batch: JawBatch, config: TrainingConfig) -> dict[str, torch.Tensor]:
    """Both networks' weighted loss terms."""
    terms = [face_losses(model.crosstooth(faces.inputs), faces, config.contrastive_weight) for faces in batch.faces]
    means = {name: torch.stack([each[name] for each in terms]).mean() for name in terms[0]}
    return means | pose_losses(model.orientation(batch.poses.patches), batch.poses)


class SegmentationModule(lightning.LightningModule):
    """Trains both networks with a warm-up and then the paper's cosine decay."""

    def __init__(self, model: SegmentationModel, config: TrainingConfig) -> None:
        super().__init__()
        self.model, self.config = model, config

    def transfer_batch_to_device(self, batch: JawBatch, device: torch.device, dataloader_idx: int) -> JawBatch:
        return to_device(batch, device)

    def training_step(self, batch: JawBatch, index: int) -> torch.Tensor:
        terms = {f"loss/{name}": value for name, value in batch_losses(self.model, batch, self.config).items()}
        self.log_dict(terms, batch_size=self.config.batch)
        return torch.stack(list(terms.values())).sum()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        config = self.config
        optimiser = make_optimiser(self, config.optimiser, config.learning_rate, config.weight_decay)

        def rate(step: int) -> float:
            warmth = min(1, (step + 1) / min(_WARM_UP, config.steps / 5))
            return warmth * (_LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * step / config.steps)) / 2)

        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, rate)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
