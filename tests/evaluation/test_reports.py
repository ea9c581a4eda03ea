"""The report and the gallery, in headless Chromium."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import eventrec
from helpers import AWKWARD, dng, painted

QUIET = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def show(browser):
    """Open a file. The page must raise no error, and ask for nothing but files."""
    faults, page = [], browser.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or faults.append(r.url))
    yield lambda path: page.goto(Path(path).absolute().as_uri()) and page
    page.context.close()
    assert not faults


def pictures_load(page):
    code = "all => Promise.all(all.map(i => (i.loading = 'eager', i.decode()))).then(a => a.length)"
    return page.locator("img").evaluate_all(code)


def saved_csv(page):
    with page.expect_download() as download:
        page.get_by_text("Save CSV").click()
    download.value.save_as(path := Path("downloads/labels.csv"))
    return list(csv.DictReader(path.open(encoding="utf-8-sig", newline="")))


def test_the_report_agrees_with_the_metrics_and_stands_alone(cli, data, show):
    for split in ("train", "val"):
        (data / split / "parade").rename(data / split / "<img src=x> & 婚礼")
    (data / "val/wedding/00.jpg").rename(data / "val/concert/moved.jpg")
    (data / "val/concert/<b>.jpg").write_text("broken")
    cli("run", data, "--backbone", "toy", "--out", "o")
    shutil.rmtree(data)
    metrics, page = json.loads(Path("o/metrics.json").read_text()), show("o/report.html")
    assert page.locator(".figures b").first.inner_text() == f"{100 * metrics['map']:.1f}"
    ranked = sorted(metrics["per_class"], key=lambda name: -metrics["per_class"][name])
    assert page.locator(".bars .cut").all_inner_texts() == ranked
    areas = page.locator("polyline").evaluate_all(
        "all => all.map(c => [...c.points].reduce((sum, p, n, ps) =>"
        " sum + (n ? (p.x - ps[n - 1].x) * (100 - p.y) : 0), 0) / 1e4)"
    )
    assert areas == pytest.approx([metrics["per_class"][name] for name in ranked], abs=0.005)
    assert "concert\twedding" in page.locator(".pairs").inner_text()
    assert "<b>.jpg" in page.locator("article").inner_text()
    assert pictures_load(page) > 20


def test_evaluate_and_compare_write_one_too(cli, example, model_file, show):
    cli("evaluate", example, "--model", model_file)
    assert pictures_load(show(next(Path("runs").glob("*/report.html"))))
    cli("compare", example, "--backbone", "toy", "--backbone", "toy-scene", "--out", "o")
    assert show("o/report.html").locator("table").first.locator("tr").count() == 3


def test_predict_correct_save_and_train(cli, example, model_file, show):
    cli("predict", "--report", example / "val", "--model", model_file, "--no-reject")
    page = show("report.html")
    scores = [int(text[:-1]) for text in page.locator("small:not(.cut)").all_inner_texts()]
    assert scores == sorted(scores) and pictures_load(page) == 30
    cards = page.locator("figure")
    fixed, renamed = (cards.nth(n).get_attribute("title") for n in (0, 1))
    cards.nth(0).locator("select").select_option("")
    page.once("dialog", lambda dialog: dialog.accept("carnival"))
    cards.nth(1).locator("select").select_option(label="New event…")
    page.reload()
    expect(page.get_by_role("status")).to_have_text("2 of 30 checked")
    rows = saved_csv(page)
    checked = {row["path"]: row["label"] for row in rows if row["checked"] == "yes"}
    assert len(rows) == 30 and checked == {fixed: "Non-Class", renamed: "carnival"}
    model = eventrec.fit("downloads/labels.csv", eventrec.make_recipe(backbone="toy"))
    assert "carnival" in model.classes and model.background == "Non-Class"
    page.get_by_label("Save only those").check()
    assert len(saved_csv(page)) == 2


def test_text_stays_text_from_the_gallery_to_a_model(cli, show):
    shades = ("red", "lime", "blue", "yellow", "cyan", "magenta", "black")
    for label, shade in zip(AWKWARD, shades, strict=True):
        painted(f"p/{label.replace('/', '')}#?%.png", shade)
    painted(os.fsdecode(b"p/caf\xe9\n.png"))
    Path("names.txt").write_text("".join(map("{}: {}\n".format, AWKWARD, shades)))
    flags = ("--backbone", "toy-colours", "--labels-file", "names.txt", "--no-reject")
    table = cli("predict", "p", *flags, "--report", "g.html").out
    assert all(label in table for label in AWKWARD)
    page = show("g.html")
    assert page.locator("nav .cut").all_inner_texts() == ["All events", *AWKWARD]
    page.get_by_text("Confirm this page").click()
    assert "'=1+1" in [row["label"] for row in saved_csv(page)]
    model = eventrec.fit("downloads/labels.csv", eventrec.make_recipe(backbone="toy"))
    assert model.classes == sorted(AWKWARD) and len(model.fingerprints) == 7


def test_a_large_gallery_shows_a_page_at_a_time(cli, colours, show, monkeypatch):
    monkeypatch.setattr("eventrec.evaluation.report.gallery.INLINE", 5)
    for number in range(130):
        painted(f"p/{number} #ü.{'tif' if number % 9 == 0 else 'png'}", (250 - number // 4, 0, 0))
    dng("p/raw.dng", Image.new("RGB", (400, 300), "red"))
    cli("predict", "p", *colours, "--report", "my gallery.html")
    page = show("my gallery.html")
    for count in (60, 60, 11):
        assert pictures_load(page) == count
        page.get_by_text("Confirm this page").click()
    expect(page.get_by_role("status")).to_have_text("131 of 131 checked")
    page.get_by_placeholder("Filter by path").fill("RAW")
    assert pictures_load(page) == 1
