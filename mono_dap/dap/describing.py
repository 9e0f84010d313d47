"""Sources and breakpoints in the protocol's terms."""

import os
from contextlib import suppress
from typing import Any

import msgspec

from mono_dap.dap.client import Client, Json
from mono_dap.dap.registry import Arguments
from mono_dap.debugger.breakpoints import Breakpoint
from mono_dap.debugger.sources import Served, Source, Sources
from mono_dap.engine.errors import DebugError
from mono_dap.engine.machine import AddressSpot


class SourceArgument(Arguments):
    path: str | None = None
    source_reference: int | None = None
    adapter_data: Any = None


class Describer:
    def __init__(self, sources: Sources) -> None:
        self.client = Client()
        self._sources = sources
        self._references: dict[Served, int] = {}
        self._served: dict[int, Served] = {}

    def source(self, source: Source) -> Json:
        if isinstance(source, str):
            body: Json = {"name": os.path.basename(source), "path": self.client.path_out(source)}
            if source in self._sources.edited:
                body["origin"] = "changed since the build"
            return body
        reference = self._references.setdefault(source, len(self._references) + 1)
        self._served[reference] = source
        body = {"name": source.name, "sourceReference": reference, "adapterData": source}
        if source.document:
            return body | {"path": source.document, "origin": f"embedded in the symbols of {source.module}"}
        return body | {"origin": f"IL of {source.module}"}

    def source_in(self, argument: SourceArgument) -> Source:
        # Editors keep breakpoints from earlier sessions, whose references now mean something else.
        with suppress(msgspec.ValidationError):
            return msgspec.convert(argument.adapter_data, Served)
        if argument.source_reference:
            if argument.source_reference not in self._served:
                raise DebugError(
                    f"The source reference {argument.source_reference} is not from this session."
                )
            return self._served[argument.source_reference]
        if not argument.path:
            raise DebugError("The source needs a path or a sourceReference.")
        return self.client.path_in(argument.path)

    def breakpoint(self, breakpoint: Breakpoint) -> Json:
        binding, placed, message = breakpoint.status()
        body: Json = {"id": breakpoint.id, "verified": breakpoint.is_bound}
        if binding:
            point = binding.point
            body["source"] = self.source(binding.source)
            body |= self.client.span(point.line, point.column, point.end_line, point.end_column)
        elif placed and placed.is_bound:
            if (path := breakpoint.source or placed.path) and placed.line:
                body["source"] = self.source(path)
                body["line"] = self.client.line_out(placed.line)
            if isinstance(breakpoint.spot, AddressSpot):
                body["instructionReference"] = hex(breakpoint.spot.address)
        else:
            body["reason"] = "failed" if breakpoint.refusal else "pending"
            if breakpoint.source:
                body["source"] = self.source(breakpoint.source)
                body["line"] = self.client.line_out(breakpoint.spec.line)
        if message:
            body["message"] = message
        return body
