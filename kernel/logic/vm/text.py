"""The common functors on symbols, compiled.

`ON_SYMBOLS` defines them, and is still asked about whatever is unusual: a text that is no plain
number, a join that Unicode might compose, and a text so long that the time limit must be watched.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import Bytes, Ints, Words, as_word, unsigned_quotient
from kosumi.kernel.logic.syntax.tree import NUMBER, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm import automata, drafts, symbols
from kosumi.kernel.logic.vm.symbols import NO_ROOM, compare_bytes, size_of, text_of

_ON_SYMBOLS = (
    *("(compare)", "strlen", "min", "max", "contains", "starts_with", "ends_with"),
    *("to_number", "to_unsigned", "to_float", "substr", "cat"),
)
COMPARE, STRLEN, MIN, MAX, CONTAINS, STARTS_WITH, ENDS_WITH = range(7)
TO_NUMBER, TO_UNSIGNED, TO_FLOAT, SUBSTR, CAT, SIGNED_TO_STRING, UNSIGNED_TO_STRING = range(7, 14)
MATCH = 14  # Its last argument is the address of the pattern's automaton.
# By name and the type of the first argument. Those up to MAX always have their answer.
FUNCTIONS = {(name, SYMBOL): function for function, name in enumerate(_ON_SYMBOLS)}
FUNCTIONS["+", SYMBOL] = CAT
FUNCTIONS["to_string", NUMBER] = SIGNED_TO_STRING
FUNCTIONS["to_string", UNSIGNED] = UNSIGNED_TO_STRING

ANSWERED, UNUSUAL, NEEDS_ROOM = range(3)
LONGEST = 2**14
_MOST_DIGITS, _EXACT_DIGITS, _LONGEST_NUMBER = 18, 15, 20
_ZERO, _MINUS, _POINT = b"0-."


def apply(store: Words, function: int, r: Words, items: Words, result: Words, draft: Words) -> int:
    """`items` lists the arguments' registers. A lane adds no symbol: it begins this `draft`, and
    NEEDS_ROOM."""
    first, last = r[items[1]], r[items[items[0]]]
    if function == COMPARE:
        result[0] = symbols.compare(store, first, last)
    elif function == STRLEN:
        result[0] = size_of(store, first)
    elif function <= MAX:
        for i in range(1, items[0]):
            if (symbols.compare(store, r[items[1 + i]], first) < 0) == (function == MIN):
                first = r[items[1 + i]]
        result[0] = first
    elif function == CONTAINS:
        return _search(store, first, last, 0, size_of(store, last) - size_of(store, first), result)
    elif function <= ENDS_WITH:
        spare = size_of(store, first) - size_of(store, last)
        at = max(spare, 0) if function == ENDS_WITH else 0
        return _search(store, last, first, at, min(at, spare), result)
    elif function <= TO_FLOAT:
        return _read_number(text_of(store, first), size_of(store, first), function, result)
    elif function == SUBSTR:
        whole = drafts.size_of(store, first)
        start = min(r[items[2]], whole) if r[items[2]] >= 0 else whole
        size = min(last, whole - start) if last >= 0 else whole - start
        return _symbol(store, drafts.text_of(store, first)[start:], size, result, draft)
    elif function == MATCH:
        return _match(text_of(store, r[items[2]]), size_of(store, r[items[2]]), last, result)
    elif function == CAT:
        return _cat(store, r, items, result, draft)
    else:
        is_negative = function == SIGNED_TO_STRING and first < 0
        return _write_number(store, first, is_negative, result, draft)
    return ANSWERED


def _symbol(store: Words, text: Bytes, size: int, result: Words, draft: Words) -> int:
    if size > LONGEST:
        return UNUSUAL
    hashed = symbols.hash_of(text, size)
    result[0] = symbols.number_of(store, text, size, hashed, not draft)
    if draft and result[0] == NO_ROOM:
        drafts.begin_symbol(draft, text, size, hashed)
    return NEEDS_ROOM if result[0] == NO_ROOM else ANSWERED


def _search(store: Words, part: int, whole: int, first: int, last: int, result: Words) -> int:
    """Whether the part starts at one of these places."""
    wanted, size, text = text_of(store, part), size_of(store, part), text_of(store, whole)
    if (last - first + 1) * (1 + size // 8) > LONGEST:
        return UNUSUAL
    result[0] = 0
    for at in range(first, last + 1):
        if not size or (text[at] == wanted[0] and not compare_bytes(text[at:], wanted, size)):
            result[0] = 1
            break
    return ANSWERED


def _match(text: Bytes, size: int, automaton: Ints, result: Words) -> int:
    if size > LONGEST:
        return UNUSUAL
    at, state = 0, automata.START
    while at < size and state != automata.DEAD:
        at, state = at + 1, automaton[state + text[at]]
    result[0] = automaton[state + automata.ACCEPTS]
    return ANSWERED


def _stands_alone(lead: int) -> bool:
    """Whether no character with this first byte composes with one before it, or is moved."""
    return lead < 0x80 or 0xC2 <= lead <= 0xCB or 0xCE <= lead <= 0xD1 or 0xE4 <= lead <= 0xE9


def _place(store: Words, draft: Words) -> Bytes:
    """For a new text. Outside a lane, that is where the next symbol would go."""
    own: Bytes = draft[drafts.BODY :]
    return own if draft else text_of(store, store[symbols.COUNT])


def _cat(store: Words, r: Words, items: Words, result: Words, draft: Words) -> int:
    new, size = _place(store, draft), 0
    for i in range(items[0]):
        word = r[items[1 + i]]
        part, length = drafts.text_of(store, word), drafts.size_of(store, word)
        if size + length > LONGEST or (size and not _stands_alone(part[0])):
            return UNUSUAL
        if not (draft or symbols.has_room(store, size + length)):
            return NEEDS_ROOM
        symbols.copy_bytes(new[size:], part, length)
        size += length
    return _symbol(store, new, size, result, draft)


def _write_number(store: Words, number: int, is_negative: bool, result: Words, draft: Words) -> int:
    if not (draft or symbols.has_room(store, _LONGEST_NUMBER)):
        return NEEDS_ROOM
    new, size = _place(store, draft), 1 + is_negative
    left = -number if is_negative else number
    rest = unsigned_quotient(left, 10)
    while rest:
        rest, size = unsigned_quotient(rest, 10), size + 1
    new[0] = _MINUS
    for at in range(size - 1, is_negative - 1, -1):
        rest = unsigned_quotient(left, 10)
        new[at], left = _ZERO + left - 10 * rest, rest
    return _symbol(store, new, size, result, draft)


def _read_number(text: Bytes, size: int, function: int, result: Words) -> int:
    """Decimal digits, few enough to be exact. A float may have a point among them."""
    is_negative = text[0] == _MINUS and function != TO_UNSIGNED
    value, digits, scale = 0, 0, 0
    for at in range(is_negative, min(size, _LONGEST_NUMBER)):
        if 0 <= text[at] - _ZERO <= 9:
            value, digits, scale = 10 * value + text[at] - _ZERO, digits + 1, 10 * scale
        elif text[at] == _POINT and function == TO_FLOAT and not scale:
            scale = 1
        elif text[at] | 32 in (ord("x"), ord("b"), ord("e")):
            return UNUSUAL
        else:
            break
    if not 0 < digits <= (_EXACT_DIGITS if function == TO_FLOAT else _MOST_DIGITS):
        return UNUSUAL
    value = -value if is_negative else value
    result[0] = as_word(value / max(scale, 1)) if function == TO_FLOAT else value
    return ANSWERED
