"""Spreading the one step function over the devices, under jit or pmap."""

import dataclasses
import functools
import logging

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from rgbt_jax.errors import InputError
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.structures import BATCH_AXIS, Batch
from rgbt_jax.training.step import State, Step

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Devices:
    """Between steps the state is always one replicated copy, whichever way the step runs."""

    parallel: str = "jit"

    def __post_init__(self) -> None:
        if self.parallel not in ("jit", "pmap"):
            raise InputError(f"parallel is {self.parallel!r}: use jit or pmap.")

    @functools.cached_property
    def mesh(self) -> Mesh:
        return Mesh(np.array(jax.devices()), (BATCH_AXIS,))

    @property
    def replicated(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    def describe(self) -> str:
        return f"{self.mesh.size} x {jax.devices()[0].device_kind} under {self.parallel}"

    def batch_size(self, wanted: int) -> int:
        """The smallest global batch that keeps every device busy."""
        size = wanted + -wanted % self.mesh.size
        if size != wanted:
            _log.warning(
                "data.batch_size=%d does not divide among %d devices, so each step takes %d examples. "
                "The number of steps and the learning rate stay as they are.",
                *(wanted, self.mesh.size, size),
            )
        return size

    def replicate(self, tree: PyTree) -> PyTree:
        return jax.device_put(tree, self.replicated)

    def shard(self, batch: Batch) -> Batch:
        """Puts this host's share of a batch on its devices."""
        if self.parallel == "pmap":
            return jax.tree.map(lambda x: x.reshape(jax.local_device_count(), -1, *x.shape[1:]), batch)
        return jax.make_array_from_process_local_data(
            NamedSharding(self.mesh, PartitionSpec(BATCH_AXIS)), batch
        )

    def spread(self, step: Step) -> Step:
        if self.parallel == "pmap":
            return jax.pmap(step, BATCH_AXIS, in_axes=(None, 0), out_axes=None, donate_argnums=0)
        whole, split = PartitionSpec(), PartitionSpec(BATCH_AXIS)
        mapped = jax.shard_map(
            step, mesh=self.mesh, in_specs=(whole, split), out_specs=whole, check_vma=False
        )
        return compiled(mapped, donate_argnums=0)


def local_weights(state: State) -> PyTree:
    """This host's own copy, for prediction on one device."""
    return jax.tree.map(lambda weight: weight.addressable_data(0), state.params)
