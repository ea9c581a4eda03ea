"""The review's page, in headless Chromium, against the real server."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import AWKWARD, exiftool, needs_exiftool, shaded

QUIET = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
TOY = ("--backbone", "toy-colours")

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a tab. It must raise no error, break no policy, and ask only its own server."""
    faults, pages = [], []

    def open_tab(server, view="", **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}} | options)
        own = (server.origin, f"blob:{server.origin}")
        page.on("pageerror", faults.append)
        page.on("console", lambda m: is_fault(m) and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.goto(f"{server.url}#{view}")
        pages.append(page)
        return page

    yield open_tab
    for page in pages:
        page.context.close()
    assert not faults


def is_fault(message):
    return message.type == "error" and not message.text.startswith("Failed to load resource")


def photos(**counts):
    for colour, count in counts.items():
        for number in range(count):
            shaded(f"p/{colour}{number:02}.jpg", colour)


@pytest.fixture
def server(review, colours):
    photos(red=60, lime=4, blue=4)
    started = review("p", *colours)
    started.settle()
    return started


def tile(page, index):
    return page.locator(f"#tile-{index}")


def ready(page):
    """Wait until the photos on screen can be answered."""
    expect(page.locator(".tile .badge").first).to_be_attached()
    expect(page.locator('#grid .picture[data-state="loading"]')).to_have_count(0)
    return page


def looked_at(page, where):
    expect(page.locator(f"{where} .stage")).to_have_attribute("aria-busy", "false")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def says(page, index, *texts):
    expect(tile(page, index).locator(".badge:not(.guess)")).to_have_text(list(texts))


def order(page):
    return page.locator(".tile").evaluate_all("all => all.map(tile => Number(tile.dataset.id))")


def stored(server):
    """People's answers as the server has them, by file name."""
    found = {}
    for photo in server.post("api/photos", server.get("api/list?view=all")):
        rejected = [f"not {event}" for event in photo["rejected"]]
        if said := photo["events"] + (["none"] if photo["none"] else rejected):
            found[photo["name"]] = said
    return found


def name_of(page, index):
    return tile(page, index).get_attribute("aria-label").split(",")[0]


def click(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


@needs_exiftool
def test_from_an_empty_library_to_keywords_and_on_after_a_restart(review, visit):
    photos(red=4, lime=4, blue=4)
    server = review("p", *TOY)
    page = visit(server)
    page.get_by_label("Events to find").fill("red, lime, blue")
    press(page, "Enter")
    expect(page.get_by_role("heading", name="red")).to_be_visible()
    server.settle()
    press(page, "r")
    press(ready(page), "y", "y", "n")
    says(page, 2, "not red")
    given = {name_of(page, 0): ["red"], name_of(page, 1): ["red"], name_of(page, 2): ["not red"]}
    assert stored(server) == given

    page.get_by_role("link", name="Teach").click()
    looked_at(page, "#teach")
    asked = page.locator("#teach .stage").get_attribute("aria-label")
    question = page.locator("#teach h1").inner_text()
    other = server.get("api/list?view=event&event=blue")["ids"][0]
    server.post("api/answers", {"answers": [{"kind": "not", "event": "lime", "photos": [other]}]})
    version = server.settle()["model"]["version"]
    page.wait_for_event("response", lambda r: "api/state" in r.url and ready_at(r, version))
    expect(page.locator("#teach .stage")).to_have_attribute("aria-label", asked)
    expect(page.locator("#teach h1")).to_have_text(question)
    press(page, "3")
    expect(page.locator("#teach .heading p")).to_contain_text("Question 2")
    expect(page.locator(".quality li").first).to_contain_text(re.compile(r"red\d answers"))
    given = stored(server)
    assert "blue" in given[asked]

    press(page, "w")
    page.get_by_label("Parent keyword").fill("Events")
    click(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text("eventrec tag --remove")
    assert not list(Path("p").glob("*.xmp"))
    page.get_by_role("button", name=re.compile("Change . sidecars")).click()
    expect(page.get_by_text("The keywords are written.")).to_be_visible()
    read = json.loads(exiftool("-j", "-HierarchicalSubject", *Path("p").glob("*.xmp")))
    assert {Path(r["SourceFile"]).stem: r["HierarchicalSubject"] for r in read} == {
        name: f"Events|{said[0]}" for name, said in given.items() if "not" not in said[0]
    }

    server.stop()
    Path("p/moved").mkdir()
    for path in sorted(Path("p").glob("red*")):
        path.rename(f"p/moved/{path.name}")
    shaded("p/new.jpg", "blue")
    server = review("p", *TOY)
    page = visit(server)  # and it fills as the scan goes
    expect(page.locator(".tile")).to_have_count(13)
    expect(page.locator(".badge.yes")).to_have_count(len(read))
    assert stored(server) == given


def ready_at(response, version):
    return response.json()["model"]["version"] >= version


def test_answers_stay_in_place_and_nothing_is_answered_by_accident(server, visit):
    page = ready(visit(server, "view=event&event=red"))
    before, names = order(page), [name_of(page, index) for index in range(8)]

    press(page, "2", "ArrowLeft", "y")  # a yes, hard on the heels of a correction
    expect(page.locator("#toast")).to_contain_text("Nothing was changed")
    says(page, 0, "lime")

    page.get_by_role("button", name="Yes").dblclick()
    for _ in range(4):  # held down
        page.keyboard.down("n")
    page.keyboard.up("n")
    press(page, "Shift+ArrowRight", "0", "Shift+Digit3", "Shift+Digit2")
    says(page, 5, "blue", "lime")
    given = [["lime"], ["red"], ["not red"], ["none"], ["none"], ["blue", "lime"]]
    given = dict(zip(names, given, strict=False))
    assert stored(server) == given

    server.settle()
    expect(page.get_by_role("button", name="Sort again")).to_be_visible()
    assert order(page) == before

    press(page, "Control+a", "y")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"\d+ of the 68 photos"))
    click(page, "Cancel")
    assert stored(server) == given
    press(page, "y")
    click(page, "Answer for 68 photos")
    says(page, 7, "red")
    everything = stored(server)
    assert len(everything) == 68
    assert everything.items() >= given.items()

    page.reload()
    press(ready(page), "u")
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert stored(server) == given
    press(page, "Control+Shift+z")
    expect(page.locator("#toast")).to_contain_text("Redone")
    assert stored(server) == everything


def test_two_tabs_agree_and_an_answer_is_never_faked(server, visit):
    first, second = (ready(visit(server, "view=event&event=red")) for _ in range(2))
    names = [name_of(first, index) for index in range(4)]
    held = []
    second.route("**/api/state", lambda route: held.append(route))  # so it goes stale
    press(first, "3")
    says(first, 0, "blue")
    press(second, "y", "y")
    says(second, 1, "red")
    second.unroute_all()
    for page in (first, second):
        says(page, 0, "blue")
        says(page, 1, "red")
    assert stored(server) == {names[0]: ["blue"], names[1]: ["red"]}

    first.route("**/api/**", lambda route: route.request.method == "POST" and route.abort())
    press(first, "ArrowRight", "2")  # as a tunnel drops
    says(first, 2, "Not saved")
    expect(first.get_by_role("alert")).to_contain_text(f"{names[2]}: lime")
    assert names[2] not in stored(server)
    first.unroute_all()
    says(first, 2, "lime")
    expect(first.get_by_role("alert")).to_be_hidden()
    assert stored(server)[names[2]] == ["lime"]

    server.stop()
    expect(first.get_by_role("alert")).to_contain_text("The server has stopped")
    press(first, "1")
    expect(first.locator("#toast")).to_contain_text("Not saved")
    says(first, 3)


def test_events_occasions_search_and_the_large_view(review, visit, colours):
    photos(red=3, lime=3, blue=3)
    shaded("p/<img src=x>.jpg", "blue")
    server = review("p", *colours)
    server.settle()
    Path("p/lime00.jpg").unlink()
    page = ready(visit(server))
    expect(page.get_by_role("option", name="lime00.jpg")).to_contain_text("File is missing")

    press(page, "/")
    page.keyboard.type("blue\n")
    expect(page.locator("#title")).to_have_text("“blue”")
    expect(tile(page, 0)).to_contain_text("blue?")
    page.locator("input[type=file]").set_input_files("p/red00.jpg")
    expect(tile(page, 0)).to_have_accessible_name(re.compile("^red"))
    page.go_back()
    expect(tile(page, 0)).to_contain_text("blue?")

    ready(page).get_by_role("option", name="<img src=x>.jpg").dblclick()
    expect(page.locator("#large .name b")).to_have_text("<img src=x>.jpg")
    page.reload()
    looked_at(page, "#large")
    press(page, "l")
    page.keyboard.type(f"{AWKWARD[0]}\n")
    expect(page.locator("#events .label").nth(3)).to_have_text(AWKWARD[0])
    assert stored(server) == {"<img src=x>.jpg": [AWKWARD[0]]}
    press(page, "Escape")
    expect(page.locator(".tile .badge.yes")).to_have_text(AWKWARD[0])

    page.get_by_role("link", name=AWKWARD[0]).click()
    for name, confirm in ((AWKWARD[-1], None), ("Blue", "Merge")):
        click(page, "Edit")
        page.get_by_label("Name").fill(name)
        click(page, "Save")
        if confirm:
            click(page, confirm)
        expect(page.locator("#title")).to_have_text(name.lower())
        expect(page.get_by_role("dialog")).to_have_count(0)
    assert stored(server) == {"<img src=x>.jpg": ["blue"]}
    press(page, "h")
    click(page, f"Undo Merged {AWKWARD[-1]} into blue")
    expect(page.locator("#events .label").nth(3)).to_have_text(AWKWARD[-1])
    click(page, "Close")

    page.get_by_role("link", name="Occasions").click()
    press(ready(page), "Control+a", "x")
    with page.expect_download() as download:
        click(page, "Download paths")
    assert len(Path(download.value.path()).read_text().splitlines()) == 10
    click(page, "Close")
    press(page, "y")
    expect(page.locator("#progress")).to_contain_text("10 of 10 checked")
    assert stored(server)["<img src=x>.jpg"] == [AWKWARD[-1]]
    press(page, "c")
    expect(page.get_by_text("Nothing left to check here")).to_be_visible()


def test_a_phone_can_answer_and_nothing_overflows(server, visit):
    server.post("api/events", {"do": "add", "name": "long" * 40})
    page = ready(visit(server, "view=event&event=red", **PHONE))
    tile(page, 0).locator(".tick").tap()
    tile(page, 1).tap()
    page.get_by_role("button", name="Label").tap()
    page.get_by_role("option", name="longlong").tap()
    says(page, 1, "long" * 40)
    assert list(stored(server).values()) == [["long" * 40]] * 2

    def fits():
        parts = "html, #top, #bar, .page, .heading, #grid, #large, dialog, dialog .body"
        wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.id || e.tagName)"
        assert page.locator(parts).evaluate_all(wide) == []
        assert page.evaluate("innerWidth") == 390

    expect(page.get_by_role("button", name="Sort again")).to_be_visible()
    fits()
    tile(page, 1).tap()
    looked_at(page, "#large")
    fits()
    page.go_back()
    expect(page.locator("#large")).to_be_hidden()
    for place, content in (
        ("longlong", ".tile"),
        ("Occasions", ".card"),
        ("Teach", "#teach .stage[aria-busy=false]"),
        ("Discover", ".welcome"),
    ):
        page.get_by_role("button", name="Menu").tap()
        page.get_by_role("navigation").get_by_role("link", name=place).tap()
        expect(page.locator(content).last).to_be_visible()
        fits()
    for key in "whxe?":
        press(page, key)
        expect(page.get_by_role("dialog")).to_be_visible()
        fits()
        click(page, "Close")

    # A million photos are taller than a browser lets an element be.
    page.route("**/api/list?*", lambda route: route.fulfill(json={"ids": list(range(1, 10**6))}))
    page.evaluate("location.hash = 'view=all'")
    expect(page.locator("#summary")).to_contain_text("999,999 photos")
    press(page, "End")
    expect(tile(page, 999_998)).to_be_in_viewport(ratio=0.9)
    assert page.locator(".tile").count() < 40
