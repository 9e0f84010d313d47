"""What the client said about itself, and our lines, columns and paths in its conventions."""

import os
from typing import Any

from mono_dap.dap.registry import Arguments
from mono_dap.debugger.breakpoints import Breakpoint

Json = dict[str, Any]


class Client(Arguments):
    lines_start_at1: bool = True
    columns_start_at1: bool = True
    path_format: str = "path"

    def line_in(self, line: int) -> int:
        return line + (not self.lines_start_at1)

    def column_in(self, column: int | None) -> int | None:
        return None if column is None else column + (not self.columns_start_at1)

    def path_in(self, path: str) -> str:
        if not path.startswith("file:"):
            return path
        from urllib.parse import unquote, urlsplit

        return unquote(urlsplit(path).path)

    def span(self, line: int, column: int | None, end_line: int | None, end_column: int | None) -> Json:
        span = {
            "line": line - (not self.lines_start_at1),
            "column": (column or 1) - (not self.columns_start_at1),
        }
        if end_line and end_column:
            span["endLine"] = end_line - (not self.lines_start_at1)
            span["endColumn"] = end_column - (not self.columns_start_at1)
        return span

    def source(self, path: str) -> Json:
        name = os.path.basename(path)
        if self.path_format == "uri":
            from urllib.parse import quote

            path = "file://" + quote(path)
        return {"name": name, "path": path}

    def breakpoint(self, breakpoint: Breakpoint) -> Json:
        point, message = breakpoint.status()
        body: Json = {
            "id": breakpoint.id,
            "verified": point is not None,
            "source": self.source(breakpoint.path),
        }
        if point is None:
            body["line"] = self.span(breakpoint.spec.line, None, None, None)["line"]
            body["reason"] = "failed" if breakpoint.refusal else "pending"
        else:
            body |= self.span(point.line, point.column, point.end_line, point.end_column)
        if message:
            body["message"] = message
        return body
