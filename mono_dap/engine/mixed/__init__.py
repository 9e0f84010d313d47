"""The mixed engine: the soft engine, joined by the native one when something first needs that."""

from mono_dap.engine.mixed.engine import mix

__all__ = ["mix"]
