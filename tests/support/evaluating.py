"""Evaluates expressions whether they succeed or not."""

from mono_dap.harness import RequestFailed


def outcome(session, text, context="watch"):
    """The displayed value and the type, or the error and None."""
    arguments = {"expression": text, "frameId": session.stop.top.raw["id"], "context": context}
    try:
        body = session.client.request("evaluate", arguments)
    except RequestFailed as error:
        return error.message, None
    return body["result"], body.get("type", "")
