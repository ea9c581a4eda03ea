"""The report and the gallery, in headless Chromium."""

import json
import os
import shutil
from collections import Counter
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

    def note(message):
        if message.type == "error" and "ERR_FILE_NOT_FOUND" not in message.text:
            faults.append(message.text)

    page.on("pageerror", faults.append)
    page.on("console", note)
    page.on("request", lambda r: r.url.startswith("file:") or faults.append(r.url))
    yield lambda path: page.goto(Path(path).absolute().as_uri()) and page
    page.context.close()
    assert not faults


def pictures_load(page):
    code = "all => Promise.all(all.map(i => (i.loading = 'eager', i.decode()))).then(a => a.length)"
    return page.locator("img").evaluate_all(code)


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    boxes = page.locator("html, main, #lists")
    return boxes.evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")


def table(page):
    """Each class's AP, precision, recall, photos and mistakes."""
    rows = [row.split("\t") for row in page.locator("#classes tbody tr").all_inner_texts()]
    return {row[0].strip(): [cell.strip() for cell in row[-5:]] for row in rows}


def figure(page, name):
    return page.locator(".figures div", has_text=name).locator("b").inner_text()


def opened(page, button):
    """The caption of each mistake that a button opens, by its path."""
    button.click()
    while (more := page.locator("dialog .more:visible")).count():
        more.first.click()
    code = "all => all.map(c => [c.querySelector('.file').title, c.innerText.split('\\n')])"
    captions = page.locator("dialog figcaption").evaluate_all(code)
    page.keyboard.press("Escape")
    assert len(captions) == len(dict(captions))
    return dict(captions)


def class_button(page, name):
    return page.locator("#classes").get_by_role("button", name=name, exact=True)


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
    assert [name for name in table(page) if name != "(none)"] == ranked
    areas = page.locator("polyline").evaluate_all(
        "all => all.map(c => [...c.points].reduce((sum, p, n, ps) =>"
        " sum + (n ? (p.x - ps[n - 1].x) * (100 - p.y) : 0), 0) / 1e4)"
    )
    assert areas == pytest.approx([metrics["per_class"][name] for name in ranked], abs=0.005)
    assert "concert → wedding" in page.locator("#pairs").inner_text()
    assert "<b>.jpg" in page.locator("article").inner_text()
    assert pictures_load(page) > 12 and fits_a_phone(page)


@pytest.mark.parametrize("unrelated", ["holiday", "Non-Class"])
def test_a_class_or_a_pair_opens_all_its_mistakes(cli, show, unrelated):
    """Photos of none are of a class that the model lacks, or of its background class."""
    shades = {"red": "red", "lime": "lime", "blue": "blue", "Non-Class": "grey"}
    for label, shade in shades.items():
        for number in range(6 if label != "Non-Class" or unrelated == label else 0):
            painted(f"train/{label}/{number}.png", shade, compress_level=number)
    filed = [("red", "red", 4), ("red", "lime", 130), ("red", "grey", 2), ("lime", "lime", 3)]
    for label, shade, count in [*filed, (unrelated, "blue", 3), (unrelated, "grey", 5)]:
        for number in range(count):
            painted(f"val/{label}/<i>{shade}{number}.png", shade)
    recipe = eventrec.make_recipe(backbone="toy-colours", settings={"min_score": 0.7})
    result = eventrec.evaluate(eventrec.fit("train", recipe), "val", out="o")
    rows = {str(row.path): row for row in result.predictions}
    truth = {path: Path(path).parent.name.replace(unrelated, "(none)") for path in rows}
    said = {path: row.label or "(none)" for path, row in rows.items()}
    wrong = {path for path in rows if truth[path] != said[path]}
    pairs = Counter((truth[path], said[path]) for path in wrong)
    assert pairs == {("red", "lime"): 130, ("(none)", "blue"): 3, ("red", "(none)"): 2}

    page = show("o/report.html")
    assert figure(page, "Labels' precision") == f"{100 * result.precision:.1f}"
    assert figure(page, "Labels' recall") == f"{100 * result.recall:.1f}"
    assert figure(page, "no label") == str(result.none)
    assert {name: cells[1:] for name, cells in table(page).items()} == {
        "red": ["100.0", "2.9", "136", "132"],
        "lime": ["2.3", "100.0", "3", "130"],
        "blue": ["0.0", "\N{EN DASH}", "0", "3"],
        "(none)": ["71.4", "62.5", "8", "5"],
    }
    for name in table(page):
        own = {path for path in wrong if name in (truth[path], said[path])}
        assert set(opened(page, class_button(page, name))) == own
    for pair, count in pairs.items():
        captions = opened(page, page.get_by_role("button", name=" → ".join(pair)))
        assert len(captions) == count
        for path, caption in captions.items():
            true_score, file_name = caption[caption.index(f"True: {pair[0]}") + 1], caption[-1]
            scores = rows[path].scores
            expected = scores.get(truth[path], 1 - sum(scores.values()))
            assert int(true_score[:-1]) == pytest.approx(100 * expected, abs=0.6)
            assert file_name == Path(path).name
    class_button(page, "red").click()
    assert fits_a_phone(page)


