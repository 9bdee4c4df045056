"""A game's main line as *events*: 16-bit words, each a stone that arrives or leaves.

With the captures written out, a search follows a game without knowing the rules of Go.

    POINT     the point, or PASSED
    IS_WHITE  the stone's colour
    KIND      0 for a move, else SET_UP or REMOVED
    TAKES_KO  on a move that takes one stone, and could be taken back at once
"""

POINT = PASSED = 0x0FFF
IS_WHITE = 0x1000
SET_UP, REMOVED = 0x2000, 0x4000
KIND = SET_UP | REMOVED
TAKES_KO = 0x8000
