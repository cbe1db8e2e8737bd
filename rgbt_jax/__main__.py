import sys

from rgbt_jax.cli.main import main

sys.exit(main())
