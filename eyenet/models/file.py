"""model.pt: plain values and tensors, so that opening one runs no code."""

import hashlib
import pickle
from pathlib import Path

import torch

from eyenet import files
from eyenet.errors import InputError
from eyenet.models.mlp import MLP
from eyenet.models.unet import UNet

FORMAT = 1
KINDS = {"mlp": MLP, "unet": UNet}
SHIPPED = Path(__file__).with_name("shipped.pt")


def model_path(name: str | Path) -> Path:
    path = SHIPPED if name == "shipped" else Path(name).expanduser()
    return path / "model.pt" if path.is_dir() else path


def save_model(model: MLP | UNet, path: Path) -> None:
    state = {name: tensor.detach().cpu().contiguous() for name, tensor in model.state_dict().items()}
    kind = next(name for name, known in KINDS.items() if isinstance(model, known))
    with files.replacing(path) as partial, partial.open("wb") as file:
        torch.save({"format": FORMAT, "kind": kind, "settings": model.settings, "state": state}, file)


def read_versioned(path: Path, what: str, newest: int) -> dict:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"{path}: cannot read the {what}: {error.strerror}") from error
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, ValueError) as error:
        raise InputError(f"{path}: not an eyenet {what}, or a damaged one") from error
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise InputError(f"{path}: not an eyenet {what}")
    if stored["format"] > newest:
        raise InputError(f"{path}: has format {stored['format']}, from a newer eyenet; upgrade to read it")
    return stored


def load_model(name: str | Path) -> MLP | UNet:
    path = model_path(name)
    stored = read_versioned(path, "model", FORMAT)
    try:
        model = KINDS[stored["kind"]](**stored["settings"])
        model.load_state_dict(stored["state"])
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: not an eyenet model") from error
    return model.eval()


def model_hash(name: str | Path) -> str:
    try:
        with model_path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{name}: cannot read the model: {error.strerror}") from error
