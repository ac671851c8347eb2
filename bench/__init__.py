"""Measures nearmost and its peers side by side. Run it as ``python -m bench``."""