def test_thumbnails_are_bounded_and_stored_once(cli, data, show, monkeypatch):
    monkeypatch.setattr("eventrec.evaluation.report.scores.THUMBNAILS", 3)
    for photo in sorted((data / "val/wedding").iterdir())[:8]:
        photo.rename(data / "val/concert" / f"moved{photo.name}")
    cli("run", data, "--backbone", "toy", "--out", "o")
    page = show("o/report.html")
    assert Path("o/report.html").read_text().count("data:image/jpeg") == 3 + 12  # with the hits
    rows = map(json.loads, Path("o/predictions.jsonl").read_text().splitlines())
    wrong = {r["path"] for r in rows if (r["label"] == "concert") != ("/concert/" in r["path"])}
    assert set(opened(page, class_button(page, "concert"))) == wrong and len(wrong) > 3
    assert 0 < page.locator("dialog img").count() <= 3


def test_evaluate_and_compare_write_one_too(cli, data, model_file, show):
    (moved := data / "val/concert/moved.jpg").write_bytes(
        (data / "val/wedding/00.jpg").read_bytes()
    )
    cli("evaluate", data, "--model", model_file)
    assert pictures_load(show(next(Path("runs").glob("*/report.html"))))
    cli("compare", data, "--backbone", "toy", "--backbone", "toy-scene", "--out", "o")
    page = show("o/report.html")
    assert page.locator("table").first.locator("tr").count() == 3
    assert figure(page, "Labels' recall") == figure(page, "Accuracy")
    assert str(moved) in opened(page, class_button(page, "concert")) and fits_a_phone(page)


def test_learn_reports_on_photos_whose_files_are_gone(cli, show):
    rows = ["path,label"]
    for number in range(12):
        label = "red" if number % 2 else "blue"
        shade = (255 - number, 0, 0) if label == "red" else (0, 0, 255 - number)
        photo = painted(f"p/{number}.png", shade)
        rows.append(f"{photo},{'red' if number == 0 else label}")
    Path("answers.csv").write_text("\n".join(rows))
    cli("scan", "p", "--backbone", "toy-colours")
    cli("labels", "import", "answers.csv")
    Path("p/0.png").unlink()
    cli("learn", "--backbone", "toy-colours", "--out", "o")
    page = show("o/report.html")
    assert "0.png" in [Path(path).name for path in opened(page, class_button(page, "red"))]
    assert page.locator("dialog .bare").count() == 1 and pictures_load(page)


def gallery_scores(page):
    return page.locator("figure .line:last-of-type span:last-child").all_inner_texts()


def test_the_gallery_can_be_sent(cli, data, model_file, show, tmp_path):
    (data / "val/concert/broken.jpg").write_text("broken")
    cli("predict", "--report", data / "val", "--model", model_file, "--no-reject")
    shutil.rmtree(data)
    text, page = Path("report.html").read_text(), show("report.html")
    assert tmp_path.name not in text and "val/concert" not in text and "concert/broken.jpg" in text
    scores = [int(score.removesuffix("%")) for score in gallery_scores(page)]
    assert scores == sorted(scores) and pictures_load(page) == len(scores) == 30
    assert "eventrec review" in page.locator("main").inner_text() and fits_a_phone(page)
    page.locator("nav").get_by_text("parade").click()
    assert set(page.locator("figure .label .cut").all_inner_texts()) == {"parade"}


