"""The studio in a real browser."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from running_studio import PASSWORD, PATIENCE, PROBLEM, WALLS, Bench
from support import ROOT, SMALL_GAME, _missing, need_program

HOSTILE_NAME = "<img src=x onerror=alert(1)>"
FRUGAL = ["--disable-gpu", "--disable-software-rasterizer", "--disable-site-isolation-trials"]
FRUGAL += ["--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"]
DESKTOP = {"width": 900, "height": 600}
# The system's speech service, with voices that write down what they are given to say.
SPEECH = {
    "speechd.conf": 'AudioOutputMethod "libao"\nAddModule "clerk" "sd_generic" "{0}/clerk.conf"\n',
    "clerk.conf": """GenericExecuteSynth "echo \\'$LANGUAGE $DATA\\' >> {0}/heard.txt"
GenericDelimiters "¬"
GenericLanguage "en" "en" "utf-8"
GenericLanguage "ja" "ja" "utf-8"
AddVoice "en" "MALE1" "english"
AddVoice "ja" "MALE1" "japanese"
""",
    ".libao": "default_driver=null\n",
    "heard.txt": "",
}
# A notice goes after some seconds, in which a busy machine might not look.
NOTE = """new MutationObserver(() => {
  const text = document.getElementById("notices")?.textContent;
  if (text) document.body.dataset.notices = text;
}).observe(document, { subtree: true, childList: true })"""


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    """The environment in which a browser finds them, if speech-dispatcher is installed."""
    if not shutil.which("speech-dispatcher"):
        yield None
        return
    home = tmp_path_factory.mktemp("voices")
    for name, text in SPEECH.items():
        (home / name).write_text(text.format(home), "utf-8")
    environment = os.environ | dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(home))
    environment["SPEECHD_ADDRESS"] = f"unix_socket:{home}/socket"
    command = ["speech-dispatcher", "-s", "-t", "0", "-C", home, "-L", home, "-P", home / "pid"]
    command += ["-c", "unix_socket", "-S", home / "socket"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as service:
        wait_until((home / "socket").exists)
        yield environment
        service.terminate()


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def tab(voices):
    """One for all tests, since each new one starts several processes."""
    chromium = need_program("chromium")
    expect.set_options(timeout=1000 * PATIENCE / 2)
    with sync_playwright() as playwright:
        flags = FRUGAL + ["--enable-speech-dispatcher"] * bool(voices)
        browser = playwright.chromium.launch(executable_path=chromium, args=flags, env=voices)
        page = browser.new_page(viewport=DESKTOP)
        page.set_default_timeout(1000 * PATIENCE / 2)
        page.add_init_script(NOTE)
        yield page
    expect.set_options(timeout=5000)


@pytest.fixture
def page(tab, studio):
    """A script error, an alert, or a request to another site fails the test."""
    problems = []
    listeners = {
        "pageerror": lambda problem: problems.append(problem),
        "dialog": lambda box: problems.append(box.message),
        "request": lambda one: one.url.startswith(studio.url) or problems.append(one.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.evaluate("localStorage.clear(); sessionStorage.clear()")
    tab.context.clear_cookies()
    assert not problems


@pytest.fixture
def owner(page, studio):
    page.goto(studio.link)
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_a_notice(page, words):
    expect(page.locator("body")).to_have_attribute("data-notices", re.compile(words))


def click_during_a_redraw(page, point):
    page.locator(f"[data-point={point}]").hover()
    page.mouse.down()
    page.evaluate("dispatchEvent(new Event('resize')); new Promise(requestAnimationFrame)")
    page.mouse.up()


def check_the_phone_width(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size(DESKTOP)


def as_upload(*texts):
    return [
        {"name": f"{i}.sgf", "mimeType": "text/plain", "buffer": t.encode()}
        for i, t in enumerate(texts)
    ]


def test_a_player_signs_in_uploads_and_reviews(page, studio, bo):
    page.goto(studio.url)
    page.get_by_label("Name").fill("Bo")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    page.locator("[name=files]").set_input_files(
        as_upload(SMALL_GAME.replace("Ann", HOSTILE_NAME), "(;B[")
    )
    page.get_by_label("Visits a move").fill("8")
    press(page, "Upload and analyse")
    expect(page.locator(".problems")).to_contain_text("1.sgf")
    check_the_phone_width(page)
    page.get_by_label("Search").fill("0.sgf onerror")
    wait_until(lambda: "onerror" in page.evaluate("Object.values(sessionStorage).join()"))
    page.get_by_role("link", name=HOSTILE_NAME).click()
    report = page.frame_locator("#report")
    expect(report.locator("h1")).to_contain_text(HOSTILE_NAME)
    expect(report.locator(".stone")).to_have_count(16)
    report.locator("#verdict .why").click()
    report.get_by_role("button", name="Close").click()
    report.get_by_label("Previous move").click()
    press(page, "Try a variation")
    page.locator("[data-point=B2]").click()
    expect(page.locator("dialog")).to_contain_text(re.compile("after move 15.*1. B2"))
    expect(page.locator("dialog .stone")).to_have_count(16)
    press(page, "Close")
    report.locator("#board .top.best").click()  # In place of Black's move 15, and not after it.
    expect(page.locator("dialog")).to_contain_text("after move 14")
    expect(page.locator("dialog .stone")).to_have_count(15)
    press(page, "Close")
    page.reload()
    expect(report.locator("#move-title")).to_contain_text("Move 15")
    better = report.locator("#mistakes [data-line=better_line]").first
    number = int(better.get_attribute("data-move"))
    better.click()
    report.get_by_label("Next move").click()
    expect(report.locator("#line-note")).to_contain_text("The better line, 2 of")
    expect(report.locator("#board text.step").first).to_have_class(f"step on-{2 - number % 2}")
    page.request.post(f"{studio.url}/api/session", data={"name": "Bo", "password": PASSWORD})
    page.get_by_label("Shared").check()  # With the cookie of that later sign-in.
    game = f"games/{page.url.split('/')[-2]}"
    bo.until(game, lambda game: game["shared"])
    page.route(f"**/{game}", lambda route: route.abort(), times=1)
    page.get_by_label("Shared").click()
    expect_a_notice(page, "cannot be reached")
    expect(page.get_by_label("Shared")).to_be_checked()
    bo.ok("DELETE", game)
    press(page, "Try a variation")
    expect(page.locator("dialog")).to_contain_text("There is no game")
    check_the_phone_width(page)
    expect(page.locator("img")).to_have_count(0)
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("0.sgf onerror")


def test_a_9x9_game_is_played_to_its_score_with_live_advice(owner, studio):
    owner.get_by_role("link", name="Play", exact=True).click()
    owner.get_by_label("Opponent").first.select_option(label="A person at this screen")
    owner.get_by_label("Visits a move").fill("12")
    owner.get_by_label("Clock").select_option(label="1 h, then 5 × 60 s")
    press(owner, "Start the game")
    expect(owner.locator("#coach")).to_contain_text("Let's have a good game.")
    status, advice = owner.locator("#status"), owner.locator(".advice > :not(.stale) #top-moves")
    expect(advice).to_contain_text("Black to play")
    expect(owner.locator(".clock").first).to_have_text("60:00 + 5 × 60 s")
    click_during_a_redraw(owner, WALLS[0])
    expect(advice).to_contain_text("White to play")
    for key in ("ArrowDown",) * 4 + ("Enter",):
        owner.locator("#board").press(key)
    expect(status).to_contain_text("Move 3 ·")
    for point in WALLS[2:-1]:
        studio.owner.ok("POST", f"matches/{owner.url.split('/')[-1]}/moves", {"point": point})
    expect(status).to_contain_text("Black passed")
    press(owner, "Pass")
    expect(status).to_contain_text("The count: W+16.5")
    expect(owner.locator(".stone.dead")).to_have_count(2)
    owner.locator("[data-point=A1]").click()
    expect(owner.locator(".stone.dead")).to_have_count(1)
    owner.locator("[data-point=A1]").click()
    expect(owner.locator(".stone.dead")).to_have_count(2)
    expect(owner.locator("#sum b")).to_have_text(["36", "52.5"])
    expect(owner.get_by_role("button", name="Accept the count")).to_be_in_viewport(ratio=1)
    expect(owner.locator(".territory")).to_have_count(63)
    expect(owner.locator("#curves .situation").first).to_be_visible()
    press(owner, "Accept the count")
    expect(status).to_contain_text("White wins by 16.5 points")
    expect(owner.locator("#coach")).to_contain_text("top-move rate")
    owner.get_by_label("The coach's language").select_option("ja")
    expect(owner.locator("#coach")).to_contain_text("白の16.5目勝ち")
    expect(owner.locator("#coach")).to_contain_text("top-move rate")
    check_the_phone_width(owner)
    press(owner, "Review the game")
    expect(owner).to_have_url(re.compile("#/games/"))


def test_the_coach_speaks_through_the_systems_voices(owner, studio, voices):
    need_program("speech-dispatcher")
    (heard := Path(voices["HOME"], "heard.txt")).write_text("")
    setup = {"black": "owner", "white": "owner", "size": 9, "visits": 2}
    owner.get_by_role("link", name="API").click()  # A page may speak only once it has been used.
    owner.goto(f"{studio.url}/#/play/{studio.owner.ok('POST', 'matches', setup)['match']}")
    wait_until(lambda: re.search("^en Let.*s have a good game", heard.read_text("utf-8"), re.M))
    owner.get_by_label("The coach's language").select_option("ja")
    wait_until(lambda: re.search("^ja .*お願いします", heard.read_text("utf-8"), re.M))


def test_a_problem_is_solved_with_a_hint(owner):
    owner.get_by_role("link", name="Practice").click()
    expect(owner.get_by_role("button", name="Skip")).to_be_visible()
    owner.locator("[name=files]").set_input_files(as_upload(PROBLEM))
    press(owner, "Import")
    expect(owner.get_by_text("Black to take both.")).to_be_visible()
    expect(owner.locator(".letter")).to_have_text(["△", "A"])
    owner.locator("[data-point=C9]").click()
    expect(owner.locator("#coach")).to_contain_text("Look in the marked part")
    expect(owner.locator("#step")).to_have_text("2 of 2: C9 A7")
    press(owner, "Try again")
    owner.locator("[data-point=B9]").click()
    expect(owner.get_by_text("White answers at J1")).to_be_visible()
    owner.locator("[data-point=A7]").click()
    expect(owner.locator("#outcome")).to_have_text("Solved, with a hint.")
    press(owner, "Previous move")
    expect(owner.locator("#step")).to_have_text("2 of 3: B9 J1")
    expect(owner.locator("#ability")).to_contain_text("−")
    check_the_phone_width(owner)


def test_dragging_a_fuzzy_set_changes_a_verdict(owner, studio):
    def situations():
        return [move["situation"] for move in studio.owner.ok("GET", review)["moves"]]

    review = f"games/{studio.owner.reviewed(SMALL_GAME)}/review"
    file = studio.rules / "go" / "verdict.fml"
    before, judged = file.read_text(), situations()
    owner.get_by_role("link", name="Workbench").click()
    owner.get_by_role("link", name="Tune a verdict").click()
    expect(owner.locator("#moves-changed")).to_contain_text("after 0 of 16 moves")
    press(owner, "White Possible Advantage")
    owner.get_by_label("WhitePossibleAdvantage 1").fill("")
    owner.keyboard.press("Tab")
    corner = owner.locator("[data-handle='WhitePossibleAdvantage 3']")
    corner.hover()
    owner.mouse.down()
    owner.mouse.move(corner.bounding_box()["x"] + 200, corner.bounding_box()["y"], steps=2)
    owner.mouse.up()
    expect(owner.locator("#moves-changed")).to_contain_text(re.compile("after [1-9]"))
    expect(owner.locator("#map-changed")).to_contain_text("The verdict changes")
    check_the_phone_width(owner)
    press(owner, "Review and save")
    expect(owner.locator("#diff")).to_contain_text('"WhiteObviousAdvantage" -> ')
    expect(owner.locator("#tests")).to_contain_text("fail")
    assert file.read_text() == before
    press(owner, "Save")
    expect_a_notice(owner, "Saved")
    assert file.read_text() != before
    assert situations() != judged
    owner.get_by_role("link", name="History").click()
    owner.get_by_role("button", name="Show").first.click()
    expect(owner.locator("dialog .added")).to_contain_text("WhitePossibleAdvantage")
    press(owner, "Close")
    owner.locator("#history").get_by_role("button", name="Undo").first.click()
    owner.locator("dialog").get_by_role("button", name="Undo").click()
    expect_a_notice(owner, "undone")
    assert file.read_text() == before


def paste(cell, text):
    cell.evaluate(
        """(cell, text) => {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text/plain", text);
          cell.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
        }""",
        text,
    )


def test_the_editor_completes_marks_and_keeps_its_draft(owner, studio):
    if not (ROOT / "app/studio/static/codemirror.js").exists():
        _missing("the editor's bundle, which installing the package makes")
    bench = Bench(studio, studio.owner, copy_of="loans")
    owner.goto(f"{studio.url}/#/workbench/{bench.name}")
    owner.locator("#text").press("Control+End")
    owner.keyboard.insert_text("approved(x) :- defalted(x), bar")
    owner.keyboard.type("r")
    owner.get_by_role("option", name="barred").click()
    owner.keyboard.type("x")
    owner.keyboard.press("End")
    owner.keyboard.insert_text(".")
    expect(owner.locator("#problems")).to_contain_text("did you mean 'defaulted'")
    owner.reload()
    expect(owner.locator(".cm-lintRange-error")).to_have_text("defalted")
    owner.locator("#text").press("ArrowLeft")
    press(owner, "Format")
    expect(owner.locator(".cm-activeLine")).to_have_text("approved(x) :- defalted(x), barred(x).")
    owner.locator(".cm-activeLine").get_by_text("barred").hover()
    owner.get_by_text("Go to its definition").click()
    expect(owner.locator(".cm-activeLine")).to_contain_text(".decl barred")
    press(owner, "New file")
    owner.get_by_label("Its name").fill("extra")
    press(owner, "Open it")
    owner.get_by_role("link", name="risk.fml").click()
    expect(owner.get_by_role("link", name="extra.dl •")).to_be_visible()
    owner.get_by_role("button", name="Edit").first.click()
    owner.get_by_label("Then 1: term").select_option("high")
    press(owner, "Put it in the draft")
    expect(owner.locator("#sentences td").nth(1)).to_contain_text("then Risk is high")
    press(owner, "Review and save")
    owner.get_by_label("main.dl").uncheck()
    expect(owner.locator("#diff")).to_contain_text('"approve" -> "decline"')
    check_the_phone_width(owner)


def test_a_pasted_case_is_explained_kept_as_a_test_and_learned_from(owner, studio):
    bench = Bench(studio, studio.owner, copy_of="loans")
    owner.goto(f"{studio.url}/#/workbench/{bench.name}/ask/main.dl")
    owner.locator("[name=source]").select_option("cells")
    paste(owner.get_by_label("firm, row 1"), "shop\t1000\t9000\t90\nshop\t4000\t9000\t90")
    expect(owner.get_by_label("payment, row 2")).to_have_value("4000")
    owner.locator("[name=relation]").select_option("burden")
    press(owner, "Run")
    for _ in range(2):
        owner.get_by_role("button", name=re.compile("^share")).click()
    owner.get_by_role("button", name="Why?").first.click()
    expect(owner.locator("#answer")).to_contain_text("would pay 44%")
    assert owner.locator("#answer .claim").first.bounding_box()["height"] > 10
    owner.locator("#answer [data-file]").first.click()
    expect(owner.locator("#text")).to_be_visible()
    owner.go_back()
    expect(owner.locator("#answer")).to_contain_text("would pay 44%")
    owner.get_by_label("Filter burden").fill("0.11")
    expect(owner.get_by_text("1 of 2 rows")).to_be_visible()
    check_the_phone_width(owner)
    press(owner, "Keep this case as a test")
    expect(owner.locator("#tests")).to_have_text(re.compile(r"Tests: \d+ pass\."))
    press(owner, "Save")
    expect_a_notice(owner, "Saved")
    assert 'burden("shop", about(0.444444, 0.000001))' in bench.read("main.test.dl")

    owner.get_by_role("link", name="Learn", exact=True).click()
    owner.locator("[name=method]").select_option("explanation")
    owner.get_by_label("Goal").select_option("barred")
    press(owner, "Start learning")
    owner.get_by_role("button", name="Accept", exact=True).first.click()
    owner.reload()
    press(owner, "Review and save them in learned.dl")
    press(owner, "Save")
    expect(owner.get_by_text("This runs learned.dl")).to_be_visible()


def test_an_upload_and_a_clash_need_no_codemirror(owner, studio):
    owner.route("**/codemirror.js", lambda route: route.abort(), times=1)
    owner.get_by_role("link", name="Workbench").click()
    press(owner, "New ruleset")
    owner.get_by_label("Its name").fill("bench-uploaded")
    rules = {"name": "main.dl", "mimeType": "text/plain", "buffer": b"// One.\n"}
    owner.locator("[name=files]").set_input_files(rules)
    press(owner, "Make it")
    owner.locator("textarea#text").fill("// Mine.\n")
    (studio.rules / "bench-uploaded/main.dl").write_text("// Theirs.\n")
    press(owner, "Review and save")
    expect(owner.locator("#problems")).to_contain_text("marks two edits that clash")


def test_an_expert_adds_a_thing_and_sees_what_follows(owner, studio):
    owner.goto(f"{studio.url}/#/workbench/loans/tree/lending.ttl")
    owner.get_by_role("button", name="Things").click()
    press(owner, "Add a thing")
    owner.get_by_label("Its name").fill("Corner shop")
    press(owner, "Put it in the draft")
    expect(owner.locator("#use")).to_have_text('"Corner shop"')
    owner.locator("[name=predicate]").select_option(label="pledges")
    owner.get_by_label("What", exact=True).fill("unit7")
    press(owner, "State it")
    expect(owner.locator("#inferred")).to_contain_text("'Corner shop' Type Secured")
    check_the_phone_width(owner)


def test_the_api_pages_need_no_network_and_can_try_a_route(owner, studio):
    owner.goto(f"{studio.url}/docs")
    route = owner.locator(".route", has_text="List languages")
    route.locator("summary").first.click()
    expect(route.locator(".shape pre")).to_have_text("{ [name]: string }")
    route.get_by_role("button", name="Send").click()
    expect(route.locator(".answer")).to_contain_text("繁體中文")
    check_the_phone_width(owner)
