"""What FLL, FCL and FIS call our operators and shapes: one table for each, a column a format.

A cell lists words, in any letter case. The first is the one that is written, unless it starts with
`+`: such a word is some tool's addition to the format, and is only read.
"""

import re
from collections.abc import Collection, Mapping

from kosumi.base.errors import did_you_mean

FLL, FCL, FIS = range(3)
Table = Mapping[str, tuple[str, str, str]]

T_NORMS: Table = {
    "MIN": ("Minimum", "MIN", "min"),
    "PROD": ("AlgebraicProduct", "PROD", "prod algebraic_product"),
    "BDIF": ("BoundedDifference", "BDIF", "+bounded_difference"),
    "DRP": ("DrasticProduct", "+DPROD DMIN", "+drastic_product"),
    "EPROD": ("EinsteinProduct", "+EPROD", "+einstein_product"),
    "HPROD": ("HamacherProduct", "+HPROD HAMACHER", "+hamacher_product"),
    "NILMIN": ("NilpotentMinimum", "+NMIN NIPMIN", "+nilpotent_minimum"),
}
# In the order of their duals above. Both tools' normalised sum is (a + b) / max(1, a + b).
T_CONORMS: Table = {
    "MAX": ("Maximum", "MAX", "max"),
    "PROBOR": ("AlgebraicSum", "ASUM PROBOR", "probor algebraic_sum"),
    "BSUM": ("BoundedSum NormalizedSum", "BSUM NSUM", "+bounded_sum normalized_sum"),
    "DRS": ("DrasticSum", "+DSUM DMAX", "+drastic_sum"),
    "ESUM": ("EinsteinSum", "+ESUM EINSTEIN", "+einstein_sum"),
    "HSUM": ("HamacherSum", "+HSUM", "+hamacher_sum"),
    "NILMAX": ("NilpotentMaximum", "+NMAX NIPMAX", "+nilpotent_maximum"),
    "SUM": ("UnboundedSum", "SUM UnboundedSum", "sum"),
}
DEFUZZIFIERS: Table = {
    "COG": ("Centroid", "COG", "centroid"),
    "COA": ("Bisector", "COA", "bisector"),
    "MOM": ("MeanOfMaximum", "MM MOM", "mom"),
    "LM": ("SmallestOfMaximum", "LM", "som"),
    "RM": ("LargestOfMaximum", "RM", "lom"),
    "WA": ("WeightedAverage", "+COGS COGF", "wtaver"),
    "WS": ("WeightedSum", "+COGSS", "wtsum"),
}
# fuzzylite's "extremely" is the standard's "intensify", and it has none for the cube.
HEDGES: Table = {
    "not": ("not", "not", "not"),
    "intensify": ("extremely", "+extremely", ""),
    **{hedge: (hedge, f"+{hedge}", f"+{hedge}") for hedge in ("very", "somewhat", "seldom", "any")},
}
# FCL's are jFuzzyLogic's. Where parameters come in another order than ours, it follows a colon.
# Ramp, binary, constant and linear stand for shapes of ours that `shapes.py` picks.
SHAPES: Table = {
    "triangular": ("Triangle", "+trian", "trimf"),
    "trapezoid": ("Trapezoid", "+trape", "trapmf"),
    "rectangular": ("Rectangle", "", "+rectmf"),
    "leftLinear": ("", "", "+linzmf"),
    "rightLinear": ("", "", "+linsmf"),
    "ramp": ("Ramp", "", "+rampmf"),
    "binary": ("Binary", "", "+binarymf"),
    "pointSet": ("Discrete", "", "+discretemf"),
    "gaussian": ("Gaussian", "+gauss", "gaussmf:10"),
    "gaussianProduct": ("GaussianProduct", "+gauss2", "gauss2mf:1032"),
    "s": ("SShape", "", "smf"),
    "z": ("ZShape", "", "zmf"),
    "flatPi": ("PiShape", "", "pimf"),
    "bell": ("Bell", "+gbell:120", "gbellmf:120"),
    "sigmoid": ("Sigmoid", "+sigm:10", "sigmf:10"),
    "sigmoidDifference": ("SigmoidDifference", "", "dsigmf:1023"),
    "sigmoidExcess": ("", "+dsigm:1023", ""),
    "sigmoidProduct": ("SigmoidProduct", "", "psigmf:1023"),
    "cosine": ("Cosine", "+cosine:10", "+cosinemf"),
    "spike": ("Spike", "", "+spikemf"),
    "concave": ("Concave", "", "+concavemf"),
    "arc": ("Arc", "", ""),
    "semiEllipse": ("SemiEllipse", "", ""),
    "constant": ("Constant", "", "constant"),
    "linear": ("Linear", "", "linear"),
    "formula": ("Function", "+FUNCTION", "+function"),
}


def ours_for(word: str, known: Collection[str], what: str) -> str:
    """The known word in its own letter case, or what it maps to. Raises ValueError with a hint."""
    for theirs in (theirs for theirs in known if word.lower() == theirs.lower()):
        return str(known[theirs]) if isinstance(known, Mapping) else theirs
    hint = did_you_mean(word, known) or f"use one of {', '.join(known)}"
    raise ValueError(f"unknown {what} '{word}'", hint)


def numbers(text: str, what: str = "", count: int | None = None) -> list[float]:
    found = [*map(float, re.sub(r"\.\.|[][(),]", " ", text).split())]
    if count not in (None, len(found)):
        raise ValueError(f"{what} takes {count} number{'s' * (count != 1)}, not {len(found)}")
    return found


def readable(table: Table, column: int) -> dict[str, str]:
    """Our name for each of a format's words, as it spells them."""
    return {
        word.partition(":")[0]: ours
        for ours, cells in table.items()
        for word in cells[column].lstrip("+").split()
    }


def writable(table: Table, column: int) -> dict[str, str]:
    """A format's word for each name of ours that it has one for."""
    firsts = {ours: cells[column].partition(" ")[0] for ours, cells in table.items()}
    return {ours: word.partition(":")[0] for ours, word in firsts.items() if word[:1].isalpha()}


def parameter_order(shape: str, column: int, count: int) -> list[int]:
    """For each of a format's parameters in turn, which of ours it is."""
    order = [*map(int, SHAPES[shape][column].partition(":")[2])]
    return [*order, *range(len(order), count)]
