"""Index Fashion-MNIST (Zalando Research, MIT licence), save it, open it and search it."""

import gzip
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

import nearmost as nm

DATA = Path("/usr/share/datasets/fashion-mnist")  # from the dataset-fashion-mnist package
CLASSES = "t-shirt trouser pullover dress coat sandal shirt sneaker bag boot"


def read_idx(name: str, header_bytes: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=header_bytes)


def read_images(part: str) -> tuple[NDArray[np.float32], list[str]]:
    pixels = read_idx(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28 * 28)
    names = CLASSES.split()
    return pixels.astype(np.float32), [
        names[i] for i in read_idx(f"{part}-labels-idx1-ubyte.gz", 8)
    ]


def main() -> None:
    images, classes = read_images("train")
    queries, query_classes = read_images("t10k")
    queries = queries[:1000]
    print(
        f"{len(images):,} images, {len(queries):,} queries, one search thread, {nm.simd_level()}\n"
    )
    print(f"{'type':<10}{'build s':>9}{'recall@10':>11}{'one by one /s':>15}{'batch /s':>10}")

    truth = nm.build(images, type="flat", metric="l2").search(queries).ids
    for kind, target in (("flat", None), ("ivf_flat", None), ("hnsw", 0.99)):
        with tempfile.TemporaryDirectory() as folder:
            start = perf_counter()
            nm.build(images, type=kind, metric="l2").save(Path(folder) / "images.index")
            build_seconds = perf_counter() - start
            index = nm.open(Path(folder) / "images.index")
            index.optimize_for_search()

            start = perf_counter()
            for query in queries:
                index.search(query, k=10, recall=target, threads=1)
            middle = perf_counter()
            ids, distances = index.search(queries, k=10, recall=target, threads=1)
            one_by_one, batch = len(ids) / (middle - start), len(ids) / (perf_counter() - middle)
        recall = (ids[:, :, None] == truth[:, None, :]).any(axis=2).mean()
        print(f"{kind:<10}{build_seconds:>9.2f}{recall:>11.3f}{one_by_one:>15,.0f}{batch:>10,.0f}")

    print()
    for number in range(4):
        nearest = zip(ids[number, :3], distances[number, :3], strict=True)
        found = ", ".join(f"{classes[row]} #{row} at {distance:,.0f}" for row, distance in nearest)
        print(f"nearest to a {query_classes[number]}: {found}")


if __name__ == "__main__":
    main()
