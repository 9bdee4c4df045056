"""The HTML report, in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT, SMALL_GAME, need_program

HOSTILE_NAME = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    chromium = need_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def report(kosumi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "game.sgf").write_text(SMALL_GAME.replace("Ann", HOSTILE_NAME))
    kosumi("analyze", folder / "game.sgf", "--out", folder)
    return folder / "game.html"


@pytest.fixture
def visit(browser):
    """Opens a file. A script error, or a request for anything else, fails the test."""
    page, problems, requests = browser.new_page(), [], []
    page.on("pageerror", lambda problem: problems.append(problem))
    page.on("request", lambda request: requests.append(request.url))
    yield lambda file: (page.goto(file.as_uri()), page)[1]
    page.close()
    assert not problems
    assert len(requests) == 1


def test_the_board_steps_through_the_game(visit, report):
    page = visit(report)
    expect(page.locator(".stone")).to_have_count(16)
    page.keyboard.press("Home")
    expect(page.locator(".stone")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    page.get_by_label("Next move").click()
    expect(page.locator("#move-title")).to_contain_text("Move 2 · C7")
    expect(page.locator(".life")).to_have_count(2)
    expect(page.locator("#board .top")).to_have_count(5)
    expect(page.locator("#curves .situation")).to_have_count(6)
    page.locator("#mistakes .jump").first.click()
    expect(page.locator("#move-mistake")).to_contain_text("It loses about")


def test_a_mistake_shows_its_lines_and_proves_its_reasons(visit, report):
    page = visit(report)
    page.locator("#mistakes .line", has_text="Better").first.click()
    expect(page.locator("#board .step").first).to_have_text("1")
    number = int(page.locator("#board").get_attribute("data-after")) + 1
    page.keyboard.press("ArrowRight")
    expect(page.locator("#board .step")).to_have_text(["1", "2"])
    page.keyboard.press("Escape")
    expect(page.locator("#slider")).to_have_value(str(number))
    page.locator("#mistakes .why").first.click()
    expect(page.locator("#proof")).to_contain_text("The evidence bears out")
    expect(page.locator("#proof")).to_contain_text("would have")


@pytest.mark.parametrize(
    "button", ["#verdict .why", "#move-verdicts .why >> nth=0", "#move-verdicts .why >> nth=2"]
)
def test_a_verdict_unfolds_to_the_fuzzy_rules_and_their_memberships(visit, report, button):
    page = visit(report)
    page.locator(button).click()
    rule = page.locator("#proof .fuzzy_rule").first
    expect(rule).to_contain_text("then CGS is")
    rule.locator("summary").click()
    expect(rule.locator(".membership meter").first).to_be_visible()


def test_names_stay_text_and_no_folder_is_named(visit, report):
    page = visit(report)
    expect(page.locator("h1")).to_contain_text(HOSTILE_NAME)
    expect(page.locator("img")).to_have_count(0)
    assert str(ROOT) not in report.read_text("utf-8")
    assert str(report.parent) not in report.read_text("utf-8")


def test_the_page_fits_a_phone(visit, report):
    page = visit(report)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_log_has_a_page_without_a_board(visit, kosumi, tmp_path):
    rows = [f"{m},9000,15000,0.3,0.7,0.5,0.9" for m in range(1, 30, 2)]
    (tmp_path / "log.csv").write_text("\n".join(["MoveNo,DBSN,DWSN,DBWR,DWWR,DBTMR,DWTMR", *rows]))
    kosumi("analyze", "--log", tmp_path / "log.csv", "--out", tmp_path)
    page = visit(tmp_path / "log.html")
    expect(page.locator("#verdict")).to_contain_text("White")
    expect(page.locator("#curves .situation")).to_have_count(20)
