"""The U-Net made ready for inference on one device."""

import copy
import threading
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from eyenet.models.unet import SIZE_PX, UNet, normalise
from eyenet.pipeline import integer

BATCH = {"cpu": 32, "cuda": 128}  # a CPU's cache holds no more
_CAPTURING = threading.Lock()  # a process may capture one CUDA graph at a time

# Views (N, 80, 80, 1 or 3) to maps (N, 3, 40, 40) and verdicts (N, 4): the chance of each state, and the quality.
Run = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Graph:
    """A function's kernels, launched as one. The batch is always the same size, so no view's answer depends on it."""

    def __init__(self, function: Callable[[Tensor], Sequence[Tensor]], batch: int, device: torch.device) -> None:
        self.views = torch.zeros(batch, SIZE_PX, SIZE_PX, 3, dtype=torch.uint8, device=device)
        self.graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
        with _CAPTURING, torch.cuda.device(device), torch.cuda.stream(stream):
            function(self.views)  # cuDNN chooses its kernels, which it cannot do during a capture
            with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
                self.answers = function(self.views)

    def __call__(self, views: Tensor) -> Sequence[Tensor]:
        with torch.cuda.device(self.views.device):
            self.views[: len(views)] = views.to(self.views.device)
            self.graph.replay()
        return [answer[: len(views)] for answer in self.answers]


class Engine:
    def __init__(self, model: UNet, device: torch.device) -> None:
        model = copy.deepcopy(model).eval()
        for block in list(model.modules()):
            if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
                block[0] = fuse_conv_bn_eval(block.get_submodule("0"), block.pop(1))  # type: ignore[type-var,arg-type]
        self.device, self.batch = device, BATCH[device.type]
        self.graph: Graph | None = None
        self.dtype = torch.float16 if device.type == "cuda" else torch.float32
        self.model = model.to(device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if device.type == "cpu" and integer.is_supported():
            self.model = integer.IntegerUNet(model)

    @torch.inference_mode()
    def __call__(self, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        answers, done = [], 0
        while done < len(views):
            try:
                if self.device.type == "cuda" and not self.graph:
                    self.graph = Graph(self._forward, self.batch, self.device)
                answer = (self.graph or self._forward)(torch.from_numpy(views[done : done + self.batch]))
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
                self.batch, self.graph = self.batch // 2, None
                continue
            answers.append([part.cpu().numpy() for part in answer])
            done += self.batch
        maps, verdicts = answers[0] if len(answers) == 1 else map(np.concatenate, zip(*answers, strict=True))
        return maps, verdicts

    def _forward(self, views: Tensor) -> Sequence[Tensor]:
        prediction = self.model(normalise(views, self.dtype))
        verdict = torch.cat([prediction.state.softmax(1), prediction.quality.sigmoid()[:, None]], 1)
        return prediction.maps.sigmoid_(), verdict
