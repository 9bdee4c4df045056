"""Operators and shapes. Compiled code knows each by its place in these lists.

Those that the standard lacks and other formats have are held in FML as `custom_kosumi_…`.
"""

import re

T_NORMS = ("MIN", "PROD", "BDIF", "DRP", "EPROD", "HPROD", "NILMIN")
T_CONORMS = ("MAX", "PROBOR", "BSUM", "DRS", "ESUM", "HSUM", "NILMAX")
NORMS = T_NORMS + T_CONORMS
NORMS_AND_SUM = (*NORMS, "SUM")

# These depend on the degree alone and rise with it; the others need the term's peak, or fall.
POINTWISE_HEDGES = ("very", "extremely", "somewhat", "more_or_less", "plus", "intensify", "seldom")
HEDGES = (*POINTWISE_HEDGES, "", "not", "any", "norm", "above", "below", "slightly")

# The last two are the weighted average and the weighted sum.
DEFUZZIFIERS = ("COG", "COA", "MOM", "LM", "RM", "WA", "WS")

# A letter for each parameter: x is a position, w a width and s a slope.
STRAIGHT_SHAPES = {
    "trapezoid": "xxxx",
    "triangular": "xxx",
    "rectangular": "xx",
    "singleton": "x",
    "leftLinear": "xx",
    "rightLinear": "xx",
}
GAUSSIANS = ("gaussian", "leftGaussian", "rightGaussian")
CURVED_SHAPES = dict.fromkeys(GAUSSIANS, "xw") | dict.fromkeys(("s", "z", "pi"), "xx")
EXTRA_SHAPES = {
    "sigmoid": "xs",
    **dict.fromkeys(("sigmoidDifference", "sigmoidExcess", "sigmoidProduct"), "xssx"),
    "bell": "xws",
    "gaussianProduct": "xwxw",
    "flatPi": "xxxx",
    **dict.fromkeys(("cosine", "spike"), "xw"),
    **dict.fromkeys(("concave", "arc", "semiEllipse"), "xx"),
}
SHAPES = STRAIGHT_SHAPES | CURVED_SHAPES | EXTRA_SHAPES
_SLOPES = ("leftLinear", "rightLinear", "leftGaussian", "rightGaussian")
MONOTONIC_SHAPES = (*_SLOPES, "s", "z", "sigmoid", "concave", "arc")

CUSTOM, OURS = "custom_", "custom_kosumi_"
NAME = re.compile(r"(?<![\w.])[^\W\d][\w.]*(?![\w.]|\s*\()")  # Of a variable in a formula.
