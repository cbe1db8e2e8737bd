"""Running a bare network."""

from flax import linen as nn

from rgbt_jax.ops.compilation import compiled

_apply = compiled(nn.Module.apply, frugal=True, static_argnums=0)


def forward(model, params, pair):
    return _apply(model, {"params": params}, pair)