def test_raw_scores_are_not_percentages(cli, example, model_file, show):
    flags = ("--model", model_file, "--raw", "--no-reject", "--format", "jsonl", "--report")
    rows = map(json.loads, cli("predict", example / "val", *flags).out.splitlines())
    expected = sorted(row["scores"][row["label"]] for row in rows)
    shown = [float(score) for score in gallery_scores(show("report.html"))]
    assert shown == pytest.approx(expected, abs=1e-3)


def test_a_gallery_from_python_puts_doubtful_photos_first(show):
    given = [("a", 7.95), (None, -3), ("a", -0.5), (None, 4), ("Non-Class", 1), ("a", 2.5)]
    rows = [
        eventrec.Prediction(Path(f"{n}.jpg"), label, 9, {"a": score, "Non-Class": 9})
        for n, (label, score) in enumerate(given)
    ]
    gallery = eventrec.Gallery(["a", "Non-Class"], "Non-Class")
    gallery.save("empty.html")
    expect(show("empty.html").get_by_text("No photos here")).to_be_visible()
    assert list(gallery.watch(rows)) == rows
    gallery.save("g.html")
    page = show("g.html")
    assert gallery_scores(page) == ["-0.500", "2.500", "7.950"]
    page.locator("nav").get_by_text("(none)").click()
    assert gallery_scores(page) == ["4.000", "1.000", "-3.000"]


def test_text_stays_text_in_the_gallery(cli, show):
    shades = ("red", "lime", "blue", "yellow", "cyan", "magenta", "black")
    files = [f"{label.replace('/', '')}#?%.png" for label in AWKWARD]
    for file, shade in zip(files, shades, strict=True):
        painted(f"p/{file}", shade)
    painted(os.fsdecode(b"p/caf\xe9\n.png"))
    Path("names.txt").write_text("".join(map("{}: {}\n".format, AWKWARD, shades, strict=True)))
    flags = ("--backbone", "toy-colours", "--labels-file", "names.txt", "--no-reject")
    printed = cli("predict", "p", *flags, "--report", "g.html").out
    assert all(label in printed for label in AWKWARD)
    page = show("g.html")
    assert page.locator("nav :visible.cut").all_inner_texts() == ["All events", *AWKWARD]
    assert set(page.locator("figure .label .cut").all_inner_texts()) == set(AWKWARD)
    assert set(page.locator(".file").all_inner_texts()) > set(files) and pictures_load(page) == 8


def test_a_large_gallery_shows_a_page_at_a_time(cli, colours, show, monkeypatch, tmp_path):
    monkeypatch.setattr("eventrec.evaluation.report.gallery.INLINE", 5)
    for number in range(129):
        suffix = "tif" if number % 9 == 0 else "png"
        painted(f"p #1/{number} #ü.{suffix}", (250 - number // 4, 0, 0))
    painted(os.fsdecode(b"p #1/caf\xe9.png"))
    dng("p #1/raw.dng", Image.new("RGB", (400, 300), "red"))
    cli("predict", "p #1", *colours, "--report", "my gallery.html")
    assert tmp_path.name not in Path("my gallery.html").read_text()
    page = show("my gallery.html")
    assert pictures_load(page) == 60
    for count in (60, 11):
        page.get_by_label("Next page").click()
        assert pictures_load(page) == count
    expect(page.get_by_label("Next page")).to_be_disabled()
    page.get_by_placeholder("Filter by path").fill("RAW")
    assert pictures_load(page) == 1

    Path("sent").mkdir()
    page = show(shutil.copy("my gallery.html", "sent"))
    page.locator("img").evaluate_all("all => all.forEach(image => image.loading = 'eager')")
    expect(page.get_by_text("No picture")).to_have_count(55)
    assert pictures_load(page) == 5
