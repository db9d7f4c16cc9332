"""Muon (Jordan et al., 2024) for weight matrices, with Adam for the rest.

The step is that of `torch.optim.Muon`, which cannot be used here: it takes no convolution kernels, older torch lacks
it, and it always works in bfloat16, which is many times slower on a processor without instructions for that.
"""

from collections.abc import Callable, Iterable
from typing import Any

import lightning
import torch

_ADAM_BETAS = (0.9, 0.99)
_MOMENTUM = 0.93
_ADAM_STEP_RMS = 0.2  # The root mean square of a typical Adam step, in learning rates.
_SMALLEST_HIDDEN_SIDE = 24  # A narrower matrix is an input or an output layer, which Adam suits better.
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_QUINTIC = (3.4445, -4.775, 2.0315)  # The coefficients of x, x³ and x⁵.


class Muon(torch.optim.AdamW):
    """Steps each hidden weight matrix along its orthogonalised momentum, scaled so that Adam's rates carry over.

    `dtype` is the precision in which the momentum is orthogonalised. bfloat16 is enough.
    """

    def __init__(
        self,
        parameters: Iterable[torch.nn.Parameter],
        lr: float,
        weight_decay: float,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        parameters, self.dtype = list(parameters), dtype
        groups = [
            {"params": [p for p in parameters if not _is_hidden_matrix(p)], "weight_decay": 0.0},
            {"params": [p for p in parameters if _is_hidden_matrix(p)], "weight_decay": weight_decay},
        ]
        super().__init__(groups, lr=lr, betas=_ADAM_BETAS, foreach=True)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure is not None else None
        group = self.param_groups[1]
        alike: dict[tuple[int, int], list[tuple[torch.Tensor, torch.Tensor]]] = {}
        with torch.no_grad():
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                self.state[weight].setdefault("step", torch.zeros(()))  # Adam looks for it when a run resumes
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = weight.grad.lerp(momentum, _MOMENTUM).flatten(1)
                alike.setdefault((len(direction), direction.shape[1]), []).append((weight, direction))
                weight.grad = None  # so that Adam passes it over
            for shape, members in alike.items():
                updates = _orthogonalised(torch.stack([direction for _, direction in members]).to(self.dtype))
                for (weight, _), update in zip(members, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * _ADAM_STEP_RMS * max(shape) ** 0.5)
        super().step()
        return loss


def make_optimiser(
    module: lightning.LightningModule, name: str, lr: float, weight_decay: float
) -> torch.optim.Optimizer:
    """Muon if that is the `name`, and otherwise AdamW. Muon works in bfloat16 only in a run that does."""
    if name != "muon":
        return torch.optim.AdamW(module.parameters(), lr=lr, weight_decay=weight_decay)
    dtype = torch.bfloat16 if module.trainer.precision == "bf16-mixed" else torch.float32
    return Muon(module.parameters(), lr, weight_decay, dtype)


def _is_hidden_matrix(weight: torch.Tensor) -> bool:
    return weight.ndim > 1 and min(len(weight), weight[0].numel()) >= _SMALLEST_HIDDEN_SIDE


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """(B, M, N) matrices with their singular values brought near one by Newton-Schulz iterations."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-9)
    a, b, c = _NEWTON_SCHULZ_QUINTIC
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x
