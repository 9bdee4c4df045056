import json
import random
import re
from pathlib import Path

import pyoxigraph
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from random_programs import all_facts, declarations, random_facts, random_rules, written
from rule_texts import REMARKS, rule_text
from support import ROOT, TIP
from typer.testing import CliRunner

from kosumi.app.cli.main import app
from kosumi.app.tools.editing.formatting import formatted
from kosumi.kernel import KosumiError, load_fml
from kosumi.kernel.logic.syntax.parser import parse

RULES, FML, TURTLE, OWL = map(Path, ("a.dl", "a.fml", "a.ttl", "a.owl"))
MESSY = "a( x ):-b(x) ,!c( x,_ ).   // why\n"
TIDY = "a(x) :- b(x), !c(x, _).  // why\n"


def meaning(text):
    """The statements, sentences included, without their places."""
    return re.sub(r"Place\([^)]*\)", "", repr(parse(text, "f")))


def comments(text):
    found = re.findall(r'"(?:[^"\\\n]|\\.)*"|(//.*|/\*[\s\S]*?\*/)', text)
    return [comment.strip() for comment in found if comment]


def test_rules_keep_their_meaning_and_comments_and_settle_at_once():
    tried = 0
    for seed in range(150):
        text = rule_text(random.Random(seed), remarks=seed % 3 / 10)
        try:
            before = meaning(text)
        except KosumiError:
            continue
        once = formatted(text, RULES)
        assert meaning(once) == before, text
        assert comments(once) == comments(text), text
        assert formatted(once, RULES) == once, text
        tried += 1
    assert tried > 120


@pytest.mark.parametrize("seed", range(10))
def test_spacing_does_not_show_in_the_result(seed):
    choose = random.Random(seed)
    text = random_rules(choose)[0]
    respaced = re.sub(" ", lambda _: choose.choice([" ", "  ", "\t", "\n  "]), text)
    assert formatted(respaced, RULES) == formatted(text, RULES)


@pytest.mark.parametrize("seed", range(15))
def test_a_formatted_program_derives_the_same(seed, program):
    choose = random.Random(seed)
    text = declarations() + written(random_facts(choose, 30)) + random_rules(choose)[0]
    text = re.sub(" ", lambda _: " " + choose.choice([*REMARKS, *[""] * 20]), text)
    before = all_facts(program(text).run())
    assert formatted(text, RULES) != text
    assert all_facts(program(formatted(text, RULES)).run()) == before != set()


def test_the_style_of_rules():
    body = ", ".join(f"condition_{i}(x,y)" for i in range(7))
    text = f".input a( IO = file )\n\n\n\n.decl a(x:number)\nb(x,-1):-{body};x=count:{{a(_)}}."
    assert formatted(text, RULES).splitlines() == [
        ".input a(IO=file)",
        "",
        ".decl a(x: number)",
        "b(x, -1) :-",
        "    " + " ".join(f"condition_{i}(x, y)," for i in range(5)),
        "    condition_5(x, y), condition_6(x, y);",
        "    x = count : { a(_) }.",
    ]


def respaced_xml(text, choose):
    gaps = ["", " ", "\n", "\n\n\n\t", "<!-- a -->", "\n<!-- b\n c -->\n"]
    return re.sub(r">\s*<(?=[\w/])", lambda _: f">{choose.choice(gaps)}<", text)


@given(st.randoms(use_true_random=True))
def test_fml_keeps_its_results_and_comments_and_settles_at_once(tmp_path_factory, choose):
    text = respaced_xml(TIP, choose)
    once, file = formatted(text, FML), tmp_path_factory.getbasetemp() / "tip.fml"
    assert formatted(once, FML) == once
    assert re.findall("(?s)<!--.*?-->", once) == re.findall("(?s)<!--.*?-->", text)
    results = []
    for version in (TIP, once):
        file.write_text(version)
        results.append(load_fml(file).infer({"food": [1, 4.5, 9]})["tip"].tolist())
    assert results[0] == results[1]


def test_real_fml_is_the_same_system_afterwards(data, kosumi, tmp_path):
    compared = 0
    for source in sorted((data / "fml" / "files").rglob("*.*ml")):
        (file := tmp_path / source.name).write_bytes(source.read_bytes())
        try:
            load_fml(file).save(tmp_path / "before.fml")
        except KosumiError:
            continue
        kosumi("fmt", file)
        kosumi("fmt", "--check", file)
        load_fml(file).save(tmp_path / "after.fml")
        assert (tmp_path / "after.fml").read_text() == (tmp_path / "before.fml").read_text()
        compared += 1
    assert compared >= 26


