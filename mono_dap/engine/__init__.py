"""Engines run a Mono process and read it at (module, method token, IL offset).

`interface` says what every engine does; `types`, `values` and `events` are the words it uses.
"""
