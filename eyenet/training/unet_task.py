"""Training the U-Net from nothing, or adapting a trained one."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eyenet.models.unet import PUPIL, Prediction, UNet, normalise
from eyenet.training.replay import Replay
from eyenet.training.task import Task
from eyenet.training.views import Batch, Views, useful_loaders

PART_WEIGHTS = (2.0, 1.0, 0.6)  # pupil, iris, opening
DECAY_SHARE = 0.35  # of the steps, at the end, over which the learning rate falls to nothing
VALIDATION_BATCHES = 4


def cost(prediction: Prediction, batch: Batch, prior: Tensor | None = None) -> Tensor:
    """Within the bounds, the target is `prior`, or else whatever the network says."""
    maps, low, high = prediction.maps.sigmoid(), batch.low / 255, batch.high / 255
    target = (maps.detach() if prior is None else prior).clamp(low, high)
    # Cross-entropy less its value at the target: the same gradient, and 0 for a right answer.
    entropy = torch.special.entr(target) + torch.special.entr(1 - target)
    divergence = F.binary_cross_entropy_with_logits(prediction.maps, target, reduction="none") - entropy
    missed = (maps - target).abs().sum((2, 3)) / (torch.maximum(maps, target).sum((2, 3)) + 1.5)
    present = low.amax((2, 3)) > 0.2
    shapes = (4 * divergence.mean((2, 3)) + missed * present).unbind(1)
    shape = sum(weight * part for weight, part in zip(PART_WEIGHTS, shapes, strict=True))
    state = prediction.state.logsumexp(1) - prediction.state.masked_fill(~batch.states, -1e4).logsumexp(1)
    overlap = (1 - missed[:, PUPIL].detach()) * present[:, PUPIL]
    judged = present[:, PUPIL] | ~batch.states[:, 0]
    quality = F.binary_cross_entropy_with_logits(prediction.quality, overlap, reduction="none") * judged
    return (shape + 0.3 * state + quality).mean()


class UNetTask(Task):
    mixed_precision = True

    def __init__(
        self,
        model: UNet,
        train: Views,
        held_out: Views,
        *,
        steps: int,
        rate: float,
        teacher: UNet | None,
        compiled: bool,
        loaders: int,
        replay: int = 1,
    ) -> None:
        super().__init__(train, steps, max(steps // 12, 1), useful_loaders(loaders))
        self.replay = Replay(replay, steps, train.seed) if replay > 1 else None
        self.model, self.rate = model.train().to(memory_format=torch.channels_last), rate
        # The model as it came stands in for whatever the new labels leave open, so that it is not forgotten.
        self.teacher = teacher and teacher.eval().requires_grad_(False)
        if teacher:
            for layer in model.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.eval()
        self.validation = [held_out[step] for step in range(VALIDATION_BATCHES)]
        self.recent: list[Tensor] = []
        self.cost_of = torch.compile(self._cost_of) if compiled else self._cost_of

    def _cost_of(self, batch: Batch) -> Tensor:
        inputs = normalise(batch.views)
        prediction = self.model(inputs)
        prior = None if self.teacher is None else self.teacher(inputs).maps.sigmoid()
        with torch.autocast(self.device.type, enabled=False):
            return cost(prediction, batch, prior)

    def training_step(self, batch: Batch) -> Tensor:
        value = self.cost_of(self.replay(batch) if self.replay else batch)
        self.recent.append(value.detach())
        return value

    def configure_optimizers(self) -> Any:
        groups = [
            {
                "params": [value for value in self.model.parameters() if (value.ndim > 1) == decays],
                "weight_decay": decay,
            }
            for decays, decay in ((True, 0.03 if self.teacher is None else 0.0), (False, 0.0))
        ]
        optimiser = torch.optim.AdamW(groups, self.rate, betas=(0.9, 0.98), fused=True)

        def factor(step: int) -> float:
            return min((step + 1) / min(200, self.steps / 10), 1, (1 - step / self.steps) / DECAY_SHARE)

        return [optimiser], [{"scheduler": torch.optim.lr_scheduler.LambdaLR(optimiser, factor), "interval": "step"}]

    @torch.no_grad()
    def figures(self) -> dict[str, float]:
        model, recent, self.recent = self.trained_model(), self.recent, []
        batches = [Batch(*(part.to(self.device) for part in batch)) for batch in self.validation]
        costs = [cost(model(normalise(batch.views)), batch) for batch in batches]
        return {"train_cost": torch.stack(recent).mean().item(), "validation_cost": torch.stack(costs).mean().item()}

    def trained_model(self) -> UNet:
        return copy.deepcopy(self.model).eval()
