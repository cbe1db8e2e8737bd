"""`python main.py --config=configs/demo.py` is `rgbt train --config=configs/demo.py`."""

import sys

from rgbt_jax.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
