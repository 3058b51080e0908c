"""Element types."""

import builtins
import sys
from enum import Enum

from ricci._errors import Error


class DType(Enum):
    """The type of a tensor's elements. Each equals its names, and other libraries' types of it."""

    bool = "bool"
    u8 = "u8"
    u16 = "u16"
    u32 = "u32"
    u64 = "u64"
    i8 = "i8"
    i16 = "i16"
    i32 = "i32"
    i64 = "i64"
    f16 = "f16"
    bf16 = "bf16"
    f32 = "f32"
    f64 = "f64"
    c64 = "c64"
    c128 = "c128"

    def __eq__(self, other: object) -> builtins.bool:
        if isinstance(other, DType):
            return self is other
        core = sys.modules["ricci._core"]
        try:
            return core.promote(other, other) is self
        except Error:
            return False

    __hash__ = Enum.__hash__

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"DType.{self.name}"
