"""How whole programs are compiled for the device at hand."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn

from rgbt_jax.errors import InputError
from rgbt_jax.structures import Pair, Params

_OPTIONS: dict[str, dict[str, Any]] = {
    # Level 2 compiles a third faster than the default, 3, and runs as fast.
    "cpu": {"xla_cpu_prefer_vector_width": 512, "xla_backend_optimization_level": 2},
    # Triton would compile dozens of candidates for each of several hundred small products.
    "gpu": {"xla_gpu_enable_triton_gemm": False},
}


def compiled(function: Callable[..., Any], predicts: bool = False, **options: Any) -> Callable[..., Any]:
    """`jax.jit` for an outermost function, with the options that suit the device."""
    tuning = _OPTIONS.get(jax.default_backend(), {})
    if predicts and jax.default_backend() == "cpu":
        # This nearly halves prediction's memory. It raises training's.
        tuning = tuning | {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
    return jax.jit(function, compiler_options=tuning, **options)


def has_ampere() -> bool:
    """Whether the device is an NVIDIA GPU with bfloat16 and cuDNN's attention. Colab's T4 has neither."""
    device = jax.local_devices()[0]
    return "cuda" in device.client.platform_version and float(device.compute_capability) >= 8


def compute_dtype(name: str) -> jnp.dtype:
    """The type of the activations. Weights and losses are always float32."""
    if name == "auto":
        name = "bfloat16" if has_ampere() or jax.default_backend() == "tpu" else "float32"
    if name not in ("float32", "bfloat16"):
        raise InputError(f"dtype is {name!r}: use auto, float32 or bfloat16.")
    return jnp.dtype(name)


def forward(model: nn.Module, params: Params, pair: Pair) -> Any:
    """A model's prediction, compiled once for each model and input shape."""
    return _compiled_apply()(model, {"params": params}, pair)


@functools.cache  # Made on first use, because choosing the options starts the backend.
def _compiled_apply() -> Callable[..., Any]:
    return compiled(nn.Module.apply, predicts=True, static_argnums=0)
