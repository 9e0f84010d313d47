"""Checks an adapter's messages against the DAP schema and the rules that a schema cannot state."""

import functools
import json

import fastjsonschema

from tests.support.toolchain import ROOT

# The schema is Microsoft's, so it is kept beside the checkout and not in it.
SCHEMA = ROOT.parent / "shared" / "dap" / "debugAdapterProtocol.json"


def violations(transcript):
    """A line for each thing that the adapter did wrong in a client's transcript."""
    found, answered, terminated = [], set(), False
    for seq, message in enumerate((message for sent, message in transcript if not sent), 1):
        problems = [_schema_error(message)] if SCHEMA.exists() else []
        if message.get("seq") != seq:
            problems.append(f"its seq should be {seq}")
        if request := message.get("request_seq"):
            problems.append(request in answered and "the request was already answered")
            answered.add(request)
        event = message.get("event")
        if terminated and event in ("output", "stopped", "exited", "terminated"):
            problems.append("it follows terminated")
        terminated |= event == "terminated"
        found += [f"{problem}: {message!s:.500}" for problem in problems if problem]
    return found


def _schema_error(message):
    if message["type"] == "response" and not message["success"]:
        definition = "ErrorResponse"
    else:
        name = message.get("event") or message["command"]
        definition = name[0].upper() + name[1:] + message["type"].title()
    if definition not in _schema()["definitions"]:
        return f"DAP has no {definition}"
    try:
        _validator(definition)(message)
    except fastjsonschema.JsonSchemaValueException as error:
        return error.message
    return None


@functools.cache
def _schema():
    return json.loads(SCHEMA.read_bytes())


@functools.cache
def _validator(definition):
    schema = _schema() | {"$ref": f"#/definitions/{definition}"}
    return fastjsonschema.compile(schema, use_default=False, use_formats=False, detailed_exceptions=False)
