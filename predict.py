"""The same as `eyenet predict`."""

import sys

from eyenet.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
