"""Spreading the one step function over the devices, under jit or pmap."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Iterator

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from rgbt_jax.errors import InputError, TrainingError
from rgbt_jax.ops.compilation import compiled
from rgbt_jax.structures import BATCH_AXIS, Batch
from rgbt_jax.training.step import State, Update

_log = logging.getLogger(__name__)

_BY_EXAMPLE = PartitionSpec(None, BATCH_AXIS)
_LONGEST_BURST = 25
_BURST_PIXELS = 2**22


@dataclasses.dataclass(frozen=True)
class Devices:
    """Between steps the state is always one replicated copy, whichever way the step runs."""

    parallel: str = "jit"
    accumulate: int = 1
    burst: int = 0  # the most steps in one dispatch; 0 suits the device

    def __post_init__(self) -> None:
        if self.parallel == "pmap" and jax.process_count() > 1:
            raise InputError("parallel=pmap runs on one host only: use parallel=jit.")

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
        size = wanted + -wanted % (self.mesh.size * self.accumulate)
        if size != wanted:
            _log.warning(
                "data.batch_size=%d does not divide among %d devices with accumulate=%d, so each step takes "
                "%d examples. The number of steps and the learning rate stay as they are.",
                *(wanted, self.mesh.size, self.accumulate, size),
            )
        return size

    def burst_length(self, batch_pixels: int, period: int) -> int:
        """Steps in each dispatch, which divide `period`. Small steps would leave a GPU waiting."""
        fitting = 1 if jax.default_backend() == "cpu" else _BURST_PIXELS * self.mesh.size // batch_pixels
        longest = self.burst or max(1, min(_LONGEST_BURST, fitting))
        return max(length for length in range(1, longest + 1) if period % length == 0)

    def shard(self, burst: Batch) -> Batch:
        """Puts this host's share of several steps' batches on its devices."""
        if self.parallel == "pmap":
            burst = jax.tree.map(lambda x: x.reshape(len(x), self.mesh.size, -1, *x.shape[2:]), burst)
        return jax.make_array_from_process_local_data(NamedSharding(self.mesh, _BY_EXAMPLE), burst)

    def spread(self, update: Update) -> Update:
        if self.parallel == "pmap":
            mapped = jax.pmap(update, BATCH_AXIS, in_axes=(None, 1, None), out_axes=None)
        else:
            whole = PartitionSpec()
            mapped = jax.shard_map(
                update, mesh=self.mesh, in_specs=(whole, _BY_EXAMPLE, whole), out_specs=whole, check_vma=False
            )
        return compiled(mapped, donate_argnums=0, out_shardings=self.replicated)


def is_lead() -> bool:
    """Of several hosts, the first alone validates, logs and writes results."""
    return jax.process_index() == 0


def on_any_host(flag: bool) -> bool:
    """Every host must call this at the same point. It also waits for them all."""
    return flag if jax.process_count() == 1 else bool(multihost_utils.process_allgather(np.array(flag)).any())


@contextlib.contextmanager
def waiting_for_lead() -> Iterator[None]:
    """Around work that only the lead does. The others stay until it ends, and fail if it fails.

    A host that left early would start JAX's shutdown, which kills the lead when its time is up.
    """
    try:
        yield
    except Exception:
        on_any_host(True)
        raise
    if on_any_host(False):
        raise TrainingError("Host 0 has failed. Its messages say why.")


def local_weights(state: State) -> PyTree:
    """This host's own copy, for prediction on one device."""
    return jax.tree.map(lambda weight: weight.addressable_data(0), state.params)
