"""Testing literals on substitutions, in machine code.

`index` is the background's. It starts with each code's rank in the order of values. The rows
that have a code in some column lie in it from index[base + code] up to index[base + code + 1].

A table of substitutions is `values`, with a run of `rows` codes for each variable. A literal has
the fields OPERATION to ARGUMENTS. An argument is a variable's number, FREE, or a `constant`.
"""

import math

from kosumi.base.native import Floats, Ints, Words, native

ATOM, NOT, EQUAL, UNEQUAL, LESS, AT_MOST = range(6)
# An atom looks up the variable LEAD from BASE. A test with a FREE argument stands for one with each
# of the LEAD codes from BASE there.
OPERATION, RELATION, LEAD, BASE, ARITY, ARGUMENTS = range(6)
FREE = -1
UNORDERED, GAP = -1, -2  # The ranks of a value that has no order, and of a missing one.
# An example has a weight if it is true, one if it is false, and a random mark. Summed, the marks
# tell one set of examples from another. The others are for each constant of a test.
TRUE, FALSE, MARK, LAST, COUNT = range(5)
TALLY, SUMS = 3, 5
# A shortlist starts with the bits that covering a true example saves, the logarithm of the share
# that is true, its places for each measure, and the length of a literal. The entries follow.
WORTH, PRIOR, PLACES, LENGTH, ENTRIES = range(5)
SCORE, COVER, PARENT, LITERAL = range(4)
# How strongly each measure of a rule favours precision over covering many rows.
POWERS = (0.0, 1.0, 8.0)
MEASURES = len(POWERS)
# In a search, a rule's length counts for less than in the end: it may yet share its price.
LENGTH_WEIGHT = 0.5


def constant(code: int) -> int:
    """A code as an argument, and back."""
    return -2 - code


def _value(argument: int, values: Ints, rows: int) -> int:
    """`values` points to the row's first variable."""
    return int(values[argument * rows]) if argument >= 0 else constant(argument)


def _fits(index: Ints, cells: Ints, literal: Words, values: Ints, rows: int) -> bool:
    for column in range(literal[ARITY]):
        argument = literal[ARGUMENTS + column]
        cell = cells[column]
        if argument != FREE and (cell != _value(argument, values, rows) or index[cell] == GAP):
            return False
    return True


def _holds(index: Ints, literal: Words, values: Ints, rows: int) -> bool:
    operation: int = literal[OPERATION]
    if operation <= NOT:
        entry = literal[BASE] + values[literal[LEAD] * rows]
        at = index[entry]
        while at < index[entry + 1]:
            if _fits(index, index[at:], literal, values, rows):
                return operation == ATOM
            at += literal[ARITY]
        return operation == NOT
    left: int = _value(literal[ARGUMENTS], values, rows)
    right: int = _value(literal[ARGUMENTS + 1], values, rows)
    if operation <= UNEQUAL:
        return left == right if operation == EQUAL else left != right
    first: int = index[left]
    second: int = index[right]
    return first >= 0 and (first < second if operation == LESS else first <= second)


@native
def join(
    index: Ints, literal: Words, opens: bool, values: Ints, rows: int, out: Words, room: int
) -> int:
    """Counts the matches, or gives -1 if there is no room for them.

    `out` gets each one's row, and `room` further on, if the literal `opens` variables, its cells.
    """
    count = 0
    for row in range(rows):
        at, end = 0, 0
        if opens:
            entry = literal[BASE] + values[literal[LEAD] * rows + row]
            at, end = index[entry], index[entry + 1]
        elif _holds(index, literal, values[row:], rows):
            end = 1
        while at < end:
            if not opens or _fits(index, index[at:], literal, values[row:], rows):
                if count == room:
                    return -1
                out[count], out[room + count] = row, at
                count += 1
            at += literal[ARITY]
    return count


def _score(best: Floats, measure: int, true: float, false: float, bits: float) -> float:
    """The bits that a rule would save: FOIL's gain, scaled down where it is imprecise."""
    precision = true / (true + max(false, 0.0))
    gain = 1 - math.log(precision) / best[PRIOR]
    scale = math.pow(precision, POWERS[measure]) if gain > 0 else 1.0
    return float(best[WORTH] * true * gain * scale - LENGTH_WEIGHT * bits)


def _offer(
    best: Floats, measure: int, score: float, mark: float, parent: int, literal: Words
) -> None:
    """In place of the entry that covers the same examples, or else the worst, if it is better."""
    size, places = LITERAL + int(best[LENGTH]), int(best[PLACES])
    worst = ENTRIES + measure * places * size
    for place in range(measure * places, (measure + 1) * places):
        at = ENTRIES + place * size
        if abs(best[at + COVER] - mark) < 1e-8:
            worst = at
            break
        if best[at + SCORE] < best[worst + SCORE]:
            worst = at
    if score > best[worst + SCORE]:
        best[worst + SCORE], best[worst + COVER], best[worst + PARENT] = score, mark, float(parent)
        for i in range(size - LITERAL):
            best[worst + LITERAL + i] = float(literal[i])


def _add(tally: Floats, weight: Floats) -> None:
    for i in range(TALLY):
        tally[i] += weight[i]


