"""The kinds of field in a collection's schema. The core checks them when they are used."""

from __future__ import annotations

from typing import Any

from nearmost.errors import InvalidArgumentError


class Field:
    """`type` is the core's name for it, and `index` holds its index's options, if it has one."""

    def __init__(
        self, type: str, nullable: bool, index: dict[str, Any], dimension: int = 0
    ) -> None:
        self.type = type
        self.nullable = nullable
        self.index = index
        self.dimension = dimension

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        details = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if value)
        return f"{type(self).__name__}({details})"


class Scalar(Field):
    """One value of `type`: bool, int32, int64, uint32, uint64, float, double, string, binary or
    timestamp. `index=True` gives it an inverted index."""

    def __init__(self, type: str, *, nullable: bool = False, index: bool | str = False) -> None:
        kind = index if isinstance(index, str) else "invert"
        super().__init__(type, nullable, {"type": kind} if index else {})


class Array(Scalar):
    """Any number of values of a scalar `type`."""


class Dense(Field):
    """A vector of `dtype` fp32, fp16 or int8. Other keywords are its index's build options."""

    def __init__(
        self,
        dimension: int,
        metric: str | None = None,
        *,
        dtype: str = "fp32",
        index: str | None = None,
        nullable: bool = False,
        **options: object,
    ) -> None:
        options = {"type": index, "metric": metric, **options}
        super().__init__(f"vector_{dtype}", nullable, options, dimension)


class Sparse(Field):
    """Pairs of a coordinate and a value of `dtype` fp32 or fp16, scored by inner product."""

    def __init__(
        self,
        *,
        dtype: str = "fp32",
        index: str | None = None,
        nullable: bool = False,
        **options: object,
    ) -> None:
        super().__init__(f"sparse_{dtype}", nullable, {"type": index, **options})


def to_native(name: str, field: Field) -> tuple[object, ...]:
    if not isinstance(field, Field):
        raise InvalidArgumentError(f"field {name!r} must be a Scalar, Array, Dense or Sparse")
    return name, field.type, isinstance(field, Array), field.dimension, field.nullable, field.index


def from_native(
    type: str, is_array: bool, dimension: int, nullable: bool, index: dict[str, Any]
) -> Field:
    shape, _, dtype = type.partition("_")
    kind = index.pop("type", False)
    if shape == "vector":
        return Dense(dimension, dtype=dtype, index=kind, nullable=nullable, **index)
    if shape == "sparse":
        return Sparse(dtype=dtype, index=kind, nullable=nullable, **index)
    return (Array if is_array else Scalar)(type, nullable=nullable, index=kind)
