"""Messages as text for logs and transcripts, which get shared, while an environment may hold secrets."""

import os

import msgspec

_MAX_DEPTH = 32
_HIDDEN = "…"


def without_secrets(message: object) -> str:
    """As JSON, with the values of environment variables left out, and what is nested very deeply."""
    return msgspec.json.encode(_hide(message, 0), enc_hook=os.fspath).decode()


def _hide(value: object, depth: int) -> object:
    if not isinstance(value, dict | list):
        return value
    if depth == _MAX_DEPTH:
        return _HIDDEN
    if isinstance(value, list):
        return [_hide(each, depth + 1) for each in value]
    shown = {key: _hide(each, depth + 1) for key, each in value.items()}
    if "env" in value:
        shown["env"] = dict.fromkeys(env, _HIDDEN) if isinstance(env := value["env"], dict) else _HIDDEN
    return shown
