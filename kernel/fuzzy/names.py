"""The standard's operators and shapes. Compiled code knows each by its place in these lists."""

T_NORMS = ("MIN", "PROD", "BDIF", "DRP", "EPROD", "HPROD", "NILMIN")
T_CONORMS = ("MAX", "PROBOR", "BSUM", "DRS", "ESUM", "HSUM", "NILMAX")
NORMS = T_NORMS + T_CONORMS

# These depend on the degree alone and rise with it; the others need the term's peak, or fall.
POINTWISE_HEDGES = ("very", "extremely", "somewhat", "more_or_less", "plus", "intensify", "seldom")
HEDGES = (*POINTWISE_HEDGES, "", "not", "any", "norm", "above", "below", "slightly")

DEFUZZIFIERS = ("COG", "COA", "MOM", "LM", "RM")

STRAIGHT_SHAPES = (
    "trapezoid",
    "triangular",
    "rectangular",
    "singleton",
    "leftLinear",
    "rightLinear",
    "pointSet",
)
CURVED_SHAPES = ("gaussian", "leftGaussian", "rightGaussian", "s", "z", "pi")
CUSTOM = "custom_"
