"""Answers every request with nothing: the least that an adapter written in Python can cost."""

import json
import os

from mono_dap.dap.framing import Deframer, frame

if __name__ == "__main__":
    deframer = Deframer()
    while data := os.read(0, 65536):
        for body in deframer.feed(data):
            response = {"type": "response", "request_seq": json.loads(body)["seq"], "success": True}
            os.write(1, frame(json.dumps(response).encode()))
