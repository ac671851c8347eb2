"""Move from Apache Paimon's vector library: each side reads the other's files.

Needs `pip install paimon-vindex`.
"""

import tempfile
from pathlib import Path

import numpy as np
import paimon_vindex as paimon

import nearmost as nm

K, PROBES = 10, 8
# The same keys and values serve both libraries.
OPTIONS = {"index.type": "ivf_flat", "dimension": "32", "nlist": "64", "metric": "l2"}


class FileInput:
    """What Paimon's reader needs. nm.open takes it too, though a path or a URL is simpler."""

    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()

    def pread_many(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        return [self.data[offset : offset + length] for offset, length in ranges]


def main(folder: Path) -> None:
    rows = np.random.default_rng(0).standard_normal((5100, 32), dtype=np.float32)
    queries, vectors = rows[:100], rows[100:]
    ids = 1000 + 3 * np.arange(len(vectors))
    theirs, ours = folder / "paimon.index", folder / "nearmost.index"

    training = paimon.VectorIndexTrainer.train(OPTIONS, vectors)
    with paimon.VectorIndexWriter(training) as their_writer, theirs.open("wb") as file:
        their_writer.add_vectors(ids, vectors)
        their_writer.write(file)

    # The same steps. nm.build(vectors, ids, "ivf_flat", "l2", nlist=64) does them in one call.
    trainer = nm.Trainer(OPTIONS)
    trainer.add(vectors)
    writer = nm.Writer(trainer.finish())
    writer.add(ids, vectors)
    writer.write(ours)

    for path in (theirs, ours):
        with paimon.VectorIndexReader(FileInput(path)) as reader:
            their_ids, _ = reader.search_batch(queries, paimon.SearchParams.ivf(K, PROBES))
        our_ids, _ = nm.open(path).search(queries, K, nprobe=PROBES)
        print(f"{path.name}: {(their_ids == our_ids).mean():.1%} of the results are the same")

    # With Paimon's own centroids, even the bytes are the same.
    writer = nm.Writer(nm.Training(OPTIONS, centroids=nm.open(theirs).centroids))
    writer.add(ids, vectors)
    writer.write(ours)
    print("identical files:", ours.read_bytes() == theirs.read_bytes())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
