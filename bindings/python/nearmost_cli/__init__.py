"""The `nearmost` command. It lives apart from the library so that `--help` imports no NumPy."""

from nearmost_cli.process import main

__all__ = ["main"]
