"""Process-wide settings. A command may change these; an imported library may not."""

import contextlib
import ctypes
import logging
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

_ALLOCATOR = (
    # The convolutions' transforms stride through memory, and would miss the TLB on small pages.
    "glibc.malloc.hugetlb=1",
    # XLA frees its temporary buffer after every call. Keep it, instead of faulting it in again.
    f"glibc.malloc.trim_threshold={2**40}",
    "glibc.malloc.arena_max=1",
    # Buffers past 1 GiB do go back: a kept one is not always reused, which would double the peak.
    f"glibc.malloc.mmap_threshold={2**30}",
)


def tune_process() -> None:
    """Call before JAX is imported."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rgbt-jax" / "compiled"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
    # With a handler in place, absl does not add one that would print each of our messages again.
    logging.getLogger().addHandler(logging.NullHandler())
    # After a damaged checkpoint, each read that was still under way would print a traceback as it is dropped.
    sys.unraisablehook = lambda event: logging.getLogger(__name__).debug("Ignored: %r", event.exc_value)
    warnings.filterwarnings("ignore", "coroutine .* was never awaited", RuntimeWarning)


def allocator_settings() -> dict[str, str]:
    """For the environment of a new process, since glibc reads them only at its start. A user's own stay."""
    return {"GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", ":".join(_ALLOCATOR))}


def restart_with_allocator_settings() -> None:
    """Not under a debugger, a profiler or a notebook's `%run`, which would be restarted too."""
    options, words = sys.orig_argv[1 : -len(sys.argv)], sys.orig_argv[-len(sys.argv) :]
    started_directly = words[1:] == sys.argv[1:] and all(option.startswith("-") for option in options)
    if started_directly and "GLIBC_TUNABLES" not in os.environ and platform.libc_ver()[0] == "glibc":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | allocator_settings())


@contextlib.contextmanager
def returning_compiler_memory() -> Iterator[None]:
    """The compiler frees hundreds of megabytes, in pieces too small for a training step to use again."""
    import jax

    def trim(event: str, duration_secs: float, **_: str | int) -> None:
        if event.endswith("backend_compile_duration") and platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)

    jax.monitoring.register_event_duration_secs_listener(trim)
    try:
        yield
    finally:
        jax.monitoring.unregister_event_duration_listener(trim)
