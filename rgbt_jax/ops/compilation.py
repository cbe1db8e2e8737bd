"""How whole programs are compiled for the device at hand."""

import functools
import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from rgbt_jax.errors import InputError

_OPTIONS: dict[str, dict[str, Any]] = {
    # Level 2 compiles a third faster than the default, 3, and runs as fast.
    "cpu": {"xla_cpu_prefer_vector_width": 512, "xla_backend_optimization_level": 2},
    "gpu": {
        # Triton would compile dozens of candidates for each of several hundred small products.
        "xla_gpu_enable_triton_gemm": False,
        # Full tuning takes minutes for each program, and no tuning makes a step ten times as slow.
        "xla_gpu_autotune_level": 2,
        "xla_gpu_blas_max_algorithms": 4,
        "xla_gpu_experimental_enable_fusion_autotuner": False,
    },
}


def compiled(function: Callable[..., Any], frugal: bool = False, **options: Any) -> Callable[..., Any]:
    """`jax.jit` for an outermost function, with the options that suit the device."""
    tuning = options_for(jax.default_backend())
    if frugal and jax.default_backend() == "cpu":
        # This nearly halves a prediction's memory, but the streams no longer run side by side.
        tuning = tuning | {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
    return jax.jit(function, compiler_options=tuning, **options)


def options_for(backend: str) -> dict[str, Any]:
    """Without those that the user has set in XLA_FLAGS, since ours would win."""
    flags = os.environ.get("XLA_FLAGS", "")
    options = _OPTIONS.get(backend, {})
    return {name: value for name, value in options.items() if name not in flags and _is_known(name, value)}


@functools.cache
def _is_known(name: str, value: Any) -> bool:
    """XLA's options come and go between releases, and it refuses one that it does not have."""
    try:
        jax.jit(lambda: None).lower().compile({name: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True


def has_ampere() -> bool:
    """Whether the device is an NVIDIA GPU with bfloat16 and cuDNN's attention. Colab's T4 has neither."""
    device = jax.local_devices()[0]
    return "cuda" in device.client.platform_version and float(device.compute_capability) >= 8


def stored_dtype(dtype: DTypeLike) -> DTypeLike:
    """Of maps between layers. On a CPU XLA is slow to move bfloat16, so only matrix products use it."""
    return jnp.float32 if jax.default_backend() == "cpu" else dtype


def compute_dtype(name: str) -> jnp.dtype:
    """The type of the activations. Weights and losses are always float32."""
    if name == "auto":
        name = "bfloat16" if has_ampere() or jax.default_backend() == "tpu" else "float32"
    if name not in ("float32", "bfloat16"):
        raise InputError(f"dtype is {name!r}: use auto, float32 or bfloat16.")
    return jnp.dtype(name)
