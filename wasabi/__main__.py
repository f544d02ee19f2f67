"""`python -m wasabi` is the `wasabi` command."""

import sys

from wasabi.cli import main

if __name__ == "__main__":
    sys.exit(main())
