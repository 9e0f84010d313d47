"""The Debug Adapter Protocol server: framing, typed messages and one module per request family."""
