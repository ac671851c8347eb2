"""Move from Faiss: the same searches side by side. Needs `pip install faiss-cpu`."""

import io
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

import nearmost as nm

K, LISTS, PROBES = 10, 64, 8


def compare(title: str, theirs: NDArray[np.int64], ours: NDArray[np.int64]) -> None:
    shared = (theirs[:, :, None] == ours[:, None, :]).any(axis=2).mean()
    print(f"{title}: {shared:.1%} of the results are the same")


def main() -> None:
    rows = np.random.default_rng(0).standard_normal((5100, 32), dtype=np.float32)
    queries, vectors = rows[:100], rows[100:]
    ids = 1000 + 3 * np.arange(len(vectors))

    # Every index takes ids, with no IndexIDMap. Results are (ids, distances): the other way round.
    flat = faiss.IndexIDMap(faiss.IndexFlatL2(32))
    flat.add_with_ids(vectors, ids)
    their_distances, their_ids = flat.search(queries, K)
    our_ids, our_distances = nm.build(vectors, ids, type="flat", metric="l2").search(queries, K)
    np.testing.assert_allclose(our_distances, their_distances, rtol=1e-4)
    compare("IndexFlatL2", their_ids, our_ids)

    # Cosine is a metric, so nothing needs normalising. Smaller is always better: 1 - similarity.
    unit_rows = rows.copy()
    faiss.normalize_L2(unit_rows)
    graph = faiss.IndexHNSWFlat(32, 16, faiss.METRIC_INNER_PRODUCT)
    graph.add(unit_rows[100:])
    graph.hnsw.efSearch = 200
    index = nm.build(vectors, type="hnsw", metric="cosine", m=16)
    our_ids = index.search(queries, K, ef=200).ids
    compare("IndexHNSWFlat", graph.search(unit_rows[:100], K)[1], our_ids)

    # A trained IVF index moves with its centroids and its lists, and is not trained again.
    ivf = faiss.IndexIVFFlat(faiss.IndexFlatL2(32), 32, LISTS)
    ivf.train(vectors)
    ivf.add_with_ids(vectors, ids)
    index = moved(ivf)
    ivf.nprobe = PROBES
    compare("IndexIVFFlat", ivf.search(queries, K)[1], index.search(queries, K, nprobe=PROBES).ids)

    # A selector becomes the ids themselves, and the width is an argument of the search.
    allowed = ids[::5].copy()
    selection, selector = faiss.SearchParametersIVF(), faiss.IDSelectorBatch(allowed)
    selection.sel, selection.nprobe = selector, PROBES
    our_ids = index.search(queries, K, nprobe=PROBES, filter=allowed).ids
    compare("IDSelectorBatch", ivf.search(queries, K, params=selection)[1], our_ids)


def moved(ivf: Any) -> nm.Index:
    """A copy of an IndexIVFFlat under L2, such as faiss.read_index gives."""
    options = {"type": "ivf_flat", "metric": "l2", "dimension": ivf.d, "nlist": ivf.nlist}
    writer = nm.Writer(nm.Training(options, centroids=ivf.quantizer.reconstruct_n(0, ivf.nlist)))
    for number in range(ivf.nlist):
        if size := ivf.invlists.list_size(number):
            ids = faiss.rev_swig_ptr(ivf.invlists.get_ids(number), size)
            codes = faiss.rev_swig_ptr(ivf.invlists.get_codes(number), size * ivf.code_size)
            writer.add(ids, codes.view(np.float32).reshape(size, ivf.d))
    file = io.BytesIO()  # Or writer.write("moved.index"), and then nm.open("moved.index").
    writer.write(file)
    return nm.open(file.getvalue())


if __name__ == "__main__":
    main()
