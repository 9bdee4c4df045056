import random

import pytest
from rule_texts import CONSTANTS, NAMES, OPERATORS, rule_text, spaced, statement

from kosumi.base.errors import KosumiError
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.lexer import END, linked_paths, tokenize
from kosumi.kernel.logic.syntax.parser import paragraphs, parse, parse_atom, parse_conditions

STRAYS = [*NAMES, *CONSTANTS, *OPERATORS, *'(){},;.:!=<"#[$', ":-", "/*", "//", ".decl", ".input"]
STRAYS += ["output.x", "inline", "bnot", "max", "1.", "1e5", "٣", "\f", "\xa0", "\n.output", "<:"]


def damaged(choose):
    tokens = statement(choose)[: choose.choice([99, 99, 12])] + statement(choose)[:30]
    at = choose.randrange(len(tokens) + 1)
    tokens[at : at + choose.randrange(2)] = choose.sample(STRAYS, choose.randrange(3))
    return choose.choice([spaced(choose, tokens), spaced(choose, tokens), "".join(tokens)])


def shape(term):
    """In prefix form."""
    if isinstance(term, tree.Constant):
        return repr(term.value)
    parts = tree.parts(term)
    return f"({' '.join([term.name, *map(shape, parts)])})" if parts else term.name


def errors(text):
    with pytest.raises(KosumiError) as raised:
        parse(text, "a.dl")
    return [f"{one.place.line}:{one.place.column} {one.cause}" for one in raised.value.diagnostics]


def test_nothing_of_any_text_is_lost_and_each_token_is_where_it_says():
    for seed in range(600):
        text = (damaged if seed % 3 else rule_text)(random.Random(seed))
        found, lines = [*paragraphs(text, "a.dl")], text.split("\n")
        tokens = [token for one in found for passage in one.passages for token in passage.tokens]
        assert "".join(token.space + token.text for token in tokens) == text
        assert "\n".join(one.text for one in found) == text
        assert [token.kind for token in tokens].index(END) == len(tokens) - 1
        for token in tokens:
            assert lines[token.line - 1].startswith(token.text.split("\n")[0], token.column - 1)


