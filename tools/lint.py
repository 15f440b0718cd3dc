"""Runs every linter over the checkout. Name some of `python`, `format` and `tidy` to run only those."""

import subprocess
import sys


def main() -> int:
    commands = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]
    return max(subprocess.run([sys.executable, "-m", *c], check=False).returncode for c in commands)


if __name__ == "__main__":
    sys.exit(main())
