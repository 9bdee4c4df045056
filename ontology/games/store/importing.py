"""Filling a store. Each batch is one transaction, so an import can stop anywhere and be rerun."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.engine.records.archives import Record
from kosumi.ontology.games.store.boards import pack_blocks
from kosumi.ontology.games.store.entries import Entry, digest_of, prepare_all
from kosumi.ontology.games.store.store import Store

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_FILES_IN_A_BATCH, _BYTES_IN_A_BATCH = 500, 2**21


@dataclass
class ImportCounts:
    """`known` counts files that an earlier import finished, and `broken` counts errors."""

    files: int = 0
    known: int = 0
    added: int = 0
    duplicates: int = 0
    broken: int = 0


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.data)
        if len(batch) == _FILES_IN_A_BATCH or size >= _BYTES_IN_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def import_records(
    store: Store,
    records: Iterable[Record | KosumiError],
    mapper: Mapper = map,
    on_error: Callable[[KosumiError], object] = lambda _: None,
    on_file: Callable[[Entry], object] = lambda _: None,
) -> ImportCounts:
    """`mapper` is an ordered `map`, so the store is the same however many workers there are."""
    tally, sent = ImportCounts(), set()

    def fail(problem: KosumiError) -> None:
        tally.broken += 1
        on_error(problem)

    def unknown() -> Iterator[Record]:
        for record in records:
            if isinstance(record, KosumiError):
                fail(record)
                continue
            tally.files += 1
            digest = digest_of(record.data)
            if digest not in sent and store.has(digest):
                tally.known += 1
            else:
                sent.add(digest)
                yield record

    for entries in mapper(prepare_all, batches(unknown())):
        for added in store.add(entries):
            tally.added += added.is_new
            tally.duplicates += not added.is_new
        for entry in entries:
            on_file(entry)
            for problem in entry.errors:
                fail(problem)
    pack_blocks(store)
    return tally
