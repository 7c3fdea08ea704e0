"""Chen's multilayer perceptron: two 80x80 pictures of the iris in, an 80x80 pupil mask out."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eyenet import checks
from eyenet.errors import InputError

SIZE_PX = 80
PIXELS = SIZE_PX * SIZE_PX
ACTIVATIONS = {"sigmoid": nn.Sigmoid, "relu": nn.ReLU}
STANDARDISATIONS = ("none", "zscore", "method_two", "per_image")
WHITE_SHARE = 0.5  # of the pixels that the gain saturates; the paper's examples run from 14% to 86%


class MLP(nn.Module):
    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(
        self,
        hidden: int | Sequence[int] = 200,
        activation: str = "sigmoid",
        standardise: str = "method_two",
        blue_diff: bool = True,
    ) -> None:
        super().__init__()
        hidden = list(hidden) if isinstance(hidden, Sequence) else [hidden]
        if not hidden or not all(isinstance(size, int) and 0 < size <= 50_000 for size in hidden):
            raise InputError(f"model.hidden={hidden}: give one or more layer sizes from 1 to 50000")
        checks.one_of("model.activation", activation, ACTIVATIONS)
        checks.one_of("model.standardise", standardise, STANDARDISATIONS)
        self.settings = {"hidden": hidden, "activation": activation, "standardise": standardise, "blue_diff": blue_diff}
        inputs = PIXELS * (1 + blue_diff)
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([inputs, *hidden, PIXELS]))
        self.activation = ACTIVATIONS[activation]()
        self.register_buffer("feature_mean", torch.zeros(inputs))
        self.register_buffer("feature_scale", torch.ones(inputs))

    def features(self, crops: Tensor) -> Tensor:
        """Byte crops (N, 3, 80, 80) to the first layer's inputs."""
        pictures = input_pictures(crops)[:, : 1 + bool(self.settings["blue_diff"])]
        if self.settings["standardise"] == "method_two":
            pictures = torch.cat([255 - pictures[:, :1], pictures[:, 1:]], 1) / 255
        elif self.settings["standardise"] == "per_image":
            grey = pictures[:, :1]
            grey = (grey - grey.mean((2, 3), keepdim=True)) / (grey.std((2, 3), keepdim=True) + 1)
            pictures = torch.cat([grey, pictures[:, 1:] / 255], 1)
        return (pictures.flatten(1) - self.feature_mean) / self.feature_scale

    def calibrate(self, crops: Tensor) -> None:
        """Learns the statistics of the training set that the standardisation needs. Call once."""
        features = self.features(crops)
        if self.settings["standardise"] in ("zscore", "per_image"):
            self.feature_mean.copy_(features.mean(0))
        if self.settings["standardise"] == "zscore":
            self.feature_scale.copy_(features.std(0, correction=0).clamp(min=1))

    def forward(self, features: Tensor) -> Tensor:
        """Logits (N, 6400)."""
        return self.after_first(self.layers[0](features))

    def after_first(self, values: Tensor) -> Tensor:
        for layer in list(self.layers)[1:]:
            values = layer(self.activation(values))
        return values

    def squared_weights(self) -> Tensor:
        return torch.stack([layer.get_parameter("weight").square().sum() for layer in self.layers]).sum()


def input_pictures(crops: Tensor) -> Tensor:
    """The paper's two inputs (N, 2, 80, 80), from 0 to 255: grey times a gain, and blue-diff."""
    red, green, blue = crops.float().unbind(1)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    boosted = (grey * automatic_gain(grey)[:, None, None]).clamp(max=255)
    return torch.stack([boosted, 255.0 * (2 * blue > red + green)], 1)


def automatic_gain(grey: Tensor) -> Tensor:
    """For pictures (N, 80, 80). The paper set it by eye."""
    return 255 / grey.flatten(1).kthvalue(round(PIXELS * (1 - WHITE_SHARE))).values.clamp(min=1)


def logistic_cost(logits: Tensor, masks: Tensor) -> Tensor:
    """Summed over pixels, averaged over images."""
    return F.binary_cross_entropy_with_logits(logits, masks, reduction="sum") / len(masks)


def penalty(squared_weights: Tensor | float, strength: float, images: int) -> Tensor | float:
    """The paper's regularisation, lambda / 2m times the squared weights. Biases go free."""
    return squared_weights * (strength / (2 * images))
