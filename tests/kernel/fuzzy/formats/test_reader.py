import pytest
import xmlschema
from support import GO_RULES, ROOT, TIP

from kosumi.kernel import KosumiError, load_fml
from kosumi.kernel.fuzzy.system import parse_fml

ENTITY = '<!DOCTYPE fuzzySystem [<!ENTITY e "food">]>' + TIP.replace(">food<", ">&e;<")


@pytest.mark.parametrize(
    "data",
    [
        TIP.replace(' xmlns="http://www.ieee1855.org"', "").encode(),
        TIP.replace("fuzzyTerm", "FuzzyTerm").replace("domainleft", "domainLeft").encode(),
        TIP.replace('"output"', '"OUTPUT" defuzzifier="cog"').encode(),
        TIP.replace("<term>", "<term>\n  ").replace("\n", "\r\n").encode("utf-8-sig"),
        ('<?xml version="1.0" encoding="UTF-8"?>' + TIP).encode("utf-16"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><!-- 表 -->' + TIP).encode("shift_jis"),
        TIP.replace("<knowledgeBase>", '<knowledgeBase><note xmlns="urn:tool"/>').encode(),
    ],
)
def test_the_usual_departures_load(data):
    assert parse_fml(data, "tip.fml").infer({"food": 10})["tip"] == pytest.approx(8)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (TIP[:300], 5, "not well-formed XML"),
        (TIP.replace('param2="2"', 'param2="two"'), 8, "'two' is not a valid value"),
        (TIP.replace('param2="2"', 'param2="5"'), 8, "must not decrease"),
        (TIP.replace(' param3="4"', ""), 8, "'param3' is required"),
        (
            TIP.replace('"output"', '"output" defuzzifier="BEST"'),
            7,
            "'BEST' is not one of COG, COA",
        ),
        (TIP.replace("<term>large", "<term>lagre"), 14, "did you mean 'large'"),
        (TIP.replace('name="large"', 'name="small"'), 9, "a second term 'small'"),
        (TIP.replace("mamdaniRuleBase", "tskRuleBase"), 13, "Expected is . tskRule"),
        (ENTITY, 1, "entities are not expanded"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line(text, line, cause):
    with pytest.raises(KosumiError, match=f"(?s)tip.fml:{line}:.*{cause}"):
        parse_fml(text.encode(), "tip.fml")


def test_every_real_file_loads_but_the_two_broken_ones(data):
    refused = {}
    for file in (data / "fml" / "files").iterdir():
        try:
            load_fml(file)
        except KosumiError as problem:
            refused[file.name] = problem.diagnostics[0]
    assert sorted(refused) == ["py4jfml-TsukamotoNoTerms.xml", "py4jfml-ourFS.xml"]
    assert all(
        "Missing child" in problem.cause and problem.place.line for problem in refused.values()
    )


@pytest.mark.parametrize("name", ["fml1.fml", "fml2.fml", "verdict.fml"])
def test_our_systems_are_valid_as_they_stand_by_a_second_validator(name):
    assert xmlschema.XMLSchema(ROOT / "schemas" / "fml.xsd").is_valid(GO_RULES / name)
