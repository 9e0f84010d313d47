"""What the client said about itself, and our lines, columns and paths in its conventions."""

from typing import Any
lazy from urllib.parse import quote, unquote, urlsplit

from mono_dap.dap.registry import Arguments

Json = dict[str, Any]


class Client(Arguments):
    lines_start_at1: bool = True
    columns_start_at1: bool = True
    path_format: str = "path"
    supports_variable_type: bool = False
    supports_variable_paging: bool = False
    supports_invalidated_event: bool = False
    supports_run_in_terminal_request: bool = False
    supports_progress_reporting: bool = False
    supports_memory_references: bool = False

    def line_in(self, line: int) -> int:
        return line + (not self.lines_start_at1)

    def column_in(self, column: int | None) -> int | None:
        return None if column is None else column + (not self.columns_start_at1)

    def path_in(self, path: str) -> str:
        if not path.startswith("file:"):
            return path
        return unquote(urlsplit(path).path)

    def line_out(self, line: int) -> int:
        return line - (not self.lines_start_at1)

    def span(self, line: int, column: int | None, end_line: int | None, end_column: int | None) -> Json:
        span = {
            "line": self.line_out(line),
            "column": (column or 1) - (not self.columns_start_at1),
        }
        if end_line and end_column:
            span["endLine"] = self.line_out(end_line)
            span["endColumn"] = end_column - (not self.columns_start_at1)
        return span

    def path_out(self, path: str) -> str:
        if self.path_format != "uri":
            return path
        return "file://" + quote(path)
