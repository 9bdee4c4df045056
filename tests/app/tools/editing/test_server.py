"""The language server, through a real client. The tests share one server, each in a folder."""

import asyncio

import pytest
from lsp_client import Editor, editor
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from support import TIP

MAIN = """\
.include "parts/meals.dl"
.import "tip.fml" as tipping
.import "menu.ttl" as menu

// What each meal earns.
.decl paid(dish: Dish, amount: float) output
/// The tip for {dish} is {amount:.1f}.
paid(dish, amount) :- meal(dish, food), tipping(food, amount).

.decl treat(dish: symbol) output
treat(dish) :- meal(dish, food), tipping.food(food, "good", d), d > 0.5, menu.Dessert(dish).
"""
MEALS = (
    '.type Dish <: symbol\n.decl meal(dish: Dish, food: float)\nmeal("😀", 2). meal("flan", 10).\n'
)
TESTS = '.include "main.dl"\ntest("tea") :- given(meal("tea", 10)), paid("tea", about(8, 0.1)).\n'
MENU = """\
@prefix : <http://example.org/menu#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Course a owl:Class .
:Dessert a owl:Class ; rdfs:subClassOf :Course ; rdfs:comment "Comes *last*." .
:flan a :Dessert .
"""
FILES = {"main.dl": MAIN, "parts/meals.dl": MEALS, "main.test.dl": TESTS}
FILES |= {"tip.fml": TIP, "menu.ttl": MENU}
ALL = {"context": lsp.ReferenceContext(include_declaration=True)}
STYLE = {"options": lsp.FormattingOptions(4, True)}


class Waiting:
    """Makes an editor's coroutines plain calls."""

    def __init__(self, runner, inner):
        self._runner, self._inner = runner, inner

    def __getattr__(self, name):
        found = getattr(self._inner, name)
        is_async = asyncio.iscoroutinefunction(found)
        return (lambda *a, **k: self._runner.run(found(*a, **k))) if is_async else found


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with asyncio.Runner() as runner:
        session = editor(tmp_path_factory.mktemp("workspace"))
        yield runner, runner.run(session.__aenter__())
        runner.run(session.__aexit__(None, None, None))


@pytest.fixture
def user(server, request):
    runner, shared = server
    folder = shared.folder / f"café {len(list(shared.folder.iterdir()))}"
    (folder / "parts").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text, "utf-8")
    user = Waiting(runner, Editor(shared.client, folder))
    assert user.open("main.dl") == []
    yield user
    for name in user.texts:
        document = lsp.TextDocumentIdentifier(user.uri(name))
        shared.client.text_document_did_close(lsp.DidCloseTextDocumentParams(document))
    assert not [m for m in shared.client.messages if m.type == lsp.MessageType.Error]


def offered(user, typed, name="main.dl"):
    user.edit(name, "", text := typed.replace("‸", ""))
    items = user.ask("completion", name, typed).items
    user.edit(name, text, "")
    return {item.label: item.text_edit for item in items}


def test_diagnostics_follow_the_typing(user):
    assert user.edit("main.dl", "meal(dish", "mael(dish") == [("mael", "unknown relation 'mael'")]
    assert user.edit("main.dl", "mael(dish", "meal(dish") == []
    assert user.edit("main.dl", "", 'treat("😀") :- meal(_, x), x = "y".\n') == [
        ('"y"', '"y" is a symbol, where a float is needed')
    ]
    user.edit("main.dl", ".include", "\n\n// \f\n.include")
    assert user.client.diagnostics[user.uri("main.dl")][0].range.start == lsp.Position(14, 31)


def test_the_parts_that_parse_are_still_checked_and_answered(user):
    user.edit("main.dl", "tipping(food, amount).", "tipping(food, ")
    marked = [text for text, _ in user.edit("main.dl", "Dessert", "Desert")]
    assert marked == [",", "menu.Desert"]
    assert "meal(dish: Dish" in user.ask("hover", "main.dl", "treat(dish) :- me‸al").contents.value
    broken = "paid(dish, amount) :- me‸al"
    assert user.places("definition", "main.dl", broken) == [("parts/meals.dl", 2, "meal")]
    assert not user.ask("formatting", "main.dl", **STYLE)


