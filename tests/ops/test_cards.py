"""The machines here are made up: a script stands for nvidia-smi, and bare metadata for the CUDA packages."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest

from rgbt_jax.errors import RgbtError
from rgbt_jax.ops.cards import require_working_card

ROOT = Path(__file__).parents[2]
H100, T4, P100 = (
    "NVIDIA H100 80GB HBM3, 580.65.06, 9.0",
    "Tesla T4, 550.54.15, 7.5",
    "Tesla P100, 580.95, 6.0",
)
JAXLIB = metadata.version("jaxlib")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def make(answer, status=0, jax_finds=None, **packages):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\nexit {status}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        for name, version in packages.items():
            (folder := tmp_path / f"{name}-{version}.dist-info").mkdir()
            (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        device = SimpleNamespace(platform="gpu" if jax_finds else "cpu", device_kind=jax_finds or "cpu")
        monkeypatch.setattr(jax, "local_devices", lambda: [device])

    def version(name):
        found = metadata.distributions(name=name, path=sys.path if name == "jaxlib" else [str(tmp_path)])
        for distribution in found:
            return distribution.version
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(metadata, "version", version)
    platforms = jax.config.jax_platforms
    jax.config.update("jax_platforms", None)
    yield make
    jax.config.update("jax_platforms", platforms)


@pytest.mark.parametrize(
    ("card", "packages", "message"),
    [
        (H100, {}, r"H100 80GB HBM3\. .* not installed\. Run: pip install 'jax\[cuda13\]==[\d.]+'\."),
        (T4, {}, r"not installed\. Run: pip install 'jax\[cuda12\]==[\d.]+'\."),
        (P100, {}, r"pip install 'jax\[cuda12\]==[\d.]+' 'nvidia-cudnn-cu12<9.11'"),
        (H100, {"jax_cuda12_plugin": "0.7.2"}, rf"is 0.7.2, but jaxlib is {JAXLIB}\. .*jax\[cuda12\]"),
        (T4, {"jax_cuda13_plugin": JAXLIB}, r"newer driver\. Run: pip uninstall jax-cuda13-.*jax\[cuda12\]"),
        (P100, {"jax_cuda13_plugin": JAXLIB}, r"newer card\. Run: pip uninstall jax-cuda13-.*jax\[cuda12\]"),
        (H100, {"jax_cuda12_plugin": JAXLIB, "jax_cuda13_plugin": JAXLIB}, "Two .* uninstall jax-cuda12-"),
        (H100, {"jax_cuda13_plugin": JAXLIB}, "did not start.* LD_LIBRARY_PATH"),
        ("Tesla T4, 515.65.01, 7.5", {}, "release 515, is too old"),
    ],
)
def test_a_card_that_jax_leaves_out_stops_with_the_cause_and_the_remedy(card, packages, message, machine):
    machine(card, **packages)
    with pytest.raises(RgbtError, match=rf"{message}.* set JAX_PLATFORMS=cpu"):
        require_working_card()


def test_a_backend_that_fails_to_start_is_quoted(machine, monkeypatch):
    def fail():
        raise RuntimeError("Unable to initialize backend 'cuda'")

    machine(H100, jax_cuda13_plugin=JAXLIB)
    monkeypatch.setattr(jax, "local_devices", fail)
    with pytest.raises(RgbtError, match=r"cannot use .* Unable to initialize backend"):
        require_working_card()


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        ("Failed to initialize NVML: Driver/library version mismatch", 18, "Restart the machine"),
        ('Field "compute_cap" is not a valid field to query.', 2, "too old"),
    ],
)
def test_a_driver_that_cannot_work_is_named(answer, status, message, machine):
    machine(answer, status)
    with pytest.raises(RgbtError, match=message):
        require_working_card()


@pytest.mark.parametrize(
    ("packages", "message"),
    [
        ({"nvidia_cudnn_cu12": "9.11.0.98"}, r"9\.11\.0\.98 no longer supports the Tesla P100.*cu12<9\.11"),
        ({"jax_cuda13_plugin": JAXLIB}, "needs a newer card"),
    ],
)
def test_an_old_card_that_jax_finds_stops_if_its_libraries_dropped_it(packages, message, machine):
    machine(P100, jax_finds="Tesla P100", **packages)
    with pytest.raises(RgbtError, match=message):
        require_working_card()


@pytest.mark.parametrize(
    ("cards", "found", "cudnn"),
    [
        (P100, "Tesla P100", "9.10.2.21"),
        (P100, "Tesla P100", "9.8.0.87"),
        (T4, "Tesla T4", "9.29.0.40"),
        (f"{P100}\n{T4}", "Tesla T4", "9.29.0.40"),
    ],
)
def test_a_working_card_passes(cards, found, cudnn, machine):
    machine(cards, jax_finds=found, jax_cuda12_plugin=JAXLIB, nvidia_cudnn_cu12=cudnn)
    require_working_card()


def test_a_machine_without_a_card_passes_and_jax_is_not_started(machine, monkeypatch, tmp_path):
    machine("NVIDIA-SMI has failed because it could not communicate with the NVIDIA driver.", 9)
    monkeypatch.delattr(jax, "local_devices")
    require_working_card()
    (tmp_path / "nvidia-smi").unlink()
    require_working_card()


@pytest.mark.parametrize(
    ("settings", "stops"),
    [
        ({"JAX_PLATFORMS": "cpu"}, False),
        ({"CUDA_VISIBLE_DEVICES": ""}, False),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, False),
        ({"CUDA_VISIBLE_DEVICES": "99"}, True),  # No card has that number, so JAX takes the CPU anywhere.
    ],
)
def test_with_jax_itself_only_a_user_who_asks_gets_the_cpu(settings, stops, machine):
    machine(H100)
    environment = {name: value for name, value in os.environ.items() if name != "JAX_PLATFORMS"} | settings
    words = [sys.executable, "-c", "from rgbt_jax.ops import cards; cards.require_working_card()"]
    process = subprocess.run(words, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (process.returncode != 0) == stops
    assert ("JAX cannot use this machine's NVIDIA H100" in process.stderr) == stops
