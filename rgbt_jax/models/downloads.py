"""Published weights: fetched once from Hugging Face, or put in place by hand where that fails."""

import hashlib
import logging
import os
import re
from pathlib import Path

from rgbt_jax.errors import InputError

_FILE = "model.safetensors"
_PATIENCE = 60  # seconds


def published_weights(repository: str, revision: str = "main", sha256: str = "") -> Path:
    """Uses the network only if neither our folder nor Hugging Face's cache has the file."""
    import huggingface_hub  # Slow to import, and most runs never need it.

    address = huggingface_hub.hf_hub_url(repository, _FILE, revision=revision)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    by_hand = cache / "rgbt-jax" / "weights" / repository / _FILE
    if by_hand.is_file():
        if sha256 and _digest(by_hand) != sha256:
            raise InputError(f"{by_hand} is incomplete, or is another file. Fetch it again from {address}")
        return by_hand
    if isinstance(
        cached := huggingface_hub.try_to_load_from_cache(repository, _FILE, revision=revision), str
    ):
        return Path(cached)
    logging.getLogger(__name__).info("Downloading the weights of %s, once.", repository)
    try:
        # This fails at once, where the download would try again for half a minute.
        huggingface_hub.get_hf_file_metadata(address, timeout=_PATIENCE)
        return Path(huggingface_hub.hf_hub_download(repository, _FILE, revision=revision))
    except Exception as error:  # Each HTTP library has its own, and a SOCKS proxy gives an ImportError.
        raise InputError(
            f"The weights of {repository} could not be downloaded ({_cause(error)}). Check the connection "
            f"and any proxy, or fetch\n  {address}\nanother way, and save it as\n  {by_hand}"
        ) from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cause(error: BaseException) -> str:
    """The library's own advice is about its functions. What it wraps says what happened."""
    error = error.__cause__ or error
    # A proxy's address may hold a password.
    text = re.sub(r"://[^/\s]*@", "://", str(error)).strip().partition("\n")[0]
    return f"{type(error).__name__}: {text[:200].rstrip('.')}"
