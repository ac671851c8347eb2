"""Search the docstrings of Python's standard library by meaning, by words, and by both.

Needs `pip install huggingface-hub onnxruntime tokenizers`, and downloads all-MiniLM-L6-v2 (23 MB,
Apache-2.0) on its first run. Pass your own questions as arguments.
"""

import inspect
import math
import re
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import import_module

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import nearmost as nm

MODEL = "Xenova/all-MiniLM-L6-v2"
MODULES = "base64 calendar difflib gzip heapq json math os os.path random re shutil statistics time"
COMMON_WORDS = re.compile("an?|and|by|for|in|is|its?|of|or|that|the|this|to|with")
QUESTIONS = (
    "erase a folder with its subfolders",
    "names that match a regular expression",
    "is this year a leap year",
)


def read_docstrings() -> dict[str, str]:
    """The first paragraph for each public function, by its full name."""
    return {
        f"{module}.{name}": " ".join(text.partition("\n\n")[0].split())[:300]
        for module in MODULES.split()
        for name, function in inspect.getmembers(import_module(module), inspect.isroutine)
        if name in getattr(import_module(module), "__all__", [name])
        and (text := inspect.getdoc(function))
    }


class MiniLM:
    def __init__(self) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.padding = None
        self.encoder = self.tokenizer.compile()
        weights = hf_hub_download(MODEL, "onnx/model_quantized.onnx")
        self.model = onnxruntime.InferenceSession(weights)

    def embed(self, text: str) -> NDArray[np.float32]:
        tokens = np.array([self.encoder.encode(text).ids], np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        return np.asarray(self.model.run(None, inputs)[0][0].mean(axis=0), np.float32)


def terms(text: str) -> Counter[int]:
    """A sparse coordinate is any 32-bit number, so a hash does the work of a vocabulary."""
    words = re.findall(r"\w+", text.lower())
    return Counter(zlib.crc32(word.encode()) for word in words if not COMMON_WORDS.fullmatch(word))


def bm25(texts: Iterable[str], k1: float = 1.2, b: float = 0.75) -> list[dict[int, float]]:
    """Weights whose inner product with a query's term counts is the BM25 score."""
    bags = [terms(text) for text in texts]
    holders = Counter(term for bag in bags for term in bag)
    rarity = {term: math.log(1 + (len(bags) - n + 0.5) / (n + 0.5)) for term, n in holders.items()}
    mean_length = sum(bag.total() for bag in bags) / len(bags)

    def weights(bag: Counter[int]) -> dict[int, float]:
        damping = k1 * (1 - b + b * bag.total() / mean_length)
        return {term: rarity[term] * n * (k1 + 1) / (n + damping) for term, n in bag.items()}

    return [weights(bag) for bag in bags]


def show(method: str, hits: Iterable[nm.Hit | nm.FusedHit]) -> None:
    for hit in hits:
        print(f"  {method:<9}{hit.key:<26}{hit.fields['text'][:64]}")


def main(questions: Sequence[str]) -> None:
    docstrings, model = read_docstrings(), MiniLM()
    fields = {
        "module": nm.Scalar("string", index=True),
        "text": nm.Scalar("string"),
        "meaning": nm.Dense(384, metric="cosine", index="hnsw"),
        "words": nm.Sparse(),
    }
    with tempfile.TemporaryDirectory() as folder, nm.Collection.create(folder, fields) as manual:
        manual.insert(
            {
                "key": list(docstrings),
                "module": [name.rpartition(".")[0] for name in docstrings],
                "text": list(docstrings.values()),
                "meaning": np.stack([model.embed(text) for text in docstrings.values()]),
                "words": bm25(docstrings.values()),
            }
        )
        print(f"{len(manual)} docstrings")
        for question in questions:
            print(f"\n{question}")
            meaning, words = model.embed(question), dict(terms(question))
            show("meaning", manual.query("meaning", meaning, k=3))
            # The radius leaves out the documents that share no word with the question.
            show("words", manual.query("words", words, k=3, radius=-1e-30))
            branches = [nm.Branch("meaning", meaning), nm.Branch("words", words, radius=-1e-30)]
            show("fused", manual.multi_query(branches, k=3))
            only_os = manual.query("meaning", meaning, 3, filter="module = :m", params={"m": "os"})
            show("only os", only_os)


if __name__ == "__main__":
    main(sys.argv[1:] or QUESTIONS)
