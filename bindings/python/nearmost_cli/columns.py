"""Which columns of a table hold the vectors, and which the ids."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from nearmost_cli.messages import Failure, listed
from nearmost_cli.text_files import Layout


class Columns(NamedTuple):
    """`vectors` is one column of whole vectors if `is_packed`, and else one for each coordinate."""

    vectors: list[str]
    is_packed: bool
    id: str | None


def find_name(wanted: str, names: Collection[str]) -> str | None:
    """The name as it is spelt, or else in another letter case."""
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return wanted if wanted in alike else alike[0] if len(alike) == 1 else None


def choose_columns(names: Sequence[str], packed: Collection[str], layout: Layout) -> Columns:
    """`packed` names the columns that could hold whole vectors."""
    id_column = find_name(layout.id_column or "id", names)
    if layout.id_column and id_column is None:
        raise Failure(f"there is no column {layout.id_column!r} among {listed(names)}")
    others = [name for name in names if name != id_column]
    if layout.column is None:
        chosen = [name for name in others if name in packed] or others
    elif exact := find_name(layout.column, others):
        chosen = [exact]
    else:
        chosen = [name for name in others if fnmatchcase(name, layout.column)]
    if not chosen:
        raise Failure(f"there is no column {layout.column or 'of vectors'} among {listed(names)}")
    if not any(name in packed for name in chosen):
        return Columns(_in_coordinate_order(chosen, layout.column is not None), False, id_column)
    if len(chosen) > 1:
        raise Failure(f"the vectors could be in {listed(chosen)}: pick one with --column")
    return Columns(chosen, True, id_column)


def _in_coordinate_order(names: list[str], were_named: bool) -> list[str]:
    """Numbered columns go by number. Of other names, only single letters pass for coordinates."""
    stems = [re.sub(r"\d+\Z", "#", name) for name in names]
    numbered = Counter(stem for stem, name in zip(stems, names, strict=True) if stem != name)
    if numbered:
        ((usual, _),) = numbered.most_common(1)
        odd = [name for name, stem in zip(names, stems, strict=True) if stem != usual]
        if not odd:
            return sorted(names, key=lambda name: int(name[len(usual) - 1 :]))
        pattern = f"{usual[:-1]}[0-9]*"
    else:
        odd, pattern = [name for name in names if len(name) != 1], "?"
    if odd and not were_named:
        raise Failure(
            f"the column {listed(odd)} may not be a coordinate: pass --column '{pattern}' to leave "
            "it out, --column '*' to keep it, --id-column for ids, or --skip-lines for a title"
        )
    return names
