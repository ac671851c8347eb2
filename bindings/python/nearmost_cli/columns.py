"""Which columns of a table hold the vectors, and which the ids."""

import re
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
    """Numbered columns go by number, and a stranger among them is no coordinate."""
    stems = [re.sub(r"\d+\Z", "#", name) for name in names]
    numbered = [stem for stem in stems if stem.endswith("#")]
    usual = max(dict.fromkeys(numbered), key=numbered.count, default=None)
    odd = [name for name, stem in zip(names, stems, strict=True) if usual and stem != usual]
    if usual and not odd:
        return sorted(names, key=lambda name: int(name[len(usual) - 1 :]))
    if not were_named and (odd or "" in names):
        pattern = usual.replace("#", "[0-9]*") if usual else "?*"
        raise Failure(
            f"the column {listed(odd or [''])} may not be a coordinate: "
            f"pass --column '{pattern}' to leave it out, --column '*' to keep it, or --id-column"
        )
    return names
