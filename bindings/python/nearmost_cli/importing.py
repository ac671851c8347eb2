"""`nearmost collection import`, which always says what it stored."""

import re
import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import nearmost as nm
from nearmost._progress import ProgressBar
from nearmost_cli.document_files import Batch, DocumentFile
from nearmost_cli.messages import Failure, counted, describe, printable, say
from nearmost_cli.text_files import Layout

# With this many documents outside an index, each later query would build one in memory.
WORTH_INDEXING = 512


class _Ledger:
    """Writes batches, and prints the place and reason of each document that is refused."""

    def __init__(self, write: Callable[[Any], int], unit: str) -> None:
        self._write = write
        self._unit = unit
        self._first_refusal = ""
        self.last_place: int | None = None
        self.stored = self.refused = 0

    def apply(self, batch: Batch) -> None:
        refusals = list(batch.unreadable)
        with _uninterrupted():
            try:
                self.stored += self._write(batch.documents) if batch.places else 0
            except nm.BatchError as error:
                self.stored += error.count
                # The library counts rows from the start of the batch.
                refusals += [
                    (batch.places[row], re.sub(r"\Arow \d+[:,] ", "", message))
                    for row, _, message in error.failures
                ]
            self.refused += len(refusals)
            self.last_place = max([*batch.places[-1:], *(place for place, _ in refusals)])
            lines = [f"{self._unit} {place}: {reason}" for place, reason in sorted(refusals)]
            self._first_refusal = self._first_refusal or next(iter(lines), "")
        for line in lines:
            print(printable(line))

    def summary(self) -> str:
        stored = f"stored {counted(self.stored, 'document')}"
        if not self.refused:
            return stored
        return f"{stored} and refused {self.refused:,}, the first at {self._first_refusal}"

    def summary_so_far(self) -> str:
        if self.last_place is None:
            return "nothing was stored"
        return f"{self.summary()}; nothing after {self._unit} {self.last_place} was stored"


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back, so that a batch is never stored without being counted."""
    caught = []
    previous = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if caught:
        signal.raise_signal(signal.SIGINT)


def import_documents(arguments: Namespace) -> None:
    with nm.Collection.open(arguments.folder, threads=arguments.threads) as collection:
        file = DocumentFile(
            arguments.file,
            Layout.of(arguments),
            collection.schema,
            dict(arguments.rename),
            skip_unknown=arguments.skip_unknown,
            is_partial=arguments.mode == "update",
        )
        ledger = _Ledger(getattr(collection, arguments.mode), file.unit)
        summary = ledger.summary_so_far
        try:
            with closing(ProgressBar()) as progress:
                for batch in file.batches():
                    ledger.apply(batch)
                    progress("importing", ledger.stored, 0)
            if ledger.last_place is None:
                raise Failure(f"{arguments.file}: there are no documents in it")
            summary = ledger.summary
            if max(ledger.stored, collection.stats()["mutable_documents"]) >= WORTH_INDEXING:
                collection.flush()
        except (Exception, KeyboardInterrupt) as error:
            kind = KeyboardInterrupt if isinstance(error, KeyboardInterrupt) else Failure
            raise kind(f"{describe(error)}; {summary()}") from error
    if ledger.refused:
        raise Failure(f"{arguments.file}: {ledger.summary()}")
    say(ledger.summary())
