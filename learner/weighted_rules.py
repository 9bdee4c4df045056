"""Write a full rule base, one rule for each combination of input terms, from a table of weights.

    python -m kosumi.learner.weighted_rules WEIGHTS.toml

Each FML file that the table names keeps its variables and sets, and has its rules replaced.
`rulesets/go/weights.toml` shows the format.
"""

import itertools
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import read_text
from kosumi.base.knowledge import read_toml
from kosumi.base.writing import write_file
from kosumi.kernel import KosumiError, load_fml
from kosumi.kernel.fuzzy.system import parse_fml

_RULES = re.compile(r"(<mamdaniRuleBase[^>]*>\n).*?(\s*</mamdaniRuleBase>)", re.DOTALL)


def rewrite(weights_file: Path) -> list[Path]:
    """Returns the files that it wrote. If any would be invalid, it writes none."""
    texts = {}
    try:
        table = read_toml(weights_file)
        for name, bounds in table["systems"].items():
            path = weights_file.parent / name
            system = load_fml(path)
            rules = "\n".join(_rules(system.inputs, system.outputs[0], table["variables"], bounds))
            old = read_text(path)
            found = _RULES.search(old)
            if not found:
                raise error(Code.BAD_SETTING, path, "cannot find the <mamdaniRuleBase> to replace")
            texts[path] = old[: found.end(1)] + rules + old[found.start(2) :]
            parse_fml(texts[path].encode(), str(path))
    except (KeyError, TypeError, AttributeError) as problem:
        cause = f"a weight is missing or wrong: {problem}"
        raise error(Code.BAD_SETTING, weights_file, cause) from None
    for path, text in texts.items():
        write_file(path, text, in_place=True)
    return list(texts)


def _rules(
    inputs: Sequence[str], output: str, weights: Mapping[str, Any], bounds: Mapping[str, float]
) -> Iterator[str]:
    combinations = itertools.product(*(weights[name]["terms"] for name in inputs))
    for number, terms in enumerate(combinations, 1):
        conditions = list(zip(inputs, terms, strict=True))
        score = sum(weights[name]["weight"] * weights[name]["terms"][t] for name, t in conditions)
        conclusion = next((term for term in bounds if score <= bounds[term]), list(bounds)[-1])
        yield f'    <rule name="rule-{number}"><!-- score {score:g} -->\n      <antecedent>'
        yield from (f"        {_clause(*condition)}" for condition in conditions)
        yield "      </antecedent>"
        yield f"      <consequent><then>{_clause(output, conclusion)}</then></consequent>"
        yield "    </rule>"


def _clause(variable: str, term: str) -> str:
    return f"<clause><variable>{escape(variable)}</variable><term>{escape(term)}</term></clause>"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        print(*rewrite(Path(sys.argv[1])), sep="\n")
    except KosumiError as problem:
        sys.exit(str(problem))
