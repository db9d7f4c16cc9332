"""The Lightning loop that trains both networks: resumable to the exact step, on one process or many."""

import hashlib
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import Callback
from lightning.pytorch.loggers import TensorBoardLogger
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_text

CHECKPOINT = "last.ckpt"


class Draws(Dataset):
    """Batches that depend on nothing but the seed, the step and the process, so that a resumed run sees the same."""

    def __init__(self, draw: Callable[[np.random.Generator], Any], seed: int, steps: range, rank: int) -> None:
        self.draw, self.seed, self.steps, self.rank = draw, seed, steps, rank

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> Any:
        return self.draw(np.random.default_rng([self.seed, self.steps[index], self.rank]))


class _Stream(lightning.LightningDataModule):
    def __init__(self, draw: Callable[[np.random.Generator], Any], seed: int, steps: range, workers: int) -> None:
        super().__init__()
        self.draw, self.seed, self.steps, self.workers = draw, seed, steps, workers

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        draws = Draws(self.draw, self.seed, self.steps, self.trainer.global_rank)
        return DataLoader(draws, batch_size=None, collate_fn=_unchanged, num_workers=self.workers)


def _unchanged(batch: Any) -> Any:
    return batch


class _Progress(Callback):
    """A bar over the whole run. Lightning's own counts from the last resume."""

    def on_train_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        quiet = not trainer.is_global_zero
        self.bar = tqdm(
            desc="Training", total=trainer.max_steps, initial=trainer.global_step, mininterval=2, disable=quiet
        )

    def on_train_batch_end(self, *_: Any) -> None:
        self.bar.update()

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()


class _Milestones(Callback):
    """Seeds torch for each step, and every so many steps validates and writes the checkpoint."""

    def __init__(self, out: Path, seed: int, every: int, validate: Callable[[], dict[str, float]] | None) -> None:
        self.out, self.seed, self.every, self.validate = out, seed, every, validate

    def on_train_batch_start(self, trainer: lightning.Trainer, *_: Any) -> None:
        torch.manual_seed(hash((self.seed, trainer.global_step, trainer.global_rank)) % 2**63)

    def on_train_batch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule, *_: Any) -> None:
        if trainer.global_step % self.every and trainer.global_step < trainer.max_steps:
            return
        trainer.save_checkpoint(self.out / f"{CHECKPOINT}.part")
        if not trainer.is_global_zero:
            return
        os.replace(self.out / f"{CHECKPOINT}.part", self.out / CHECKPOINT)
        if self.validate is not None:
            module.eval()
            with torch.no_grad():
                scores = self.validate()
            module.train()
            trainer.loggers[0].log_metrics(
                {f"validation/{name}": value for name, value in scores.items()}, trainer.global_step
            )
            print(
                f"\nstep {trainer.global_step}:",
                ", ".join(f"{name} {value:.3f}" for name, value in scores.items()),
                flush=True,
            )

    def on_save_checkpoint(
        self, trainer: lightning.Trainer, module: lightning.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        # A resumed stream starts at the step, so Lightning's count of its batches starts again.
        progress = checkpoint["loops"]["fit_loop"]["epoch_loop.batch_progress"]
        progress["current"] = dict.fromkeys(progress["current"], 0)


def fit(
    module: lightning.LightningModule,
    draw: Callable[[np.random.Generator], Any],
    out: Path,
    *,
    steps: int,
    seed: int = 0,
    identity: str = "",
    validate: Callable[[], dict[str, float]] | None = None,
    every: int = 500,
    device: str = "auto",
    precision: Any = "32-true",
    workers: int = 0,
) -> bool:
    """Train on `draw(rng)` batches until step `steps`, carrying on from the checkpoint in `out` if there is one.

    `identity` describes the data and settings, so that another run's checkpoint is not taken for this one's.
    Under torchrun each process draws its own batches and gradients are averaged. `validate` runs with each checkpoint.
    Returns whether this is the first process, which alone should write the weights.
    """
    checkpoint = out / CHECKPOINT
    record, digest = out / "run.sha256", hashlib.sha256(f"{seed} {identity}".encode()).hexdigest()
    if checkpoint.exists() and record.exists() and record.read_text() != digest:
        raise DentalScanError(f"{out}: it holds a run with other data or settings; choose another --out")
    write_text(record, digest)
    done = torch.load(checkpoint, map_location="cpu", weights_only=True)["global_step"] if checkpoint.exists() else 0
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    world = int(os.environ.get("WORLD_SIZE", 1))
    trainer = lightning.Trainer(
        accelerator=device,
        devices=processes,
        num_nodes=world // processes,
        strategy="ddp_find_unused_parameters_true" if world > 1 else "auto",
        use_distributed_sampler=False,
        precision=precision,
        max_steps=steps,
        max_epochs=-1,
        gradient_clip_val=1.0,
        logger=TensorBoardLogger(out, name="curves", version=""),
        log_every_n_steps=min(20, steps),
        callbacks=[_Milestones(out, seed, every, validate), _Progress()],
        enable_progress_bar=False,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    # One batch to spare, since Lightning counts one as done when it resumes.
    stream = _Stream(draw, seed, range(done, max(steps, done) + 1), workers)
    warnings.filterwarnings("ignore", "You have overridden `transfer_batch_to_device`")
    trainer.fit(module, datamodule=stream, ckpt_path=checkpoint if done else None)
    return trainer.is_global_zero
