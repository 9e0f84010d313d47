"""Stack frames as the source names them."""

import os

from msgspec import Struct

from mono_dap.csharp.spelling import generic_suffix, type_name
from mono_dap.debugger.sources import Source, Sources
from mono_dap.debugger.user_code import UserCode
from mono_dap.engine.interface import ForeignFrame, Frame
from mono_dap.engine.types import Method
from mono_dap.symbols import ElementType


class Position(Struct):
    source: Source
    line: int
    column: int = 1
    end_line: int | None = None
    end_column: int | None = None


class FrameView(Struct):
    name: str
    position: Position | None
    is_user_code: bool


def view_frame(frame: Frame, sources: Sources, user_code: UserCode) -> FrameView:
    if isinstance(frame, ForeignFrame):
        name = f"{os.path.basename(frame.library)}!{frame.name}" if frame.library else frame.name
        return FrameView(name, Position(frame.path, frame.line) if frame.path and frame.line else None, False)
    position = None
    if place := sources.nearest(frame, search=not user_code.is_framework(frame.method.module)):
        point = place.point
        position = Position(place.source, point.line, point.column or 1)
        if (point.end_line, point.end_column) > (point.line, point.column):
            position.end_line, position.end_column = point.end_line, point.end_column
    return FrameView(method_name(frame.method), position, user_code.owns(frame))


def method_name(method: Method) -> str:
    definition = method.definition
    parameters = []
    for index, parameter in enumerate(definition.parameters):
        declared = method.parameter_type(index)
        passing = "" if declared.code != ElementType.BYREF else "out " if parameter.is_out else "ref "
        parameters.append(f"{passing}{type_name(declared)} {parameter.name}".rstrip())
    name = definition.name
    if name in (".ctor", ".cctor"):
        name = definition.declaring_type.name.partition("`")[0]
    arguments = generic_suffix([type_name(argument) for argument in method.arguments])
    return f"{type_name(method.owner)}.{name}{arguments}({', '.join(parameters)})"
