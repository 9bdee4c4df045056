"""The new symbols and records of a lane, which get their words when it is committed.

Only a commit may add to what threads share. So a lane writes a *draft* of a value that it does not
find, and goes on with the draft's address, negated, for its word. Drafts are settled in the order
in which one thread would have made them, so each value has the same word on any number of threads.
Nothing but a row or another draft may take such a word: `stored_terms.py` tells where that holds.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import Bytes, Words, native, prefetch
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm import symbols
from kosumi.kernel.logic.vm.records import ROW_SHIFT

# A log. Its drafts up to SETTLED have their words, which took so many new RECORDS.
NEXT, END, SETTLED, RECORDS, LOG_FIELDS = range(5)
# A draft is for a REGISTER. A symbol has no TABLE, and its BODY is a text of SIZE bytes. A record's
# is its fields, and then the places of the SIZE that are drafts. Its WORD lacks only the row.
WORD, REGISTER, TABLE, SIZE, HASH, BODY = range(6)


def _draft(word: int) -> Words:
    return -word


def word_of(word: int) -> int:
    """Once it is settled. Before, a record's already has its depth."""
    return _draft(word)[WORD] if word < 0 else word


def text_of(store: Words, word: int) -> Bytes:
    own: Bytes = _draft(word)[BODY:]
    return own if word < 0 else symbols.text_of(store, word)


def size_of(store: Words, word: int) -> int:
    return _draft(word)[SIZE] if word < 0 else symbols.size_of(store, word)


def _following(draft: Words) -> Words:
    table: Words = draft[TABLE]
    return draft[BODY + (table[h.WIDTH] + draft[SIZE] if table else (draft[SIZE] >> 3) + 1) :]


def begin_symbol(draft: Words, text: Bytes, size: int, hashed: int) -> None:
    """The text may be in its place already. A line feed follows it, as it does any symbol."""
    own: Bytes = draft[BODY:]
    if own != text:
        symbols.copy_bytes(own, text, size)
    own[size], draft[TABLE], draft[SIZE], draft[HASH] = symbols.LINE_FEED, 0, size, hashed


def begin_record(draft: Words, table: Words, r: Words, items: Words, places: Words) -> None:
    """`items` lists the fields' registers, and `places` those of them that may have drafts."""
    width, count = items[0], 0
    for i in range(width):
        draft[BODY + i] = r[items[1 + i]]
    for i in range(places[0]):
        draft[BODY + width + count] = places[1 + i]
        count += draft[BODY + places[1 + i]] < 0
    draft[TABLE], draft[SIZE], draft[HASH] = table, count, h.hash_of(draft[BODY:], 0, width)


def keep(log: Words, r: Words, register: int, word: int) -> None:
    """The draft that was begun."""
    draft: Words = log[NEXT]
    draft[WORD], draft[REGISTER] = word, register
    r[register], log[NEXT] = -log[NEXT], _following(draft)


def _prefetch(draft: Words, store: Words) -> None:
    table: Words = draft[TABLE]
    if table:
        h.prefetch_bucket(table[h.PRIMARY], draft[HASH])
    else:
        prefetch(store[symbols.SLOTS], draft[HASH] & store[symbols.MASK])


def _settle_record(log: Words, draft: Words, table: Words) -> bool:
    fields, width, count = draft[BODY:], table[h.WIDTH], table[h.COUNT]
    if count == table[h.CAPACITY]:
        return False
    for i in range(width, width + draft[SIZE]):
        fields[fields[i]] = word_of(fields[fields[i]])
    draft[WORD] |= h.add_row(table, fields, 0, width, False) + 1 << ROW_SHIFT
    log[RECORDS] += table[h.COUNT] - count
    return True


@native
def settle(log: Words, r: Words, store: Words) -> int:
    """0, or else the address of the table or the `store` that must grow before it can go on."""
    draft: Words = log[SETTLED]
    coming, lead = draft, 0
    while draft != log[NEXT]:
        while lead < symbols.AHEAD and coming != log[NEXT]:
            _prefetch(coming, store)
            coming, lead = _following(coming), lead + 1
        if not draft[TABLE]:
            draft[WORD] = symbols.number_of(store, draft[BODY:], draft[SIZE], draft[HASH], True)
            if draft[WORD] == symbols.NO_ROOM:
                return store
        elif not _settle_record(log, draft, draft[TABLE]):
            return draft[TABLE]
        if r[draft[REGISTER]] == -int(draft):
            r[draft[REGISTER]] = draft[WORD]
        draft, lead = _following(draft), lead - 1
        log[SETTLED] = draft
    return 0
