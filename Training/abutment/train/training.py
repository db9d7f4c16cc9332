"""Training both branches together, or one after the other."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import lightning
import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler

from dentalscan.abutment.ssa3d.inference import AbutmentModel, save_model
from dentalscan.abutment.ssa3d.network import SSA3D
from dentalscan.abutment.ssa3d.prediction import SIZES
from dentalscan.devices import choose_device
from Training.abutment.data.clip import embed_prompts
from Training.abutment.data.examples import Example
from Training.abutment.evaluate.evaluation import calibrate, predict_examples, prompt_medians, true_sizes
from Training.abutment.settings import Settings
from Training.abutment.train.batches import Batches, SiteBatch
from Training.abutment.train.losses import reconstruction_loss, regression_loss, spread_loss
from Training.common.loop import fit
from Training.common.optimiser import make_optimiser

WEIGHTS = "weights.safetensors"
_WARM_UP = 60  # steps
_COOLING = 0.5  # the last share of a stage, over which the rate falls to zero


class Learner(lightning.LightningModule):
    """Minimises L = L_regression + w L_reconstruction, the paper's equation 12, and the loss of the expected errors.

    With pre-training, L_reconstruction is minimised alone first, and then the rest without it.
    """

    def __init__(self, network: SSA3D, settings: Settings, rate: float) -> None:
        super().__init__()
        self.network, self.loss, self.schedule, self.rate = network, settings.loss, settings.training, rate
        self.pretraining = round(self.schedule.steps * self.schedule.pretraining)
        self.steps = self.pretraining + self.schedule.steps

    def training_step(self, batch: SiteBatch, _: int) -> torch.Tensor:
        loss, terms = self.loss, {}
        if self.global_step < self.pretraining:
            terms["reconstruction"] = self._reconstruction(batch, 1.0)
        else:
            sizes, spreads = self.network(batch.features, batch.text)
            terms["regression"] = regression_loss(sizes, batch.sizes, loss.smooth_l1_threshold, loss.squared_weight)
            terms["spread"] = loss.spread_weight * spread_loss(sizes, spreads, batch.sizes)
        if loss.reconstruction_weight and not self.pretraining:
            terms["reconstruction"] = loss.reconstruction_weight * self._reconstruction(
                batch, loss.reconstruction_share
            )
        self.log_dict({f"loss/{name}": term for name, term in terms.items()})
        return torch.stack(list(terms.values())).sum()

    def _reconstruction(self, batch: SiteBatch, share: float) -> torch.Tensor:
        some = slice(math.ceil(share * len(batch.sizes)))
        features, vertices = batch.features[some], batch.vertices[some]
        return reconstruction_loss(self.network, features, vertices, self.loss.mask_ratio, self.loss.feature_weight)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimiser = make_optimiser(self, self.schedule.optimiser, self.rate, self.schedule.weight_decay)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: self._share_of_rate(step))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def _share_of_rate(self, step: int) -> float:
        """In each stage it rises, holds and falls."""
        first, last = (0, self.pretraining) if step < self.pretraining else (self.pretraining, self.steps)
        steps = max(last - first, 1)
        return min((step - first + 1) / min(_WARM_UP, steps / 5), 1, (last - step) / (_COOLING * steps))


def train(
    settings: Settings,
    examples: Sequence[Example],
    validation: Sequence[Example],
    out: Path,
    initial: AbutmentModel | None = None,
    device: str = "auto",
    workers: int = 0,
) -> AbutmentModel:
    """Train, calibrate the intervals on `validation`, and write the weights. Carries on from a checkpoint in `out`.

    The weights answer only for the implants in `examples`: any others of `initial` are no longer calibrated.
    """
    schedule = settings.training
    kept = np.random.default_rng(schedule.seed).permutation(len(examples))
    examples = [examples[index] for index in kept[: math.ceil(settings.data.share * len(examples))]]
    implants = {example.label.implant for example in examples}
    validation = [example for example in validation if example.label.implant in implants]
    simulated = bool(initial and initial.simulated) or any(example.label.kind != "recorded" for example in examples)
    torch.manual_seed(schedule.seed)
    network = initial.network.train() if initial else SSA3D(settings.network)
    model = AbutmentModel(network, embed_prompts(implants), prompt_medians(examples), simulated)

    def validate() -> dict[str, float]:
        errors = np.abs(predict_examples(model, validation)[0] - true_sizes(validation))
        means = {f"{size} error": error for size, error in zip(SIZES, errors.mean(axis=0).tolist(), strict=True)}
        is_open = np.array([example.label.kind == "open" for example in validation])
        return means | ({"transgingival error, open sites": errors[is_open, 0].mean()} if is_open.any() else {})

    texts = [model.text(example.label.tooth, example.label.implant) for example in examples]
    of_any_length = replace(settings, training=replace(schedule, steps=0))
    learner = Learner(network, settings, schedule.fine_tuning_rate if initial else schedule.learning_rate)
    is_first = fit(
        learner,
        Batches(examples, texts, schedule.batch, mirror=network.config.crop),
        out,
        steps=learner.steps,
        seed=schedule.seed,
        identity=repr((of_any_length, initial is None, [example.label for example in examples])),
        validate=validate if validation else None,
        every=schedule.validate_every,
        device=device,
        precision=schedule.precision,
        workers=workers,
    )
    network.to(choose_device(device)).eval()  # Lightning leaves it on the CPU.
    model = replace(model, reach=calibrate(model, validation))
    if is_first:
        save_model(out / WEIGHTS, model)
    return model