def graph(text, syntax):
    dataset = pyoxigraph.Dataset(pyoxigraph.parse(text, syntax, base_iri="http://example.org/"))
    dataset.canonicalize(pyoxigraph.CanonicalizationAlgorithm.UNSTABLE)
    return dataset


def turtle_object(choose, depth):
    kind = choose.randrange(6 if depth else 4)
    if kind == 4:
        return ["[", *turtle_predicates(choose, depth - 1)[: choose.choice([0, 999, 999])], "]"]
    if kind == 5:
        items = [turtle_object(choose, depth - 1) for _ in range(choose.randrange(6))]
        return ["(", *sum(items, []), ")"]  # noqa: RUF017
    plain = [":a.b", ":RatherLongClassName", "<x#y>", "-1.5e3", "7", "true", "_:b", r":c\;"]
    return [choose.choice([*plain, '"a # b"@en-GB', '"1"^^:t', '"""two "\n  lines"""', "'.'"])]


def turtle_predicates(choose, depth):
    tokens = []
    for _ in range(choose.randint(1, 3)):
        tokens += [choose.choice(["a", ":someProperty"]), *turtle_object(choose, depth)]
        for _ in range(choose.choice([0, 0, 1, 6])):
            tokens += [",", *turtle_object(choose, 0)]
        tokens.append(";")
    return tokens[: choose.choice([-1, -1, None])]


@given(st.randoms(use_true_random=True))
def test_turtle_keeps_its_triples_and_comments_and_settles_at_once(choose):
    tokens = choose.choice([["@prefix", ":", "<t#>", "."], ["PREFIX", ":", "<t#>"]])
    for _ in range(3):
        tokens += [":s", *turtle_predicates(choose, 2), "."]
    gaps = [" "] * choose.choice([10, 300]) + ["\n", "\n\n\n", "\t", " #! beside\n", "\n#! above\n"]
    text = "".join(token + choose.choice(gaps) for token in tokens)
    once = formatted(text, TURTLE)
    assert graph(once, pyoxigraph.RdfFormat.TURTLE) == graph(text, pyoxigraph.RdfFormat.TURTLE)
    assert re.findall("#!.*", once) == re.findall("#!.*", text)
    assert formatted(once, TURTLE) == once


def test_the_style_of_turtle():
    name = ":" + "x" * 40
    text = f"@prefix : <t#>.\n:a a :B;:p 1,2.\n:c :p [a :R;{name} {name};:q (1 2 3 4)];a :B."
    assert formatted(text, TURTLE).splitlines() == [
        "@prefix : <t#> .",
        ":a a :B ; :p 1, 2 .",
        ":c :p [",
        "    a :R ;",
        f"    {name} {name} ;",
        "    :q ( 1 2 3 4 )",
        "] ;",
        "    a :B .",
    ]


def test_space_in_an_xml_literal_is_kept():
    text = (
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://t/">'
        '<A rdf:about="a"><p>\n</p><q rdf:parseType="Literal"><b><i/></b> <b/></q></A></rdf:RDF>'
    )
    once, syntax = formatted(text, OWL), pyoxigraph.RdfFormat.RDF_XML
    assert '\n  <A rdf:about="a">\n' in once
    assert graph(once, syntax) == graph(text, syntax)


def test_real_ontologies_say_the_same_afterwards(data):
    for line in (data / "owl" / "owl2rl-cases.jsonl").read_text("utf-8").splitlines():
        text, syntax = json.loads(line)["premise"], pyoxigraph.RdfFormat.TURTLE
        once = formatted(text, TURTLE)
        assert (formatted(once, TURTLE), graph(once, syntax)) == (once, graph(text, syntax))
    texts = [file.read_text("utf-8") for file in sorted((data / "owl").glob("*.ow[lx]"))]
    parser = etree.XMLParser(remove_blank_text=True)
    for text in texts:
        once = formatted(text, OWL)
        assert formatted(once, OWL) == once
        trees = [etree.fromstring(version.strip().encode(), parser) for version in (text, once)]
        assert len({etree.tostring(tree, method="c14n2") for tree in trees}) == 1
    assert len(texts) >= 3


