"""English text: the GNU Collaborative International Dictionary of English."""

import gzip
import re

from bench.data.sources import debian_package

# A headword line with its pronunciation, a bracketed etymology or source tag, a sense number.
_NOT_PROSE = re.compile(r"^\S.*\\.*$|\[[^\]]*\]|^\s*\d+\.|[{}]", re.MULTILINE)


def definitions() -> list[str]:
    """Each distinct paragraph (a sense, note or quotation) of at least four words."""
    paragraphs = (_NOT_PROSE.sub(" ", part).split() for part in re.split(r"\n\s*\n", _text()))
    return list(dict.fromkeys(" ".join(words) for words in paragraphs if len(words) >= 4))


def headwords() -> list[str]:
    return sorted(
        {word.lower() for word in re.findall(r"^([A-Z][a-z]+) \\", _text(), re.MULTILINE)}
    )


def _text() -> str:
    packed = debian_package("dict-gcide") / "usr/share/dictd/gcide.dict.dz"
    return gzip.decompress(packed.read_bytes()).decode("latin-1")
