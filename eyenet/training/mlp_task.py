"""Training the MLP: by Chen's full-batch recipe, or on augmented minibatches."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from eyenet.models.mlp import MLP, logistic_cost, penalty
from eyenet.training.crops import Augmented, Crops
from eyenet.training.task import Task

RATES = {"adam": 5e-4, "fixed_step": 0.01, "line_search": 1.0}
ROWS = 20  # of history


class Steps(Dataset):
    """A full batch is the same at every step, so there is nothing to load."""

    def __getitem__(self, step: int) -> int:
        return step


class FullBatchTask(Task):
    """The first layer's gradient lies in the span of the m inputs, so it is trained as m columns, not 12,800.

    The rest of that layer only shrinks under the penalty, and one number stands for it. The change of coordinates
    keeps lengths, so every step and cost is that of the whole model.
    """

    inputs: Tensor
    masks: Tensor
    held_inputs: Tensor
    held_outside: Tensor
    held_masks: Tensor

    def __init__(
        self, model: MLP, train: Crops, held_out: Crops, *, optimiser: str, steps: int, rate: float, strength: float
    ) -> None:
        super().__init__(Steps(), steps, steps // ROWS)
        self.optimiser, self.rate, self.strength = optimiser, rate, strength
        inputs, held = model.features(train.images), model.features(held_out.images)
        first = model.layers[0]
        assert isinstance(first, nn.Linear)
        self.basis = torch.linalg.qr(inputs.T).Q
        within = first.weight.detach() @ self.basis
        rest = first.weight.detach().addmm_(within, self.basis.T, alpha=-1)
        self.outside = nn.Parameter(rest.square().sum().sqrt())
        self.direction = rest.div_(self.outside.item() + 1e-20)
        first.weight, self.model = nn.Parameter(within), model
        fixed = {"inputs": inputs @ self.basis, "masks": train.masks, "held_masks": held_out.masks}
        for name, values in {
            **fixed,
            "held_inputs": held @ self.basis,
            "held_outside": held @ self.direction.T,
        }.items():
            self.register_buffer(name, values, persistent=False)

    def _penalty(self) -> Tensor | float:
        if not self.strength:
            return 0 * self.outside
        return penalty(self.model.squared_weights() + self.outside**2, self.strength, len(self.masks))

    def training_step(self, step: int) -> Tensor:
        if self.optimiser == "line_search":
            return logistic_cost(self.model(self.inputs), self.masks) + self._penalty()
        self._descend()
        return 0 * self.outside  # which leaves the optimiser only this one number to decay

    @torch.no_grad()
    def _descend(self) -> None:
        """One fixed step of backpropagation. Updating in place spares autograd's copy of every weight."""
        layers: Any = self.model.layers
        given, count = [self.inputs], len(self.masks)
        for layer in layers[:-1]:
            given.append(self.model.activation(layer(given[-1])))
        error = (layers[-1](given[-1]).sigmoid_() - self.masks) / count
        for layer, values in zip(reversed(layers), reversed(given), strict=True):
            slope = values > 0 if isinstance(self.model.activation, nn.ReLU) else values * (1 - values)
            earlier = error @ layer.weight * slope
            layer.weight.addmm_(error.T, values, beta=1 - self.rate * self.strength / count, alpha=-self.rate)
            layer.bias.sub_(error.sum(0), alpha=self.rate)
            error = earlier

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.optimiser == "line_search":
            search: dict[str, Any] = {
                "max_iter": 1,
                "max_eval": 25,
                "history_size": 6,
                "line_search_fn": "strong_wolfe",
            }
            return torch.optim.LBFGS(self.parameters(), self.rate, **search)
        return torch.optim.SGD([self.outside], self.rate, weight_decay=self.strength / len(self.masks))

    @torch.no_grad()
    def figures(self) -> dict[str, float]:
        held = self.model.after_first(self.model.layers[0](self.held_inputs) + self.outside * self.held_outside)
        cost = logistic_cost(self.model(self.inputs), self.masks) + self._penalty()
        return {"train_cost": cost.item(), "validation_cost": logistic_cost(held, self.held_masks).item()}

    def trained_model(self) -> MLP:
        model = copy.deepcopy(self.model).cpu()
        within = model.layers[0].get_parameter("weight").detach()
        model.layers[0].weight = nn.Parameter(self.direction.addmm(within, self.basis.T, beta=self.outside.item()))
        return model.eval()


class MinibatchTask(Task):
    def __init__(
        self,
        model: MLP,
        train: Crops,
        held_out: Crops,
        *,
        steps: int,
        rate: float,
        strength: float,
        batch_size: int,
        seed: int,
    ) -> None:
        super().__init__(Augmented(train, batch_size, seed), steps, steps // ROWS)
        self.model, self.rate, self.strength, self.count = model, rate, strength, len(train.bordered)
        # Starting from the mean mask leaves the weights only the differences to learn.
        model.layers[-1].get_parameter("bias").data = train.masks.mean(0).logit(1e-3)
        self.scored = [(model.features(crops.images), crops.masks) for crops in (Crops(train.bordered[:500]), held_out)]

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        return logistic_cost(self.model(self.model.features(batch[0])), batch[1])

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.Adam(_decay_groups(self, self.strength / self.count), self.rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / 30, 1 - step / self.steps)
        )
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]

    @torch.no_grad()
    def figures(self) -> dict[str, float]:
        train, held = (logistic_cost(self.model(x.to(self.device)), y.to(self.device)) for x, y in self.scored)
        train += penalty(self.model.squared_weights(), self.strength, self.count)
        return {"train_cost": train.item(), "validation_cost": held.item()}

    def trained_model(self) -> MLP:
        return copy.deepcopy(self.model).cpu().eval()


def _decay_groups(module: nn.Module, decay: float) -> list[dict[str, Any]]:
    """The penalty's gradient is lambda / m times each weight."""
    named = list(module.named_parameters())
    weights, biases = ([value for name, value in named if name.endswith("bias") == free] for free in (False, True))
    return [{"params": weights, "weight_decay": decay}, {"params": biases}]
