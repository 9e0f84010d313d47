"""The places that a command line can name, as argparse types."""

import argparse
import re

_CODE_PLACE = re.compile(
    r"(?:0x)?(0?6[0-9a-f]{6})\+(?:(?:0x|IL_)([0-9a-f]{1,8})|([0-9]{1,9}))", re.IGNORECASE
)


def code_place(text: str) -> tuple[int, int]:
    if not (match := _CODE_PLACE.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a place; write TOKEN+IL, as in 0x06000001+0x1a.")
    return int(match[1], 16), int(match[2], 16) if match[2] else int(match[3])


def source_place(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(.+):0*([1-9][0-9]{0,8})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a place; write FILE:LINE, as in Program.cs:12.")
    return match[1], int(match[2])
