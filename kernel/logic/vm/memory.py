"""Loads and stores by address, for compiled code only.

The executor is one function that serves any number of tables, so it reaches them through
addresses. Python owns every array, and keeps it alive while its address is in use.
"""

from array import array

from kosumi.base.native import Ints, Words

WORD = 8


def fields(words: list[int]) -> tuple["array[int]", int]:
    """Words that both Python and compiled code read one at a time, and their address."""
    stored = array("q", words)
    return stored, stored.buffer_info()[0]


def get(words: Words, index: int) -> int:
    return int(words[index])


def put(words: Words, index: int, value: int) -> None:
    words[index] = value


def get32(ints: Ints, index: int) -> int:
    return int(ints[index])


def put32(ints: Ints, index: int, value: int) -> None:
    ints[index] = value