def _sum_by_constant(
    index: Ints, test: Words, column: Ints, groups: Words, weights: Floats, sums: Floats
) -> None:
    """The examples that each constant adds to those that pass, or for `!=` takes from them."""
    operation, first, size = test[OPERATION], test[BASE], test[LEAD]
    for i in range(size * SUMS):
        sums[i] = 0.0
    for group in range(1, groups[0] + 1):
        weight, low, high = weights[TALLY * groups[3 * group] :], size, -1
        for row in range(groups[3 * group + 1], groups[3 * group + 2]):
            code = column[row] - first
            own = sums[SUMS * code :]
            if operation == EQUAL and own[LAST] != float(group):
                own[LAST] = float(group)
                own[COUNT] += 1.0 if weight[TRUE] > 0 else 0.0
                _add(own, weight)
            if operation == UNEQUAL or index[column[row]] >= 0:
                low, high = min(low, code), max(high, code)
        if (operation == AT_MOST and high >= 0) or (operation == UNEQUAL and low == high):
            own = sums[SUMS * (high if test[ARGUMENTS] == FREE else low) :]
            own[COUNT] += 1.0 if operation == AT_MOST or weight[FALSE] > 0 else 0.0
            _add(own, weight)


def _offer_constants(
    best: Floats, test: Words, sums: Floats, whole: Floats, bits: float, parent: int
) -> None:
    """The best by each measure. None may single out one true example, or exclude one false one."""
    operation, size, is_floor = test[OPERATION], test[LEAD], test[ARGUMENTS] == FREE
    slot = ARGUMENTS if is_floor else ARGUMENTS + 1
    for measure in range(MEASURES):
        top, top_mark, chosen, after = -math.inf, 0.0, -1, -1
        true, false, mark = 0.0, 0.0, 0.0
        for step in range(size):
            code = size - 1 - step if is_floor else step
            own = sums[SUMS * code :]
            if own[COUNT] < (1.0 if operation == AT_MOST else 2.0):
                continue
            after = code if after < 0 else after
            if operation == AT_MOST:
                true, false, mark = true + own[TRUE], false + own[FALSE], mark + own[MARK]
            elif operation == EQUAL:
                true, false, mark = own[TRUE], own[FALSE], own[MARK]
            else:
                true, false = whole[TRUE] - own[TRUE], whole[FALSE] - own[FALSE]
                mark = whole[MARK] - own[MARK]
            if true > 1e-9 and false < whole[FALSE] - 1e-9:
                score = _score(best, measure, true, false, bits)
                if score > top:
                    top, top_mark, chosen, after = score, mark, code, -1
        if chosen >= 0:
            if operation == AT_MOST and after >= 0:  # A threshold goes in the middle of the gap.
                chosen += int((after - chosen) / 2)
            test[slot] = constant(test[BASE] + chosen)
            _offer(best, measure, top, top_mark, parent, test)
    test[slot] = FREE


@native
def find_groups(examples: Ints, rows: int, weights: Floats, groups: Words, whole: Floats) -> None:
    """`groups` gets the count of the examples that have rows and a weight, and from groups[3] each
    with its first row and its end. `whole` gets their tally. `examples` must be in order."""
    count = 0
    for i in range(TALLY):
        whole[i] = 0.0
    for row in range(rows):
        weight = weights[TALLY * examples[row] :]
        if weight[TRUE] + weight[FALSE] > 0:
            if row == 0 or examples[row - 1] != examples[row]:
                count += 1
                groups[3 * count], groups[3 * count + 1] = examples[row], row
                _add(whole, weight)
            groups[3 * count + 2] = row + 1
    groups[0] = count


@native
def try_literals(
    index: Ints,
    best: Floats,
    weights: Floats,
    groups: Words,
    whole: Floats,
    sums: Floats,
    values: Ints,
    rows: int,
    literals: Words,
    count: int,
    bits: Floats,
    kept: Floats,
    parent: int,
    most_false: float,
) -> None:
    """Offers each literal that leaves under `most_false`. `kept` gets the true weight it leaves.

    True examples come first, so a literal that loses too many is never tried on the false ones.
    """
    length, floor = int(best[LENGTH]), math.inf
    for place in range(MEASURES * int(best[PLACES])):
        floor = min(floor, best[ENTRIES + place * (LITERAL + length) + SCORE])
    for i in range(count):
        literal = literals[i * length :]
        left, right = literal[ARGUMENTS], literal[ARGUMENTS + 1]
        if literal[OPERATION] > NOT and FREE in (left, right):
            _sum_by_constant(
                index, literal, values[max(left, right) * rows :], groups, weights, sums
            )
            _offer_constants(best, literal, sums, whole, bits[i], parent)
            continue
        true, false, mark = 0.0, 0.0, 0.0
        for group in range(1, groups[0] + 1):
            weight = weights[TALLY * groups[3 * group] :]
            if weight[FALSE] > 0 and best[WORTH] * true - LENGTH_WEIGHT * bits[i] <= floor:
                false = most_false
                break
            for row in range(groups[3 * group + 1], groups[3 * group + 2]):
                if _holds(index, literal, values[row:], rows):
                    true, false = true + weight[TRUE], false + weight[FALSE]
                    mark += weight[MARK]
                    break
        kept[i] = true
        if true > 0 and false < most_false:
            for measure in range(MEASURES):
                score = _score(best, measure, true, false, bits[i])
                _offer(best, measure, score, mark, parent, literal)
