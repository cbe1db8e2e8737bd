"""The GPU's path, as far as a machine without one can follow it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks import workloads
from rgbt_jax.ops.compilation import options_for
from rgbt_jax.training.devices import Devices
from rgbt_jax.training.step import State, make_update


@pytest.mark.parametrize("model", workloads.CONFIGS)
def test_a_burst_of_steps_lowers_for_cuda_in_bfloat16_with_no_call_to_the_host(model, tmp_path, monkeypatch):
    monkeypatch.setattr(workloads, "compute_dtype", lambda _: jnp.bfloat16)
    monkeypatch.setattr(workloads, "random_weights", workloads.weight_shapes)
    work = workloads.Workload(f"{model}:train:{jax.device_count()}", tmp_path)
    state = jax.eval_shape(lambda weights: State.start(weights, work.recipe.transformation()), work.weights)
    burst = jax.tree.map(lambda x: np.stack([x, x]), work.pipeline.batch(0))
    update = Devices().spread(make_update(work.task, work.recipe, seed=0))
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    traced = update.trace(state, burst, np.ones(2, bool))
    program = traced.lower(lowering_platforms=("cuda",)).as_text()
    convolutions = [line for line in program.splitlines() if "stablehlo.convolution" in line]
    assert convolutions and all("bf16" in line for line in convolutions)
    assert "callback" not in program
    assert {weight.dtype for weight in jax.tree.leaves(traced.out_info[0].params)} == {np.dtype("float32")}


def test_xla_knows_the_options_for_a_gpu_and_the_users_own_flags_win(monkeypatch):
    monkeypatch.delenv("XLA_FLAGS", raising=False)
    # Every backend parses them all, and refuses a name that it does not know.
    assert jax.jit(lambda x: x + 1, compiler_options=options_for("gpu"))(1) == 2
    assert (
        options_for("gpu")["xla_gpu_autotune_level"],
        options_for("gpu")["xla_gpu_enable_triton_gemm"],
    ) == (2, False)
    assert len(options_for("cpu")) == 2
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_autotune_level=4")
    assert "xla_gpu_autotune_level" not in options_for("gpu")
