import shutil
import socket

import jax
import numpy as np
import pytest

from tests import runs

TWO_DEVICES = {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
# The first host's scoring outlasts the time for which JAX lets a host wait at its exit.
IMPATIENT = """
import functools, jax
jax.distributed.initialize = functools.partial(jax.distributed.initialize, shutdown_timeout_seconds=5)
"""
HOST = {"launcher": ("-c", runs.QUICK_START + IMPATIENT + runs.MAIN), "JAX_PLATFORMS": "cpu"}


def run_spread(way, workdir, config):
    if way != "hosts":
        runs.finish(runs.start(workdir, f"--config.parallel={way}", config=config, **TWO_DEVICES))
        return
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        coordinator = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}"
    slow = {"SLOW_SCORING": "8"} if config == runs.TINY else {}
    hosts = [
        runs.start(workdir, coordinator, "--hosts=2", f"--host={host}", config=config, **HOST, **slow)
        for host in range(2)
    ]
    for host in hosts:
        runs.finish(host)
    assert (workdir / "model.safetensors").exists()


def assert_same_log(found, expected):
    """Every loss, gradient norm and validation score."""
    for ours, theirs in zip(*(jax.tree.leaves(runs.rows(run)) for run in (found, expected)), strict=True):
        assert ours == (pytest.approx(theirs, rel=1e-3, abs=1e-5) if isinstance(theirs, float) else theirs)


@pytest.mark.parametrize("way", ["jit", "pmap", "hosts"])
def test_pretraining_and_counting_on_two_devices_equal_one(way, tiny_run, tmp_path):
    run_spread(way, tmp_path, runs.TINY)
    assert runs.results(tmp_path)["devices"] == 2
    assert_same_log(tmp_path, tiny_run)


@pytest.mark.parametrize("way", ["jit", "pmap", "hosts"])
def test_detection_on_two_devices_equals_one(way, tiny_detector, tmp_path):
    assert np.min([row["content_aware"] for row in runs.rows(tiny_detector) if "loss" in row]) > 0
    run_spread(way, tmp_path, f"{runs.TINY}:detect")
    assert_same_log(tmp_path, tiny_detector)


def test_a_checkpoint_resumes_on_another_number_of_devices(tiny_run, tmp_path):
    workdir = shutil.copytree(tiny_run, tmp_path / "run")
    messages = runs.finish(
        runs.start(workdir, "--config.train.steps=7", JAX_NUM_CPU_DEVICES="3", JAX_PLATFORMS="cpu")
    )
    assert "among 3 devices" in messages
    assert "each step takes 3 examples" in messages
    assert (runs.results(workdir)["devices"], runs.results(workdir)["resumed_from"]) == (3, 4 + 6)
