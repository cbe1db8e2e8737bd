"""Process-wide settings. A command may change these; an imported library may not."""

import ctypes
import logging
import os
import platform
from pathlib import Path

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    """Call before JAX is imported."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rgbt-jax" / "compiled"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
    # With a handler in place, absl does not add one that would print each of our messages again.
    logging.getLogger().addHandler(logging.NullHandler())
    if platform.libc_ver()[0] == "glibc":
        # XLA frees its temporary buffer after every call. Keep it, instead of faulting it in again.
        # Buffers past 1 GiB do go back: a kept one is not always reused, which would double the peak.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**30)
        mallopt(_M_TRIM_THRESHOLD, -1)
        mallopt(_M_ARENA_MAX, 1)
