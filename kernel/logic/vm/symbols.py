"""A run's symbols, as bytes that compiled code reads and adds to. Python's text is made on demand.

Symbols are numbered in the order in which they came. TEXT has the UTF-8 of each, and a line feed,
from its place in STARTS. One of the SLOTS has 31 bits of its hash above its number plus one.
Eight bytes may be read at once anywhere in a text, so one that is given must have seven to spare.
"""

# mypy: disable-error-code="no-any-return"
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.base.native import (
    Bytes,
    Words,
    address,
    claim,
    high_product,
    native,
    prefetch,
    read_shared,
    shift_right,
    trailing_zeros,
    write_shared,
)
from kosumi.base.threads import in_shares
from kosumi.kernel.logic.check.functors import utf8
from kosumi.kernel.logic.vm.bitmaps import GOLDEN
from kosumi.kernel.logic.vm.memory import LINE, Growing, fields, zero

TEXT, STARTS, SLOTS, MASK, ROOM = range(5)
COUNT, _FIELDS = 2 * LINE, 3 * LINE  # It changes often, and so has a cache line to itself.
NO_ROOM, LINE_FEED = -1, 10
AHEAD = 24  # Each step of a look-up is prefetched so many symbols before the next.
_LOW_HALF, _SPARE = 2**32 - 1, bytes(8)
_FEW, _MANY = 8, 2**19


