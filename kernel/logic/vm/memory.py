"""The memory that compiled code works on. Python owns it, and keeps it alive while it is in use."""

import math
import mmap
from array import array
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Bytes, address, native, touch
from kosumi.base.threads import Helper, finish, in_threads, thread_count

WORD = LINE = 8  # The bytes in a word, and the words in a line of the cache.
_LARGE = HUGE_PAGE = 2**21
_PAGE, _TOUCHED_AT_ONCE = 2**12, 4 * HUGE_PAGE
_PRIVATE: dict[str, Any] = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}


def fields(words: list[int]) -> tuple["array[int]", int]:
    """Words that both Python and compiled code read one at a time, and their address."""
    stored = array("q", words)
    return stored, stored.buffer_info()[0]


class Growing:
    """An array that can be made longer. A large one is given more pages, and not copied."""

    __slots__ = ("_pages", "array")

    def __init__(self, start: Array) -> None:
        self.array = start
        self._pages: mmap.mmap | None = None

    def resize(self, used: int, length: int) -> None:
        """Keeps the first `used` items."""
        dtype, shape = self.array.dtype, (length, *self.array.shape[1:])
        size = math.prod(shape) * dtype.itemsize
        if size < _LARGE:
            larger, self._pages = np.empty(shape, dtype), None
        else:
            size += -size % HUGE_PAGE
            if self._pages and self._extend(self._pages, size):
                used = 0
            else:
                self._pages = pages(size)
                with suppress(AttributeError, OSError):  # Random reads are much quicker so.
                    self._pages.madvise(mmap.MADV_HUGEPAGE)
            larger = np.frombuffer(self._pages, dtype, math.prod(shape)).reshape(shape)
        if used:
            larger[:used] = self.array[:used]
        self.array = larger

    def _extend(self, held: mmap.mmap, size: int) -> bool:
        """Not on every system, and not while someone else has a view of the array."""
        dtype, shape = self.array.dtype, self.array.shape
        self.array = np.empty(0, dtype)
        try:
            held.resize(size)
        except (BufferError, OSError, SystemError):
            return False
        finally:
            if len(held) >= math.prod(shape) * dtype.itemsize:
                self.array = np.frombuffer(held, dtype, math.prod(shape)).reshape(shape)
        return True


class Filling:
    """Rows of words that are filled from the start, while another thread has the system provide
    the pages ahead. That thread must be done before the memory moves, or is let go."""

    def __init__(self, width: int) -> None:
        self._held, self._count = Growing(np.empty((0, width), np.int64)), 0
        self._helpers, self._touched = list[Helper](), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        finish(self._helpers)

    @property
    def rows(self) -> Array:
        return self._held.array[: self._count]

    def more(self, count: int) -> Array:
        """The next so many rows, to be filled before this is called again."""
        start, self._count = self._count, self._count + count
        if self._count > len(self._held.array):
            finish(self._helpers)
            self._held.resize(start, max(self._count, 4 * start))
        self._touch_ahead()
        return self.rows[start:]

    def _touch_ahead(self) -> None:
        """No more than a quarter as much again, since the rest may never be used."""
        memory, used = self._held.array, self.rows.nbytes
        start = max(self._touched, used + HUGE_PAGE)
        end = min(start + _TOUCHED_AT_ONCE, used * 5 // 4, memory.nbytes)
        is_free = all(helper.is_done for helper in self._helpers)
        if start < min(end, used + _TOUCHED_AT_ONCE) and is_free and thread_count() > 1:
            self._touched = end
            self._helpers = [Helper(partial(touch_pages, address(memory), start, end))]


@native
def touch_pages(memory: Bytes, start: int, end: int) -> None:
    """It changes nothing, so other threads may be writing there."""
    for at in range(start, end, _PAGE):
        touch(memory[at:])


def zero(words: Array) -> None:
    """On all threads, since the first touch of fresh memory is slow. In an array that has grown
    only the end is fresh, so they take a huge page at a time."""
    size = HUGE_PAGE // words.strides[0]
    in_threads(lambda at: words[at : at + size].fill(0), range(0, len(words), size))


def pages(size: int) -> mmap.mmap:
    """Bytes that are zero, and take memory only once they are touched."""
    try:
        return mmap.mmap(-1, size, **_PRIVATE)
    except OSError:
        raise MemoryError from None
