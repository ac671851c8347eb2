"""A collection's fields as words of a command line: NAME:TYPE,FLAG,OPTION=VALUE."""

import json
from typing import Any

import nearmost as nm
from nearmost_cli.arguments import setting
from nearmost_cli.messages import Failure


def parse_field(spec: str) -> tuple[str, nm.Field]:
    name, colon, rest = spec.partition(":")
    kind, *words = rest.split(",")
    if not (colon and kind) or any(not word or word.startswith("=") for word in words):
        raise Failure(f"the field {spec!r} is not of the form NAME:TYPE,OPTION=VALUE")
    options: dict[str, Any] = dict(setting(w if "=" in w else f"{w}=true") for w in words)
    if kind == "sparse":
        return name, nm.Sparse(**options)
    if kind == "dense":
        if "dimension" not in options:
            raise Failure(f"a dense field needs its size, as in {name}:dense,dimension=384")
        return name, nm.Dense(**options)
    for unknown in sorted(options.keys() - {"nullable", "index"}):
        raise Failure(f"the field {name!r} takes nullable and index, but not {unknown!r}")
    return name, (nm.Array if kind.endswith("[]") else nm.Scalar)(
        kind.removesuffix("[]"), **options
    )


def format_field(field: nm.Field) -> str:
    """What follows the colon in the word that makes such a field."""
    options = {"index" if key == "type" else key: value for key, value in field.index.items()}
    kind = field.type + ("[]" if isinstance(field, nm.Array) else "")
    if isinstance(field, nm.Dense | nm.Sparse):
        kind = f"dense,dimension={field.dimension}" if field.dimension else "sparse"
        if not field.type.endswith("fp32"):
            options["dtype"] = field.type.partition("_")[2]
    words = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in options.items()]
    return ",".join([kind, *words, *(["nullable"] if field.nullable else [])])