class Symbols(Sequence[str]):
    """Texts as they are given: `Values` sees to Unicode's composed form."""

    def __init__(self, count: int = 0, size: int = 0) -> None:
        """With room for so many, of so many bytes in all."""
        self._fields, self.address = fields([0] * _FIELDS)
        self._slots = np.zeros(1, np.int64)
        self._text, self._starts = Growing(np.empty(0, np.uint8)), Growing(self._slots)
        self._decoded: list[str] = []  # The first so many.
        self._asked: dict[str, int] = {}
        self.reserve(count + 100, size + 2**12)

    def copy(self) -> "Symbols":
        other = Symbols(len(self), self.size)
        if len(self):
            other.add_from(self, 0)
            other._decoded, other._asked = self.decoded().copy(), self._asked.copy()
        return other

    def snapshot(self) -> tuple[int, object]:
        """An address at which threads may look these up while more are added, and its memory."""
        words, at = fields([*self._fields])
        return at, (words, self._text.array, self._starts.array, self._slots)

    def __len__(self) -> int:
        return self._fields[COUNT]

    @property
    def size(self) -> int:
        """The bytes of all symbols."""
        return int(self._starts.array[len(self)]) - len(self)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return self.decoded()[number]
        if 0 <= number < len(self._decoded):
            return self._decoded[number]
        if not 0 <= number < len(self):
            raise IndexError(number)
        return self._between(number, number + 1)[:-1]

    def __iter__(self) -> Iterator[str]:
        return iter(self.decoded())

    def _between(self, first: int, end: int) -> str:
        starts = self._starts.array
        return str(self._text.array[starts[first] : starts[end]].data, "utf-8", "surrogateescape")

    def decoded(self) -> list[str]:
        if (done := len(self._decoded)) < (count := len(self)):
            new = self._between(done, count).split("\n")[:-1]
            if len(new) > count - done:
                new = [self._between(number, number + 1)[:-1] for number in range(done, count)]
            self._decoded[done:count] = new  # Two threads may be doing this.
        return self._decoded

    def texts(self, numbers: Array) -> list[str]:
        """A few do not pay for decoding every symbol of the run."""
        is_few = 16 * len(numbers) + 1000 < len(self) - len(self._decoded)
        return [*map((self if is_few else self.decoded()).__getitem__, numbers.tolist())]

    def since(self, first: int) -> tuple[Array, Array]:
        """The bytes of the symbols from that one on, and where each starts and the last ends."""
        starts = self._starts.array[first : len(self) + 1]
        return self._text.array[starts[0] : starts[-1]], starts - starts[0]

    def number(self, symbol: str) -> int:
        if symbol not in self._asked:
            data = _encoded(symbol)
            while (number := _add_one(self.address, data + _SPARE, len(data))) == NO_ROOM:
                self.reserve(1, len(data))
            if number == len(self._decoded):
                self._decoded.append(symbol)
            self._asked[symbol] = number
        return self._asked[symbol]

    def numbers(self, symbols: Sequence[str]) -> Array:
        if len(symbols) < _FEW:
            return np.array([*map(self.number, symbols)], np.int64)
        text = np.frombuffer(_encoded("\n" + "\n".join(symbols) + "\n") + _SPARE, np.uint8)
        starts = np.flatnonzero(text == LINE_FEED) + 1
        if len(starts) > len(symbols) + 1:
            starts = np.cumsum([1, *(len(utf8(symbol)) + 1 for symbol in symbols)])
        return self._add(text, starts)

    def add_from(self, other: "Symbols", first: int) -> Array:
        """The numbers here of the other's symbols, from its `first` on."""
        return self._add(other._text.array, other._starts.array[first : len(other) + 1])

    def _add(self, text: Array, starts: Array) -> Array:
        numbers, done, count = np.empty(len(starts) - 1, np.int64), 0, len(starts) - 1
        while (done := _add_all(self.address, text, starts, done, count, numbers)) < count:
            self.reserve(1, int(starts[done + 1] - starts[done]))
        return numbers

    def reserve(self, count: int, size: int) -> None:
        """Make room for so many more symbols, of so many bytes in all."""
        own, used = self._fields, len(self) + self.size
        if (needed := used + size + count) > own[ROOM]:
            self._text.resize(used, 2 * needed + len(_SPARE))
            own[TEXT], own[ROOM] = address(self._text.array), 2 * needed
        if 2 * (most := len(self) + count) > own[MASK]:
            slots = np.empty(2 << (most * (1 + (most < _MANY))).bit_length(), np.int64)
            zero(slots)
            if len(self):
                move = partial(_move_slots, self._slots, slots, len(slots) - 1)
                in_shares(move, len(self._slots), _MANY)
            self._starts.resize(len(self) + 1, len(slots) // 2 + 1)
            own[STARTS], own[SLOTS] = address(self._starts.array), address(slots)
            own[MASK], self._slots = len(slots) - 1, slots


def _encoded(text: str) -> bytes:
    try:
        return utf8(text)
    except UnicodeEncodeError as problem:
        found = text[max(problem.start - 20, 0) : problem.end + 20]
        cause = f"a symbol has half of a UTF-16 pair, which is no character: {found!a}"
        raise error(Code.BAD_ENCODING, "<facts>", cause) from None


def text_of(store: Words, number: int) -> Bytes:
    text: Bytes = store[TEXT]
    starts: Words = store[STARTS]
    return text[starts[number] :]


def size_of(store: Words, number: int) -> int:
    starts: Words = store[STARTS]
    return starts[number + 1] - starts[number] - 1


def has_room(store: Words, size: int) -> bool:
    starts: Words = store[STARTS]
    return 2 * store[COUNT] < store[MASK] and starts[store[COUNT]] + size < store[ROOM]


def _eight(text: Bytes, at: int, size: int) -> int:
    """The next eight bytes, with zeros for those past the `size`."""
    word: Words = text[at:]
    return word[0] if size - at >= 8 else word[0] & ((1 << 8 * (size - at)) - 1)


def hash_of(text: Bytes, size: int) -> int:
    hashed = size
    for i in range(0, size, 8):
        hashed ^= _eight(text, i, size)
        hashed = hashed * GOLDEN ^ high_product(hashed, GOLDEN)
    return shift_right(hashed * GOLDEN, 33)


def compare_bytes(one: Bytes, other: Bytes, size: int) -> int:
    """Below zero if the first that differs is less in `one`, and zero if none does."""
    for i in range(0, size, 8):
        difference = _eight(one, i, size) ^ _eight(other, i, size)
        if difference:
            at = i + (trailing_zeros(difference) >> 3)
            return one[at] - other[at]
    return 0


def compare(store: Words, one: int, other: int) -> int:
    """As `compare_bytes`, for two symbols."""
    size, other_size = size_of(store, one), size_of(store, other)
    order = compare_bytes(text_of(store, one), text_of(store, other), min(size, other_size))
    return order if order else size - other_size


def copy_bytes(target: Bytes, source: Bytes, size: int) -> None:
    """It may overwrite seven more."""
    for i in range(0, size, 8):
        to: Words = target[i:]
        eight: Words = source[i:]
        to[0] = eight[0]


def look_ahead(store: Words, far: int, nearer: int, near: int) -> None:
    """Prefetch for the hashes of the symbols that are three, two and one times AHEAD."""
    slots: Words = store[SLOTS]
    prefetch(slots, far & store[MASK])
    prefetch(store[STARTS], (slots[nearer & store[MASK]] & _LOW_HALF) - 1)
    likely = (slots[near & store[MASK]] & _LOW_HALF) - 1
    prefetch(text_of(store, min(max(likely, 0), store[COUNT])), 0)


def number_of(store: Words, text: Bytes, size: int, hashed: int, may_add: bool) -> int:
    """The text may be where the next symbol would go. Threads may search while one adds."""
    slots: Words = store[SLOTS]
    at = hashed & store[MASK]
    slot = slots[at]
    while slot:
        held = (slot & _LOW_HALF) - 1
        is_likely = slot >> 32 == hashed and held < read_shared(store[COUNT:])
        is_likely = is_likely and size_of(store, held) == size
        if is_likely and not compare_bytes(text, text_of(store, held), size):
            return held
        at = (at + 1) & store[MASK]
        slot = slots[at]
    if not (may_add and has_room(store, size)):
        return NO_ROOM
    starts: Words = store[STARTS]
    count = store[COUNT]
    new = text_of(store, count)
    copy_bytes(new, text, size)
    new[size], starts[count + 1] = LINE_FEED, starts[count] + size + 1
    slots[at] = hashed << 32 | count + 1
    write_shared(store[COUNT:], count + 1)
    return count


@native
def _add_one(store: Words, text: Bytes, size: int) -> int:
    return number_of(store, text, size, hash_of(text, size), True)


@native
def _add_all(store: Words, text: Bytes, starts: Words, done: int, count: int, found: Words) -> int:
    """Returns how many are done, which is not all if there is no room."""
    for i in range(done - 3 * AHEAD, count):
        far = i + 3 * AHEAD
        if far < count:  # Its hash waits in the place of its number.
            found[far] = hash_of(text[starts[far] :], starts[far + 1] - starts[far] - 1)
        if far < count and i >= done:
            look_ahead(store, found[far], found[far - AHEAD], found[i + AHEAD])
        if i >= done:
            size = starts[i + 1] - starts[i] - 1
            found[i] = number_of(store, text[starts[i] :], size, found[i], True)
            if found[i] == NO_ROOM:
                return i
    return count


@native
def _move_slots(old: Words, slots: Words, mask: int, start: int, end: int) -> None:
    for i in range(start, end):
        if old[i]:
            at = (old[i] >> 32) & mask
            while claim(slots[at:], old[i]):
                at = (at + 1) & mask