def test_a_part_is_checked_with_its_ruleset_and_unsaved_text_counts(user):
    assert user.open("parts/meals.dl") == []
    user.client.diagnostics.pop(user.uri("main.dl"))
    assert user.edit("parts/meals.dl", "food: float", "food: float, n: number")
    assert user.diagnostics("main.dl") == [("meal", "'meal' has 3 columns, not 2")] * 2


def test_a_broken_import_is_marked_in_both_files(user):
    user.open("tip.fml")
    user.client.diagnostics.pop(user.uri("main.dl"))
    (_, cause), *_ = user.edit("tip.fml", "<term>good", "<term>god")
    assert cause == "'food' has no term 'god'"
    assert user.diagnostics("main.dl") == [('"tip.fml"', "'tip.fml' has an error")]


def test_an_ontology_is_checked_for_contradictions(user):
    assert user.open("menu.ttl") == []
    found = user.edit("menu.ttl", "", ":Dessert owl:disjointWith :Course .\n")
    assert any("inconsistent" in cause for _, cause in found)


@pytest.mark.parametrize(
    ("around", "place"),
    [
        (":- me‸al", ("parts/meals.dl", 2, "meal")),
        ("dish: Di‸sh", ("parts/meals.dl", 1, "Dish")),
        ("tipping(food, amo‸unt", ("main.dl", 8, "amount")),
        ("parts/‸meals", ("parts/meals.dl", 1, "")),
        ("tip‸ping(", ("tip.fml", 1, "")),
        ("tipping.fo‸od", ("tip.fml", 3, "food")),
        ('"go‸od"', ("tip.fml", 5, "good")),
        ("menu.Des‸sert", ("menu.ttl", 5, "Dessert")),
    ],
)
def test_definitions_cross_into_other_files(user, around, place):
    assert user.places("definition", "main.dl", around) == [place]


@pytest.mark.parametrize(
    ("around", "parts"),
    [
        (
            "pa‸id(dish, ",
            [".decl paid(dish: Dish, amount: float)", "What each meal earns.", "1 rule"],
        ),
        ("meal(dish, fo‸od)", ["food: float"]),
        ("tipping.fo‸od", ["input, from 0 to 10", "good: rightLinear(0, 10)"]),
        ("tip‸ping(", ["tipping(food: float, tip: float)"]),
        ("menu.Des‸sert", ["class <http://example.org/menu#Dessert>", r"Comes \*last\*", "Course"]),
        ("amount: flo‸at", ["64 bits"]),
    ],
)
def test_hover(user, around, parts):
    text = user.ask("hover", "main.dl", around).contents.value
    assert [part for part in parts if part not in text] == []


def test_references_reach_tests_and_come_back_from_fml_and_ontologies(user):
    files = [file for file, *_ in user.places("references", "main.dl", ":- me‸al", **ALL)]
    assert files == ["main.dl"] * 2 + ["main.test.dl"] + ["parts/meals.dl"] * 3
    assert ("main.dl", 11, "good") in user.places("references", "tip.fml", '"go‸od"', **ALL)
    assert ("main.dl", 11, "Dessert") in user.places("references", "menu.ttl", ":Des‸sert", **ALL)


@pytest.mark.parametrize(
    ("around", "old", "files"),
    [
        (":- me‸al", "meal(", {"main.dl", "main.test.dl", "parts/meals.dl"}),
        ("dish: Di‸sh", "Dish", {"main.dl", "parts/meals.dl"}),
        ("tip‸ping(", "tipping", {"main.dl"}),
        ('"go‸od"', "good", {"main.dl", "tip.fml"}),
    ],
)
def test_rename_changes_every_use(user, around, old, files):
    new = "größe" + "(" * old.endswith("(")
    assert user.renamed("main.dl", around, "größe") == {
        f: FILES[f].replace(old, new) for f in files
    }


def test_a_variable_is_renamed_in_its_rule_and_sentence_only(user):
    expected = MAIN.replace("{dish}", "{x}").replace(
        "(dish, amount) :- meal(dish", "(x, amount) :- meal(x"
    )
    assert user.renamed("main.dl", "paid(di‸sh, ", "x") == {"main.dl": expected}


def test_a_fuzzy_variable_is_renamed_from_its_own_file(user):
    assert user.renamed("tip.fml", "<variable>fo‸od", "taste") == {
        "tip.fml": TIP.replace("food", "taste"),
        "main.dl": MAIN.replace("tipping.food", "tipping.taste"),
    }


