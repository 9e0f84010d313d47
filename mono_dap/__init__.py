"""A Debug Adapter Protocol server for Mono programs."""

__version__ = "0.1.0"
