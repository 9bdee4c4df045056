"""XSD's values and XPath's operators and regular expressions, as libraries have them.

pyoxigraph has the datatypes. elementpath translates a pattern, and RE2 runs it in linear time.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import pyoxigraph

from kosumi.ontology.owl.terms import STANDARD

_PREFIXES = {"xsd": STANDARD["xsd"]}
_no_triples = cache(pyoxigraph.Store)


def evaluate(expression: str, *texts: str) -> str | None:
    """The value of a SPARQL expression over the texts `?0`, `?1` and so on. None for an error."""
    given: Any = {pyoxigraph.Variable(str(i)): pyoxigraph.Literal(t) for i, t in enumerate(texts)}
    query = f"SELECT ({expression} AS ?result) {' '.join(map(str, given))} {{}}"
    solutions: Any = _no_triples().query(query, prefixes=_PREFIXES, substitutions=given)
    result = next(solutions)["result"]
    return None if result is None else str(result.value)


def canonical(text: str, datatype: str) -> str:
    """The one spelling of the text's value. Raises ValueError if the datatype has no such text."""
    if not (found := evaluate(f"{datatype}(?0)", text)):
        raise ValueError(text)
    return found


@lru_cache(maxsize=256)
def matcher(pattern: str, is_facet: bool) -> Callable[[str], bool] | None:
    """None for a pattern that is malformed, has a back-reference or repeats over 1,000 times.

    A facet matches the whole text, and `^` and `$` are plain characters in it. fn:matches searches.
    """
    import re2
    from elementpath.regex import RegexError, translate_pattern  # It takes 0.3 s to import.

    def spelt_out(found: re.Match[str]) -> str:
        """elementpath gives `\\w`, `\\d` and `\\s` their XSD meanings only inside brackets."""
        is_class = found[0][1] in "wWdDsS"
        return translate_pattern(f"[{found[0]}]") if is_class else found[0]

    options = re2.Options()
    options.log_errors = False
    try:
        python = translate_pattern(pattern, 0, "1.1", False, not is_facet, not is_facet)
        plain = python.replace(r"$(?!\n\Z)", "$").replace(r"[^\w\W]", r"[^\x00-\x{10FFFF}]")
        spelt = re.sub(r"(?s)\\.", spelt_out, plain)
        compiled = re2.compile(re.sub("[\ud800-\udfff]", _escaped, spelt), options)
    except (RegexError, re2.error, RecursionError):
        return None
    return lambda text: compiled.search(text.encode(errors="replace").decode()) is not None


def _escaped(found: re.Match[str]) -> str:
    """A range may end at a surrogate, which RE2 cannot be handed as it is."""
    return f"\\x{{{ord(found[0]):X}}}"
