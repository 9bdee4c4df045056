"""The classes' hierarchy as classification finds it, and the proof of each subsumption."""

from collections.abc import Iterator
from functools import cache, cached_property

from kosumi.base.containers import by_first
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.inspect.numbered import words_of
from kosumi.kernel.inspect.runs import Proof, symbols_of
from kosumi.ontology.owl.closure import HIERARCHY, Closure, Contradiction, Reasoner
from kosumi.ontology.owl.derivations import Fact
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.terms import NOTHING, THING, Triple

_CLAIMS = ("below", "link", "loop")  # The relations whose rows a proof shows.


def classify(entities: Entities, limits: Limits = DEFAULT_LIMITS) -> "Hierarchy":
    return Hierarchy(Reasoner(entities, limits).run(HIERARCHY))


class Hierarchy:
    """`above` has, for each class, itself and all the classes and expressions that it is below."""

    def __init__(self, closure: Closure) -> None:
        self._closure, self._classes = closure, closure.reasoner.entities.classes
        self._axioms = closure.reasoner.entities.axioms
        self.above = {c: {*above} for c, above in self._pairs("subsumed").items()}
        self._proof = cache(self._new_proof)

    def parents(self, class_: str) -> list[str]:
        """The named classes just above it. For one that can have no member, `owl:Nothing`."""
        if NOTHING in self.above.get(class_, ()):
            return [NOTHING]
        named = {c for c in self.above.get(class_, ()) if c in self._classes}
        above = named.difference(self.equivalents(class_), [class_])
        higher = {d for c in above for d in self.above[c] if c not in self.above.get(d, ())}
        return sorted(above - higher)

    def equivalents(self, class_: str) -> list[str]:
        named = (c for c in self.above.get(class_, ()) if c in self._classes and c != class_)
        return sorted(c for c in named if class_ in self.above.get(c, ()))

    @cached_property
    def empty(self) -> dict[str, Contradiction]:
        """The classes that can have no member."""
        empty = (c for c in self._classes if NOTHING in self.above.get(c, ()))
        return {c: self._closure.explained(("subsumed", (c, NOTHING))) for c in empty}

    def inferred_steps(self) -> dict[tuple[str, str], list[Triple]]:
        """Subsumptions that, with the stated ones, give all. Each has the triples behind it."""
        above, told, steps = self.above, self._pairs("told"), []
        for c, inferred in self._pairs("inferred").items():
            if NOTHING in inferred:
                inferred = [NOTHING]
            nearer = (e for e in (*told.get(c, ()), *inferred) if c not in above.get(e, [c]))
            reached = {d for e in nearer for d in above[e] if e not in above.get(d, ())}
            steps += [(c, d) for d in sorted(inferred) if d not in reached or d == NOTHING]
        given = {step: self._closure.derivations.given(("subsumed", step)) for step in steps}
        return {
            step: [row for name, row in facts if name == "stated"] for step, facts in given.items()
        }

    def proof(self, c: str, d: str) -> Proof | None:
        """That `c` is below `d`, with each step in Manchester syntax."""
        above, text = self.above.get(c, ()), f"{self._text(c)} SubClassOf {self._text(d)}"
        if d in (c, THING):
            return Proof("rule", text, "This holds of any class.")
        if d in above:
            return self._proof(self._closure.derivations.of(("subsumed", (c, d))).premises[0])
        if NOTHING in above and (empty := self.proof(c, NOTHING)):
            return Proof("rule", text, "It can have no member.", _premises=lambda: [empty])
        return None

    def _pairs(self, relation: str) -> dict[str, list[str]]:
        symbol = symbols_of(self._closure.result).__getitem__
        columns = (map(symbol, c) for c in words_of(self._closure.result, relation).T.tolist())
        return by_first(zip(*columns, strict=True))

    def _new_proof(self, fact: Fact) -> Proof:
        """A step that only repeats its one premise is that premise."""
        claims, triples = [], []
        for name, row in self._premises(fact):
            if name == "stated":
                triples.append(row)
            elif name != "below" or self._text(row[2]) not in (self._text(row[1]), THING):
                claims.append((name, row))
        text, axioms = self._claim(fact), self._axioms.behind(triples)
        leaves = [Proof("axiom", a.text, "", a.place.file, a.place.line) for a in axioms]
        if not claims and [axiom.text for axiom in axioms] == [text]:
            return leaves[0]
        if not axioms and [*map(self._claim, claims)] == [text]:
            return self._proof(claims[0])
        return Proof("rule", text, _premises=lambda: [*map(self._proof, claims), *leaves])

    def _premises(self, fact: Fact) -> Iterator[Fact]:
        """The claims and the triples that it follows from, in order, past all helper relations."""
        of = self._closure.derivations.of
        pending, seen = of(fact).premises[::-1], set()
        while pending:
            if (premise := pending.pop()) not in seen:
                seen.add(premise)
                if premise[0] in (*_CLAIMS, "stated"):
                    yield premise
                else:
                    pending += of(premise).premises[::-1]

    def _claim(self, fact: Fact) -> str:
        name, (_, c, *rest) = fact
        if name == "below":
            return f"{self._text(c)} SubClassOf {self._text(rest[0])}"
        filler = "Self" if name == "loop" else f"some {self._text(rest[1], is_part=True)}"
        return f"{self._text(c)} SubClassOf {self._axioms.writer.part(rest[0])} {filler}"

    def _text(self, context: str, is_part: bool = False) -> str:
        """The rules make up `{a}`, and `p c` for what is in c and in p's ranges."""
        writer = self._axioms.writer
        if context[0] == "{":
            return f"{{{writer.text(context[1:-1])}}}"
        if " " not in context:
            return writer.part(context) if is_part else writer.text(context)
        property_, filler = context.split(" ", 1)
        ranges = (r for r in self._ranges[property_] if r not in self.above.get(filler, [filler]))
        parts = [self._text(part, is_part=True) for part in (filler, *sorted(ranges))]
        return f"({' and '.join(parts)})" if is_part and parts[1:] else " and ".join(parts)

    @cached_property
    def _ranges(self) -> dict[str, list[str]]:
        return self._pairs("ends_in")
