"""`python main.py --config=configs/demo.py` is `rgbt train --config=configs/demo.py`."""

import sys

from rgbt_jax.cli.main import main
from rgbt_jax.cli.process import restart_with_allocator_settings

if __name__ == "__main__":
    restart_with_allocator_settings()
    sys.exit(main(["train", *sys.argv[1:]]))
