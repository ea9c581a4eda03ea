"""Label files that eventrec wrote, or that went through a spreadsheet."""

import csv
import io
import zipfile
from pathlib import Path

import pytest

from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import label_rows
from helpers import paint, painted


@pytest.fixture
def photos():
    """Each is named after its colour."""
    for colour in ("red", "lime", "blue"):
        paint("set", colour, 5)
    return {path: path.stem[:-1] for path in Path("set").resolve().iterdir()}


def answers(cli):
    rows = csv.DictReader(io.StringIO(cli("labels", "export").out))
    return {Path(row["path"]): row["label"] for row in rows}


@pytest.mark.parametrize("output", ["e.csv", "out/e.csv", "link/e.csv"])
def test_predictions_are_a_label_file_from_any_folder(cli, colours, photos, output, monkeypatch):
    Path("real").mkdir(), Path("link").symlink_to("real")
    cli("predict", "set", *colours, "--output", output)
    file = Path(output).absolute()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    cli("run", file, "--backbone", "toy-colours", "--out", "run", "--strict")
    cli("evaluate", file, "--model", "run", "--strict")
    cli("labels", "import", file, "--strict")
    assert answers(cli) == photos


def test_corrected_predictions_overrule_the_model(cli, colours):
    painted("p/a.png", "red")
    cli("predict", "p", *colours, "--output", "out/e.csv")
    file = Path("out/e.csv")
    file.write_text(file.read_text("utf-8").replace("a.png,red", "a.png,blue"), "utf-8")
    cli("tag", "p", *colours, "--corrections", file)
    assert list(answers(cli).values()) == ["blue"]


def test_predictions_redirected_into_another_folder(cli, colours, photos):
    Path("out").mkdir()
    Path("out/e.csv").write_text(cli("predict", "set", *colours, "--format", "csv").out)
    cli("labels", "import", "out/e.csv", "--strict")
    assert answers(cli) == photos
    painted("out/set/blue0.png", "white")
    assert "fit both" in cli("labels", "import", "out/e.csv", code=1).err


def test_another_label_file_never_takes_photos_from_the_current_folder(cli, photos):
    Path("out").mkdir()
    Path("out/e.csv").write_text("path,label\nset/red0.png,gala\n")
    assert "None of the photos" in cli("labels", "import", "out/e.csv", code=1).err


def workbook(name, part):
    if part is None:
        Path(name).write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504))
    elif name.endswith("/"):
        painted(f"{name}/{part}")
    else:
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr(part, "")
    return name


@pytest.mark.parametrize(
    ("name", "part"),
    [
        *(("a.xlsx", "xl/workbook.xml"), ("a.csv", "xl/workbook.xml")),
        *(("a.XLS", None), ("a.csv", None)),
        *(("a.ods", "content.xml"), ("a.txt", "content.xml")),
        *(("a.numbers/", "preview.jpg"), ("a.csv", "Index/Document.iwa")),
    ],
)
def test_a_workbook_is_named_as_one(cli, colours, name, part):
    file, photo = workbook(name, part), painted("p/a.png")
    for command in (
        ("run", file, "--backbone", "toy-colours"),
        ("labels", "import", file),
        ("tag", photo, *colours, "--corrections", file),
        ("predict", photo, "--labels-file", file),
    ):
        message = cli(*command, code=1).err
        assert "workbook" in message
        assert "CSV UTF-8" in message


def rows_of(text, left_out=None):
    Path("a.csv").write_text(text, "utf-8")
    return list(label_rows(Path("a.csv"), left_out or LeftOut()))


def test_headings_written_as_words():
    (row,) = rows_of("Path,Label:,Event Descriptions,Checked?\na.jpg,gala,gowns,no\n")
    assert (row.label, row.others["event_descriptions"], row.checked) == ("gala", "gowns", False)


def test_a_label_typed_in_two_programs_is_one_class():
    rows = rows_of("a.jpg,Mother's Day\nb.jpg,Mother\u2019s Day\nc.jpg,Mother's Day\u200b\0\n")
    assert {row.label for row in rows} == {"Mother's Day"}


def test_a_formulas_error_is_not_a_class():
    left_out = LeftOut()
    rows = rows_of("a.jpg,#N/A\nb.jpg,#REF!\nc.jpg,#MeToo\n", left_out)
    assert ([row.label for row in rows], len(left_out.skipped)) == (["#MeToo"], 2)