def test_check_changes_nothing_and_fmt_lists_what_it_changed(kosumi, tmp_path):
    (tmp_path / "tidy.dl").write_text(TIDY)
    (messy := tmp_path / "messy.dl").write_text(MESSY)
    (tmp_path / "report.xml").write_text("<testsuite><a/></testsuite>")
    assert kosumi("fmt", "--check", tmp_path, status=1).stdout == f"{messy}\n"
    assert f"+{TIDY}" in kosumi("fmt", "--diff", tmp_path, status=1).stdout
    assert messy.read_text() == MESSY
    assert kosumi("fmt", tmp_path).stdout == f"{messy}\n"
    assert messy.read_text() == TIDY
    kosumi("fmt", "--check", tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.dl", "a( 1 ).\nb(x :- c(x).", "2:5"),
        ("a.dl", 'a( "\\q" ).', "1:4"),
        ("a.fml", "<fuzzySystem>\n<a></fuzzySystem>", "2:"),
        ("a.ttl", "<a>  <b> <c> .\n<a> <b> .", "2:9"),
        ("a.owl", "<a >\n<b></a>", "2:"),
    ],
)
def test_a_file_with_a_syntax_error_is_left_and_the_rest_go_on(name, text, place, kosumi, tmp_path):
    (tmp_path / name).write_text(text)
    (tmp_path / "z.dl").write_text(MESSY)
    assert f"{name}:{place}" in kosumi("fmt", tmp_path, status=1).stderr
    assert (tmp_path / name).read_text() == text
    assert (tmp_path / "z.dl").read_text() == TIDY


def test_line_ends_inside_a_literal_are_not_changed():
    with pytest.raises(KosumiError, match="would change what this ontology says"):
        formatted('<a> <b> 1 .\r\n<a> <b> """x\ny""" .', TURTLE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_keeps_its_encoding_line_ends_mode_and_links(encoding, line_end, kosumi, tmp_path):
    def saved(text):
        return (text + "// café\n").replace("\n", line_end).encode(encoding)

    (real := tmp_path / "real.dl").write_bytes(saved(MESSY))
    real.chmod(0o640)
    (link := tmp_path / "link.dl").symlink_to(real)
    kosumi("fmt", link)
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (saved(TIDY), 0o640)
    assert link.is_symlink()


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp932", "この表は囲碁の能力を示すソースです。"),
        ("gb18030", "这是围棋的规则文件,请不要修改。"),
        ("cp1252", "Größe, café"),
    ],
)
def test_formatting_garbles_no_symbol(encoding, words, kosumi, tmp_path):
    (file := tmp_path / "a.dl").write_bytes(f'a( "{words}" ).'.encode(encoding))
    kosumi("fmt", file)
    assert file.read_bytes() == f'a("{words}").\n'.encode(encoding)


def test_xml_keeps_the_encoding_that_it_declares(kosumi, tmp_path):
    head = '<?xml version="1.0" encoding="KOI8-R"?>\n'
    (file := tmp_path / "a.fml").write_bytes(f'{head}<a   name="еда"/>'.encode("koi8-r"))
    assert '+<a name="еда"/>' in kosumi("fmt", "--diff", file, status=1).stdout
    kosumi("fmt", file)
    assert file.read_bytes() == f'{head}<a name="еда"/>\n'.encode("koi8-r")


def test_a_file_in_two_encodings_is_refused_by_line_and_left(kosumi, tmp_path):
    mixed = 'a( "café" ).\n'.encode() + 'a( "Größe" ).\n'.encode("cp1252")
    (file := tmp_path / "a.dl").write_bytes(mixed)
    assert "a.dl:2" in kosumi("fmt", file, status=1).stderr
    assert file.read_bytes() == mixed


def test_standard_input_goes_to_standard_output():
    assert CliRunner().invoke(app, ["fmt", "-"], input=MESSY).stdout == TIDY


def test_the_shipped_rules_settle_at_once_and_keep_their_meaning():
    for file in (ROOT / "rulesets" / "go").glob("*.dl"):
        once = formatted(text := file.read_text("utf-8"), file)
        assert formatted(once, file) == once
        assert once == text or meaning(once) == meaning(text)
