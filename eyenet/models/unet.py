"""The small convolutional model: one square view in, three maps and a verdict out."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SIZE_PX = 80
MAP_PX = 40
PUPIL, IRIS, OPENING = range(3)  # the maps: whole pupil, whole iris disc, the gap between the lids
STATES = ("ok", "closed", "no_eye")
WINDOW_PER_IRIS = 1.6  # the view in which the model is most exact


class Prediction(NamedTuple):
    maps: Tensor  # (N, 3, 40, 40) logits of the share of each cell that the part covers
    state: Tensor  # (N, 3) logits of STATES
    quality: Tensor  # (N,) logit of the pupil IoU that the model expects of itself


def normalise(views: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Bytes (N, 80, 80, 1 or 3) to inputs (N, 3, 80, 80) free of exposure and colour cast.

    The logarithm keeps a dark pupil in a dark iris visible beside bright skin or fur.
    """
    light = (views.permute(0, 3, 1, 2).contiguous().float() + 12).log_()
    light -= light.mean((2, 3), keepdim=True)
    spread = torch.linalg.vector_norm(light, dim=(1, 2, 3), keepdim=True) / light[0].numel() ** 0.5
    return light.div_(spread + 0.02).to(dtype).expand(-1, 3, -1, -1)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Works at a quarter of the input's size and below, where a CPU's convolutions are efficient."""

    def __init__(self, widths: Sequence[int] = (48, 96, 128)) -> None:
        super().__init__()
        self.settings = {"widths": list(widths)}
        fine, middle, coarse = widths
        self.fine = nn.Sequential(_layer(3, fine, 6, 4), _layer(fine, fine))
        self.middle = nn.Sequential(_layer(fine, middle, stride=2), _layer(middle, middle))
        self.coarse = _layer(middle, coarse, stride=2)
        self.context = nn.Sequential(_layer(coarse, coarse), _layer(coarse, coarse))
        self.from_coarse, self.up_middle = nn.Conv2d(coarse, middle, 1), _layer(middle, middle)
        self.from_middle, self.up_fine = nn.Conv2d(middle, fine, 1), _layer(fine, fine)
        self.maps = nn.Conv2d(fine, 3 * 4, 3, padding=1)
        self.verdict = nn.Sequential(nn.Linear(coarse + middle, 64), nn.ReLU(), nn.Linear(64, len(STATES) + 1))

    def forward(self, inputs: Tensor) -> Prediction:
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        coarse = coarse + self.context(coarse)
        middle = self.up_middle(middle + F.interpolate(self.from_coarse(coarse), scale_factor=2.0))
        fine = self.up_fine(fine + F.interpolate(self.from_middle(middle), scale_factor=2.0))
        verdict = self.verdict(torch.cat([coarse.mean((2, 3)), middle.mean((2, 3))], 1)).float()
        return Prediction(F.pixel_shuffle(self.maps(fine).contiguous(), 2).float(), verdict[:, :-1], verdict[:, -1])
