"""A Debug Adapter Protocol server for Mono programs."""

__version__ = "0.2.0"
