"""Stops a machine with an NVIDIA card from running on its CPU by accident."""

import dataclasses
import os
import shutil
import subprocess
from importlib import metadata

import jax

from rgbt_jax.errors import RgbtError

# CUDA 13 and cuDNN 9.11 dropped the cards before Turing: V100, P100, GTX 10xx and older.
_TURING, _FIRST_CUDNN_WITHOUT_THEM = 7.5, (9, 11)
_OLDEST_DRIVER = {"cuda12": 525, "cuda13": 580}
_OLD_CUDNN = "'nvidia-cudnn-cu12<9.11'"
_OR_THE_CPU = "To run on the CPU instead, set JAX_PLATFORMS=cpu."


@dataclasses.dataclass(frozen=True)
class _Card:
    name: str
    driver: int
    capability: float

    @property
    def builds(self) -> list[str]:
        """JAX's CUDA builds that can drive it, the newest last."""
        fitting = [build for build, oldest in _OLDEST_DRIVER.items() if self.driver >= oldest]
        return [build for build in fitting if build == "cuda12" or self.capability >= _TURING]


def require_working_card() -> None:
    """Raises where there is an NVIDIA card that JAX cannot use, unless the user asked for another device.

    With a card it starts JAX's backend, so call it after `jax.distributed.initialize`.
    """
    if _card_is_declined() or not (cards := _cards()):
        return
    try:
        devices, failure = [device for device in jax.local_devices() if device.platform != "cpu"], ""
    except RuntimeError as error:
        devices, failure = [], f" JAX says: {error}"
    if not devices:
        card = max(cards, key=lambda card: card.capability)
        raise RgbtError(f"JAX cannot use this machine's {card.name}. {_cause(card)} {_OR_THE_CPU}{failure}")
    # JAX starts on such a card, and fails only in the first convolution.
    in_use = {device.device_kind for device in devices}
    old = [card for card in cards if card.name in in_use and card.capability < _TURING]
    if old and "cuda13" in _plugins():
        raise RgbtError(f"JAX cannot use this machine's {old[0].name}. {_cause(old[0])} {_OR_THE_CPU}")
    cudnn = _version("nvidia-cudnn-cu12")
    if old and cudnn and tuple(map(int, cudnn.split(".")[:2])) >= _FIRST_CUDNN_WITHOUT_THEM:
        raise RgbtError(
            f"cuDNN {cudnn} no longer supports the {old[0].name}. "
            f"Install one that does: pip install {_OLD_CUDNN}. {_OR_THE_CPU}"
        )


def _card_is_declined() -> bool:
    platforms = jax.config.values["jax_platforms"]
    if platforms and platforms.split(",")[0] not in ("cuda", "gpu"):
        return True
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1")


def _cards() -> list[_Card]:
    if not (program := shutil.which("nvidia-smi")):
        return []
    query = [program, "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, errors="replace")
    said = answer.stdout + answer.stderr
    if "version mismatch" in said:
        raise RgbtError(f"NVIDIA's driver was updated while in use. Restart the machine. {_OR_THE_CPU}")
    if "compute_cap" in said:  # Only drivers from before CUDA 12 refuse that field.
        raise RgbtError(f"NVIDIA's driver is too old. Install release 525 or later. {_OR_THE_CPU}")
    # Many images and containers have the program and no card, so any other failure means none.
    rows = (line.rsplit(", ", 2) for line in answer.stdout.splitlines())
    return [
        _Card(row[0], int(row[1].partition(".")[0]), float(row[2]))
        for row in rows
        if len(row) == 3 and all(number.replace(".", "").isdigit() for number in row[1:])
    ]


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _plugins() -> dict[str, str]:
    """The installed CUDA builds, with their versions."""
    return {build: version for build in _OLDEST_DRIVER if (version := _version(f"jax-{build}-plugin"))}


def _cause(card: _Card) -> str:
    """Why JAX has left the card out, and what to do about it."""
    if not card.builds:
        return f"Its driver, release {card.driver}, is too old. Install release 525 or later."
    plugins, jaxlib = _plugins(), _version("jaxlib")
    build = max((build for build in plugins if build in card.builds), default=card.builds[-1])
    install = f"pip install 'jax[{build}]=={jax.__version__}'"
    install += f" {_OLD_CUDNN}" if card.capability < _TURING else ""
    if not plugins:
        return f"JAX's CUDA plugin is not installed. Run: {install}."
    if others := [other for other in plugins if other != build]:
        remove = f"pip uninstall jax-{others[0]}-plugin jax-{others[0]}-pjrt"
        cause = (
            "Two CUDA plugins are installed"
            if build in plugins
            else f"JAX's {others[0]} plugin needs a newer {'card' if card.capability < _TURING else 'driver'}"
        )
        return f"{cause}. Run: {remove} && {install}."
    if plugins[build] != jaxlib:
        return f"Its CUDA plugin is {plugins[build]}, but jaxlib is {jaxlib}. Run: {install}."
    return (
        "The CUDA plugin did not start, and JAX's warning above says why. Check CUDA_VISIBLE_DEVICES, "
        f"take other CUDA libraries out of LD_LIBRARY_PATH, and add any that are missing: {install}."
    )