def test_arithmetic_has_the_precedence_that_python_gives_it():
    def value(term):
        if isinstance(term, tree.Constant):
            return term.value
        *left, right = (f"({value(part)})" for part in term.arguments)
        return eval("".join(left) + python.get(term.name, term.name) + right)

    python = {"band": "&", "bor": "|", "bxor": "^", "neg": "-", "bnot": "~", "^": "**"}
    choose = random.Random(0)
    for _ in range(300):
        words = []
        for _ in range(6):
            words += [choose.choice(["+", "-", "*", "band", "bor", "bxor"])]
            words += [*choose.choice([[], [], ["-"], ["bnot"]]), str(choose.randrange(9))]
            words += choose.choice([[], [], ["^", "2"], ["^", "2", "^", "3"]])
        expected = eval(" ".join(python.get(word, word) for word in words[1:]))
        assert value(parse_conditions(" ".join(words[1:]), "")) == expected, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "a(1), !b(2); !x < 3, (c(4); d(5))",
            "(; (, (a 1) (! (b 2))) (, (! (< x 3)) (; (c 4) (d 5))))",
        ),
        ("a(- 2 ^ - 2, -2.0, - -3)", "(a (neg (^ 2 -2)) -2.0 3)"),
        ("a(0x1F, 0b11, 007, 10.0.0.1)", "(a 31 3 7 167772161)"),
        ("a(min.x, sum, count + 1, band band band)", "(a min.x sum (+ count 1) (band band band))"),
        ("n = count : a(_) + 1", "(= n (+ (count (a _)) 1))"),
        ("n = max(x) : { a(x) }, m = max(n, 1)", "(, (= n (max x (a x))) (= m (max n 1)))"),
        ("n = sum x * 2 : a(x)", "(= n (sum (* x 2) (a x)))"),
        ("a([1, [x, nil]], $b.C(1), $ + 1)", "(a ([] 1 ([] x nil)) ($b.C 1) (+ autoinc 1))"),
        ("n = @@f x : 0, { a(x) }, @ g(1) = 2", "(, (= n (@f 0 x (a x))) (= (@g 1) 2))"),
        ("n = top(3) x : a(x), top(top - 1)", "(, (= n (top 3 x (a x))) (top (- top 1)))"),
        ("n = median(x) : a(x) + sum top : a(top)", "(= n (+ (median x (a x)) (sum top (a top))))"),
        (
            "n = max (x) * 2 : a(x), m = max min(x, 2) : a(x)",
            "(, (= n (max (* x 2) (a x))) (= m (max (min x 2) (a x))))",
        ),
        ("c .a($c .B(), as(x, c . T)), ! c. b(1)", "(, (c.a $c.B (as x c.T)) (! (c.b 1)))"),
        ('a("e\u0301\\t")', "(a 'é\\t')"),
    ],
)
def test_conditions(text, expected):
    assert shape(parse_conditions(text, "")) == expected


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("a(1).b(2).input(3).output (4).", ["Clause"] * 4),
        (".decl a() inline\ninput(1).", ["Declaration", "Clause"]),
        (".output a\n, b /* x\n*/ b(1).", ["Directive", "Directive", "Clause"]),
        (
            "a(x) :- b(y), x = y.c.d(1). c.d(x) <= c.d(y) :- x < y.",
            ["Clause", "Clause", "Subsumption"],
        ),
        ('@[a] @[b = "]" (c)] .decl a(@![d] x: number) }', ["Declaration", "ComponentEnd"]),
        (".input a.output a", ["Directive", "Directive"]),
        (".functor f(number): number stateful\nstateful(1).", ["FunctorDeclaration", "Clause"]),
        (
            "a(1).\n.plan 0: (1, 2), 1: ()\n.symbol_type T",
            ["Clause", "QueryPlan", "TypeDeclaration"],
        ),
    ],
)
def test_where_statements_end(text, kinds):
    assert [type(one).__name__ for one in parse(text, "a.dl")] == kinds


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("/// One,\n  /// two.\na(1). b(2).", ["One, two.", ""]),
        ("/// Apart.\n\na(1). /// Beside.\nb(2).", ["", ""]),
        ("/// Far.\n// Plain.\n/// Near.\na(1).", ["Near."]),
        ("/*\n/// Inside. */\na(1).", [""]),
    ],
)
def test_a_sentence_is_the_comment_just_above(text, sentences):
    assert [clause.sentence for clause in parse(text, "a.dl")] == sentences


def test_each_syntax_error_is_reported_once():
    text = """\
.decl a(x: number
.ouptut a
a(1)  // note
a(2) :- a(1 +),
    a(3).
a(4) :-
a(5)
a(6),
a(7).
a("open).
a(x) :- 1 < x < 3. a(1 2). a(8).
a(x) :- x = count : { a(_) .
"""
    assert errors(text) == [
        "2:1 unknown directive .ouptut",
        "3:5 expected '.' or ','",
        "4:14 expected a value, found ')'",
        "7:5 expected '.' or ','",
        "10:3 this string is never closed",
        "11:15 expected '.' or ',', found '<'",
        "11:24 expected ',' or ')', found '2'",
        "12:28 expected ',' or '}', found '.'",
    ]


def test_a_damaged_statement_leaves_its_neighbours_whole():
    for seed in range(300):
        if "/*" not in (middle := damaged(random.Random(seed))):
            text = f"first(1).\n{middle}\n.decl last(x: number)\nlast(2)."
            found = [s for one in paragraphs(text, "a.dl") for s in one.statements]
            assert [found[i].heads[0].name for i in (0, -1)] == ["first", "last"], text


def test_errors_do_not_flood():
    assert len(errors("a(.\n" * 500)) == 20
    assert errors("a(" + "(" * 5000 + "1).") == ["1:1 this is nested too deeply to read"]


def test_an_atom_alone():
    assert shape(parse_atom("a(1). // why", "")) == "(a 1)"
    for text in ("", "a", "a(1) b", "a(1). a(2)", "#", "a(" * 5000):
        with pytest.raises(KosumiError):
            parse_atom(text, "")


def test_linked_paths_are_not_taken_from_comments_or_strings():
    text = '// .include "no"\n.include /* c */ "a.dl" x(".import \\"no\\"" \n.import"b.fml" as b'
    assert linked_paths(text + "\n# include <c.dl>") == ["a.dl", "b.fml", "c.dl"]
    assert [token.kind for token in tokenize("/* open\n.include")] == ["unclosed", END]
