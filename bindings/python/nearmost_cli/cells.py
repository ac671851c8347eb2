"""Values as they are written in CSV and JSON, and back."""

import json
import re
from base64 import b64decode, b64encode
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nearmost as nm
from nearmost import _core
from nearmost_cli.messages import Failure, quoted

# A spreadsheet would run a formula, and reading would lose spaces and take "" for NULL.
_NEEDS_GUARD = re.compile(r"\A'*(?:[=+\-@\s]|\Z)|\s\Z")
_FLAGS = {"true": True, "false": False, "1": True, "0": False}
_YEAR_BEYOND_DATETIME = re.compile(r"(-\d+|0000|\d{5,})-\d\d-\d\dT[\d:.]+Z")


def guarded(text: str) -> str:
    """A CSV cell that stays text: an apostrophe goes first where one is needed."""
    return f"'{text}" if _NEEDS_GUARD.search(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.search(cell[1:]) else cell.strip()


def shortest(values: Any) -> Any:
    """Float32 values as the Python floats that print with the fewest digits."""
    return np.reshape(_core.shortest(values), np.shape(values)).tolist()


def to_json(value: Any, field: nm.Field) -> Any:
    """A field's value in the types that JSON has."""
    if value is None:
        return None
    if isinstance(field, nm.Sparse):
        return dict(zip(value, shortest(list(value.values())), strict=True))
    if isinstance(field, nm.Dense) or field.type == "float":
        return shortest(value)
    if isinstance(value, list):
        return [to_json(element, field) for element in value]
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, np.datetime64):
        return f"{value}Z"
    return b64encode(value).decode() if isinstance(value, bytes) else value


def from_json(value: Any, field: nm.Field) -> Any:
    """The reverse of to_json. What is of the wrong type is left for the library to refuse."""
    if value is None:
        return None
    if isinstance(field, nm.Dense | nm.Sparse):
        return vector(value)
    if isinstance(value, list):
        return [from_json(element, field) for element in value]
    if field.type == "timestamp":
        return _time(value)
    if field.type == "binary" and isinstance(value, str):
        try:
            return b64decode(value, validate=True)
        except ValueError as error:
            raise Failure(f"{quoted(value)} is not Base64") from error
    return value


def from_csv(cell: str, field: nm.Field) -> Any:
    if not cell.strip():
        is_required_text = type(field) is nm.Scalar and field.type == "string"
        return "" if is_required_text and not field.nullable else None
    text = unguarded(cell)
    if type(field) is not nm.Scalar:
        return from_json(parse_json(text), field)
    if field.type == "bool":
        if text.lower() not in _FLAGS:
            raise Failure(f"{quoted(text)} is neither true nor false")
        return _FLAGS[text.lower()]
    if "int" in field.type:
        return whole_number(text)
    return number(text) if field.type in ("float", "double") else from_json(text, field)


def _time(value: Any) -> Any:
    if not isinstance(value, str):
        # Seconds, milliseconds and a spreadsheet's days all look alike.
        raise Failure(f"{quoted(value)} is not a time in the form 2024-05-17T09:30:00Z")
    return np.datetime64(value[:-1], "us") if _YEAR_BEYOND_DATETIME.fullmatch(value) else value


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"{error.msg} at character {error.pos + 1}"
        raise Failure(f"{quoted(text.strip())} is not one JSON value ({where})") from error


def number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        has_comma = re.search(r"\d,\d", str(value))
        advice = ": write a decimal point, and no comma" if has_comma else ""
        raise Failure(f"{quoted(value)} is not a number{advice}") from error


def whole_number(value: Any) -> int:
    """Refuses 12.0 and 1.2e17, which may have been rounded, and 1.000, which may be a thousand."""
    if isinstance(value, bool) or not re.fullmatch(r"\s*[+-]?\d+\s*", str(value)):
        raise Failure(f"{quoted(value)} is not a whole number in plain digits")
    return int(value)


def identifier(value: Any) -> int:
    parsed = whole_number(value)
    if re.match(r"\s*0\d", str(value)):
        raise Failure(f"{quoted(value)} would lose its leading zeros as an integer")
    if not -(2**63) <= parsed < 2**63:
        raise Failure(f"{parsed} does not fit a signed 64-bit integer")
    return parsed


def vector(value: Any) -> NDArray[np.float64] | dict[int, float]:
    """A dense vector from a list of numbers, or a sparse one from an object. Text is JSON."""
    if isinstance(value, str):
        value = parse_json(value)
    if isinstance(value, dict):
        return {whole_number(coordinate): number(weight) for coordinate, weight in value.items()}
    if not isinstance(value, list) or not set(map(type, value)) <= {int, float}:
        raise Failure(f"{quoted(value)} is not a list of numbers")
    return np.array(value, np.float64)
