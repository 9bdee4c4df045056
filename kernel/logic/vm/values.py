"""Python values to the 64-bit words that tables hold, and back."""

import math
import struct
import unicodedata
from collections.abc import Sequence

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.logic.check.functors import utf8
from kosumi.kernel.logic.check.rules import Row
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED, Value

DTYPES = {NUMBER: np.int64, UNSIGNED: np.uint64, FLOAT: np.float64}
_WORD, _DOUBLE = struct.Struct("q"), struct.Struct("d")


def _byte_order(symbols: Sequence[str]) -> Array:
    texts = [*map(utf8, symbols)]
    return np.argsort(np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64))


class Values:
    """One run's symbols, numbered in the order in which they were first seen.

    A symbol is kept in Unicode's composed form (NFC), so both spellings of `é` are one value.
    """

    def __init__(self) -> None:
        self.symbols: list[str] = []
        self.symbol_length = 0
        self._numbers: dict[str, int] = {}
        self._ranks = np.empty(0, np.int64)

    def copy(self) -> "Values":
        other = Values()
        other.symbols, other._numbers = self.symbols.copy(), self._numbers.copy()
        other.symbol_length = self.symbol_length
        return other

    def word(self, type_: str, value: Value) -> int:
        if isinstance(value, str):
            value = value if value.isascii() else unicodedata.normalize("NFC", value)
            number = self._numbers.setdefault(value, len(self.symbols))
            if number == len(self.symbols):
                self.symbols.append(value)
                self.symbol_length += len(value)
            return number
        if type_ == FLOAT:
            return int(_WORD.unpack(_DOUBLE.pack(math.nan if value != value else value + 0.0))[0])
        return int(value) - 2**64 if value >= 2**63 else int(value)

    def value(self, type_: str, word: int) -> Value:
        if type_ == SYMBOL:
            return self.symbols[word]
        if type_ == FLOAT:
            return float(_DOUBLE.unpack(_WORD.pack(word))[0])
        return word % 2**64 if type_ == UNSIGNED else word

    def encode(
        self, types: Sequence[str], columns: Sequence[Sequence[Value] | Array], count: int
    ) -> Array:
        """Rows of words, from columns whose values are known to fit their types."""
        words = np.empty((count, len(types)), np.int64)
        for i, (type_, column) in enumerate(zip(types, columns, strict=False)):
            if type_ == SYMBOL:
                numbers = {symbol: self.word(SYMBOL, symbol) for symbol in dict.fromkeys(column)}
                words[:, i] = [*map(numbers.__getitem__, column)]
            elif type_ == FLOAT:
                floats = np.asarray(column, np.float64) + 0.0
                words[:, i] = np.where(np.isnan(floats), math.nan, floats).view(np.int64)
            else:
                words[:, i] = np.asarray(column, DTYPES[type_]).view(np.int64)
        return words

    def encode_rows(self, types: Sequence[str], rows: Sequence[Row]) -> Array:
        return self.encode(types, list(zip(*rows, strict=True)), len(rows))

    def columns(self, types: Sequence[str], words: Array) -> list[list[str] | Array]:
        return [
            [*map(self.symbols.__getitem__, column.tolist())]
            if type_ == SYMBOL
            else column.view(DTYPES[type_])
            for type_, column in zip(types, words.T, strict=True)
        ]

    def decode(self, types: Sequence[str], words: Array) -> list[Row]:
        columns = [c if isinstance(c, list) else c.tolist() for c in self.columns(types, words)]
        return list(zip(*columns, strict=True)) if types else [()] * len(words)

    def ranks(self) -> Array:
        """For each symbol, its place in byte order."""
        if len(self._ranks) != len(self.symbols):
            self._ranks = _byte_order(self.symbols)
        return self._ranks

    def _ranked(self, symbols: Array) -> Array:
        if len(self._ranks) == len(self.symbols) or len(symbols) >= len(self.symbols):
            return self.ranks()[symbols]
        # A few rows should not pay for sorting every symbol of the run.
        used, places = np.unique(symbols, return_inverse=True)
        return _byte_order([self.symbols[number] for number in used.tolist()])[places]

    def in_order(self, types: Sequence[str], words: Array) -> Array:
        keys = [
            self._ranked(column) if type_ == SYMBOL else column.view(DTYPES[type_])
            for type_, column in zip(types, words.T, strict=True)
        ]
        return words[np.lexsort(keys[::-1])] if keys else words
