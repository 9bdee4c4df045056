import pytest
from owl_support import between, closed, restriction, swrl, turtle

from kosumi.kernel import load
from kosumi.ontology.owl.names import short_name
from kosumi.ontology.owl.rules.builtins import BUILTINS
from kosumi.ontology.owl.values import ILL_TYPED, compared, parsed, text_of
from kosumi.ontology.owl.xpath import matcher


def value(written):
    datatype, _, text = written.partition(" ")
    return parsed(text, f"xsd:{datatype}")


@pytest.mark.parametrize(
    ("a", "b", "are_identical", "are_equal"),
    [
        ("float 0.3", "float 0.30000001", True, True),
        ("double 0.3", "double 0.30000001", False, False),
        ("double 0", "double -0", False, True),
        ("double NaN", "double NaN", True, False),
        ("float 0.1", "double 0.1", False, False),
        ("float 0.1", "decimal 0.1", False, True),
        ("double 1e999", "double INF", False, True),
        ("int 007", "decimal 7.0", True, True),
        ("dateTime 1999-12-31T23:00:00-02:00", "dateTime 2000-01-01T01:00:00Z", False, True),
        ("dateTime 1999-12-31T24:00:00Z", "dateTimeStamp 2000-01-01T00:00:00.0+00:00", True, True),
        ("dateTime 2000-01-01T00:00:00", "dateTime 2000-01-01T00:00:00Z", False, False),
        ("date -0500-03-01Z", "date -0500-03-01-00:00", True, True),
        ("dayTimeDuration PT36H", "duration P1DT12H", True, True),
        ("yearMonthDuration P0Y", "duration PT0S", True, True),
        ("duration P1M", "duration P30D", False, False),
        ("time 12:00:00Z", "time 13:00:00+01:00", False, True),
    ],
)
def test_identity_and_equality(a, b, are_identical, are_equal):
    a, b = value(a), value(b)
    assert ILL_TYPED not in (a.family, b.family)
    assert (a == b, compared("=", a, b)) == (are_identical, are_equal)
    assert (compared("<=", a, b) and compared(">=", a, b)) == are_equal


@pytest.mark.parametrize(
    "written",
    [
        "date 2001-02-29",
        "dateTime 2001-01-01T00:00:00+15:00",
        "dateTimeStamp 2001-01-01T00:00:00",
        "dayTimeDuration P1M",
        "double infinity",
        "NCName a:b",
        'date 2001-01-01" || "',
    ],
)
def test_ill_typed_literals(written):
    assert value(written).family == ILL_TYPED


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("lessThan", "duration P9D, duration P10D", True),
        ("lessThan", "duration P1M, duration P30D", False),
        ("lessThan", "gYear 9999, gYear 10000", True),
        ("lessThan", "date -0100-01-01, date -0050-01-01", True),
        ("lessThan", "dateTime 2000-01-01T00:00:00, dateTime 2000-01-01T01:00:00Z", True),
        ("lessThan", "unknown 10, unknown 9", False),
        ("notEqual", "double NaN, double NaN", True),
        ("mod", "integer -7, integer 3", "-1"),
        ("mod", "double 7, double -3", "1.0"),
        ("mod", "double 7, double 0", "NaN"),
        ("divide", "double -1, double 0", "-INF"),
        ("divide", "integer 1, integer 0", None),
        ("add", "float 0.1, float 0.6", "0.70000005"),
        ("add", f"integer {10**40}, integer 1", str(10**40 + 1)),
    ],
)
def test_built_ins(name, arguments, expected):
    found = BUILTINS[name].function(*map(value, arguments.split(", ")))
    assert (text_of(found) if isinstance(expected, str) else found) == expected


@pytest.mark.parametrize(
    ("pattern", "is_facet", "inside", "outside"),
    [
        ("[A-Z]{2}-[0-9]+", True, "AB-1", "AB-1\n"),
        ("^a$", True, "^a$", "a"),
        ("^a$", False, "a", "a\n"),
        ("a|b", True, "b", "ab"),
        ("b", False, "abc", "B"),
        ("[a-z-[aeiou]]+", True, "xyz", "xaz"),
        (r"\p{Lu}\P{Lu}", True, "Éa", "éa"),
        (r"\w\d\W", True, "+٣_", "_3_"),
        (r"\\d", True, r"\d", "5"),
        (r"\i\c*", True, "a-1", "1-a"),
        ("(a+)+b", True, "aab", "a" * 5000),
    ],
)
def test_patterns(pattern, is_facet, inside, outside):
    matches = matcher(pattern, is_facet)
    assert (matches(inside), matches(outside)) == (True, False)


def test_a_pattern_that_cannot_be_run_is_warned_of_and_excludes_nothing(tmp_path):
    odd = between("string", "pattern", '"[a"')
    text = f':p rdfs:range [ owl:unionOf ( {odd} xsd:int ) ] . :a :p "aa" .\n'
    text += swrl(r':p :x :y, swrlb:matches :y "(a)\\1"', ":A :x")
    report = closed(turtle(tmp_path, text))
    assert not report.contradictions
    assert ["pattern" in warning.cause for warning in report.warnings + report.left_out] == [
        True,
        True,
    ]


def test_a_closure_and_an_import_give_values_the_same_meaning(tmp_path):
    short = between("duration", "maxExclusive", '"P9D"^^xsd:duration')
    text = f"{restriction(':takes', 'someValuesFrom', short)} rdfs:subClassOf :Quick ."
    text += ':a :takes "P10D"^^xsd:duration ; :n 4e0 . :b :takes "PT30H"^^xsd:duration ; :n 5e0 .'
    file = turtle(tmp_path, text + swrl(":n :x :y, swrlb:add 5 :y 1", ":Four :x"))
    triples = {(*map(short_name, t),) for t in closed(file).closure.named_triples()}
    assert {(s, o) for s, _, o in triples if o in ("Quick", "Four") and s in "ab"} == {
        ("b", "Quick"),
        ("a", "Four"),
    }
    result = load(file).run()
    assert (result["Quick"], result["Four"]) == ([("b",)], [("a",)])