@pytest.mark.parametrize(
    ("around", "name", "reason"),
    [
        (":- me‸al", "paid", "already"),
        (":- me‸al", "menu.x", "already"),
        (":- me‸al", "two words", "cannot be"),
        ("paid(di‸sh, ", "food", "already"),
        ("paid(di‸sh, ", "sum", "cannot be"),
        ('"go‸od"', "bad", "already"),
        ("menu.Des‸sert", "Sweet", "IRI"),
    ],
)
def test_a_rename_that_would_change_the_meaning_is_refused(user, around, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        user.renamed("main.dl", around, name)


@pytest.mark.parametrize(
    ("typed", "wanted", "unwanted"),
    [
        ("treat(x) :- ‸", {"meal", "tipping.food", "menu.Dessert", "x"}, {".decl", "dish"}),
        ("treat(x) :-\n    meal(x, y), menu.‸", {"menu.Course"}, set()),
        ("treat(x) :- meal(‸), paid(later, _).", {"x", "later", "cat"}, {"meal"}),
        ('treat(x) :- tipping.tip(1, "‸', {"small", "large"}, {"good", "x"}),
        ("treat(x) :- tipping.tip(min(1, 2), ‸", {'"small"'}, set()),
        ('treat(x) :- menu.Course("f‸', {"flan"}, {"Course"}),
        ("\n.ou‸", {".output"}, {"meal"}),
        (".output ‸", {"meal"}, {"tipping"}),
        (".decl new(x: ‸", {"Dish", "degree"}, {"meal"}),
        (".decl new(x: Dish) in‸", {"inline"}, {"meal"}),
        (".decl new(x: Dish)\nne‸", {"meal"}, {"inline", "tipping"}),
        ('.include "pa‸', {"parts/", "main.test.dl"}, {"tip.fml", "main.dl"}),
        ('.import "‸x', {"tip.fml", "menu.ttl"}, {"main.test.dl"}),
        ("/// Since {‸\ntreat(why) :- meal(why, _).", {"why"}, {"meal"}),
        ("// just a remark, me‸", set(), {"meal"}),
    ],
)
def test_completion(user, typed, wanted, unwanted):
    assert offered(user, typed).keys() & (wanted | unwanted) == wanted


def test_a_completion_replaces_the_word_and_fills_in_the_columns(user):
    edit = offered(user, "treat(x) :- menu.De‸")["menu.Dessert"]
    assert (edit.range.start.character, edit.range.end.character) == (12, 19)
    assert edit.new_text.startswith("menu.Dessert(${1:")


def test_completion_in_fml(user):
    items = user.ask("completion", "tip.fml", "<term>la‸rge").items
    assert [item.label for item in items] == ["small", "large"]


def test_signature_outline_and_quick_fix(user):
    shown = user.ask("signatureHelp", "main.dl", 'food, "good", ‸d')
    assert shown.signatures[0].parameters[shown.active_parameter].label == "degree: degree"
    outline = [one.name for one in user.ask("documentSymbol", "main.dl")]
    assert outline == ["tipping", "menu", "paid", "treat"]
    user.edit("main.dl", "meal(dish", "meals(dish")
    problems = user.client.diagnostics[user.uri("main.dl")]
    assert problems[0].code == "unknown-name"
    context = lsp.CodeActionContext(problems)
    (fix,) = user.ask("codeAction", "main.dl", range=problems[0].range, context=context)
    assert user.edited("main.dl", fix.edit.changes[user.uri("main.dl")]) == MAIN


def test_formatting_and_a_text_with_no_file(user):
    name = "untitled:Untitled-1"
    assert user.open(name, "a( 1 ).\r\n.decl a(x:number)output\r\n") == []
    edits = user.ask("formatting", name, **STYLE)
    assert user.edited(name, edits) == "a(1).\r\n.decl a(x: number) output\r\n"


def test_a_long_file_shows_its_plain_errors_first_and_then_all(user):
    rules = "".join(f"a(x + {i}) :- a(x), x < 0.\n" for i in range(1000))
    user.open("long.dl", f'.decl a(x: number)\n{rules}a(x) :- b(x).\na("x") :- a(_).')
    assert [text for text, _ in user.edit("long.dl", "", "\n")] == ["b", '"x"']
