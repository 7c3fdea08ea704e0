"""The U-Net in 8-bit integers, which an x86 CPU multiplies two to four times as fast as floats."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from eyenet.models.unet import SIZE_PX, WINDOW_PER_IRIS, Prediction, UNet, normalise
from eyenet.synthetic.render import render
from eyenet.synthetic.scenes import random_scene

SAMPLES = 12  # rendered eyes that show how large each layer's values get
HEADROOM = 1.3


class Code(NamedTuple):
    """A byte stands for (byte - zero) * step."""

    step: float
    zero: int


def is_supported() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@cache
def _sample_views() -> Tensor:
    scenes = (random_scene(seed, (SIZE_PX, SIZE_PX), SIZE_PX / WINDOW_PER_IRIS) for seed in range(SAMPLES))
    return torch.from_numpy(np.stack([np.atleast_3d(render(one).image) * np.ones(3, np.uint8) for one in scenes]))


def _codes(model: UNet) -> dict[nn.Module, tuple[Code, Code]]:
    """For the input and the output of each convolution. An output's is that of the ReLU after it, if there is one."""
    seen = {}
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d)]
    hooks = [
        layer.register_forward_hook(lambda *call: seen.update({call[0]: (call[1][0], call[2])})) for layer in layers
    ]
    model(normalise(_sample_views()))
    for hook in hooks:
        hook.remove()
    return {layer: (_code(given), _code(made)) for layer, (given, made) in seen.items()}


def _code(values: Tensor) -> Code:
    low, high = min(HEADROOM * values.min().item(), 0), HEADROOM * values.max().item()
    step = max(high - low, 1e-6) / 255
    return Code(step, round(-low / step))


def _arguments(layer: nn.Conv2d, given: Code, made: Code | None, relu: bool) -> tuple:
    """For oneDNN's convolution from bytes in the code `given` to bytes in the code `made`, or else to floats."""
    # Without VNNI, the sum of two products of full bytes would overflow.
    steps = layer.weight.abs().amax((1, 2, 3)).clamp(1e-9) / (127 if torch.cpu._is_vnni_supported() else 63)
    weight = (layer.weight / steps[:, None, None, None]).round().to(torch.int8).contiguous()
    geometry = list(layer.stride), list(layer.padding), [1, 1], 1
    packed = torch.ops.onednn.qconv_prepack(weight, steps, *given, *geometry, [32, layer.in_channels, 20, 20])
    output = (*made, None) if made else (1.0, 0, torch.float32)
    zeros = torch.zeros(len(steps), dtype=torch.long)
    return (*given, packed, steps, zeros, layer.bias, *geometry, *output, "relu" if relu else "none", [], "")


class Block:
    """Convolutions in a row, on arrays (N, H, W, C)."""

    def __init__(self, module: nn.Module, codes: dict[nn.Module, tuple[Code, Code]], is_last: bool) -> None:
        layers = [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]
        self.given, self.made = codes[layers[0]][0], codes[layers[-1]][1]
        relu = isinstance(module, nn.Sequential)
        self.layers = [_arguments(one, codes[one][0], None if is_last else codes[one][1], relu) for one in layers]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        values = torch.from_numpy(inputs.transpose(0, 3, 1, 2))
        for arguments in self.layers:
            values = torch.ops.onednn.qconv2d_pointwise.default(values, *arguments)
        return values.numpy().transpose(0, 2, 3, 1)


class IntegerUNet:
    """UNet.forward, step for step. The model's batch norms must be fused already."""

    @torch.no_grad()
    def __init__(self, model: UNet) -> None:
        codes, self.verdict = _codes(model), model.verdict
        blocks = {name: part for name, part in model.named_children() if part is not model.verdict}
        self.blocks = {name: Block(part, codes, part is model.maps) for name, part in blocks.items()}

    def __call__(self, inputs: Tensor) -> Prediction:
        run, code = self.blocks, self.blocks["fine"].given
        planes = inputs[:, :1] if inputs.stride(1) == 0 else inputs  # grey comes as one plane, three times
        levels = cv2.addWeighted(
            flat := planes.numpy().reshape(-1, SIZE_PX), 1 / code.step, flat, 0, code.zero, dtype=cv2.CV_8U
        )
        channels = levels.reshape(len(inputs), -1, SIZE_PX**2).swapaxes(0, 1)
        fine = run["fine"](cv2.merge([*channels] * (3 // len(channels))).reshape(-1, SIZE_PX, SIZE_PX, 3))
        middle = run["middle"](fine)
        coarse = run["coarse"](middle)
        coarse = self._sum("from_coarse", coarse=coarse, context=run["context"](coarse))
        middle = run["up_middle"](
            self._sum("up_middle", middle=middle, from_coarse=_doubled(run["from_coarse"](coarse)))
        )
        fine = run["up_fine"](self._sum("up_fine", fine=fine, from_middle=_doubled(run["from_middle"](middle))))
        means = [_mean(coarse, run["from_coarse"].given), _mean(middle, run["up_middle"].made)]
        verdict = self.verdict(torch.from_numpy(np.concatenate(means, 1)))
        return Prediction(torch.from_numpy(_shuffled(run["maps"](fine))), verdict[:, :-1], verdict[:, -1])

    def _sum(self, taker: str, **parts: np.ndarray) -> np.ndarray:
        """Of the outputs of two blocks, in the code that a third one takes."""
        code, (one, other) = self.blocks[taker].given, (self.blocks[name].made for name in parts)
        first, second = (values.reshape(len(values), -1) for values in parts.values())
        zero = code.zero - (one.zero * one.step + other.zero * other.step) / code.step
        total = cv2.addWeighted(first, one.step / code.step, second, other.step / code.step, zero)
        return total.reshape(next(iter(parts.values())).shape)


def _doubled(values: np.ndarray) -> np.ndarray:
    return values.repeat(2, 2).repeat(2, 1)


def _shuffled(values: np.ndarray) -> np.ndarray:
    """torch's pixel_shuffle, several times as fast, since it moves two floats at a time."""
    count, side = values.shape[:2]
    pairs = values.view(np.int64).reshape(count, side, side, -1, 2).transpose(0, 3, 1, 4, 2)
    return np.ascontiguousarray(pairs).view(np.float32).reshape(count, -1, 2 * side, 2 * side)


def _mean(values: np.ndarray, code: Code) -> np.ndarray:
    sums = values.reshape(len(values), -1, values.shape[3]).sum(1, np.uint16)  # of a hundred bytes at most
    return (sums / np.float32(values[0, ..., 0].size) - code.zero) * np.float32(code.step)
