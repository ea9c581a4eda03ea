"""Labelled sets, label files and splits. Photos are only named here, never decoded."""

import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrec import EventrecError
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.labelled import read_set
from eventrec.photos.split import few_shots, split


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def read(data=".", left_out=None):
    found = vars(read_set(Path(data), left_out or LeftOut()))
    return {
        name: {e.path.as_posix(): e.label for e in part} for name, part in found.items() if part
    }


def test_class_folders_with_albums_and_clutter():
    touch("gala/2019/day 1/a.JPG", "gala/b.heic", "fe\u0302te/c.png", "loose.jpg", "gala/d.MOV")
    touch(
        "gala/._b.heic",
        ".trash/e.jpg",
        "gala/@eaDir/f.jpg",
        "__MACOSX/gala/g.jpg",
        "gala/Thumbs.db",
    )
    left_out = LeftOut()
    assert read(left_out=left_out)["train"] == {
        "fe\u0302te/c.png": "f\u00eate",
        "gala/2019/day 1/a.JPG": "gala",
        "gala/b.heic": "gala",
    }
    assert left_out.summary() == (
        "1 file of unsupported kinds (1 .mov), 1 photo with no label, "
        "2 folders of bins, snapshots or other programs (.trash, @eaDir)"
    )


def test_split_folders_in_any_case_with_an_unlabelled_test():
    touch("Train/a/1.jpg", "Train/b/2.jpg", "validation/b/3.jpg", "TEST/4.jpg", "extras/c/5.jpg")
    assert read() == {
        "train": {"Train/a/1.jpg": "a", "Train/b/2.jpg": "b"},
        "val": {"validation/b/3.jpg": "b"},
        "test": {"TEST/4.jpg": None},
    }


def test_train_and_test_can_be_classes():
    touch("train/1.jpg", "test/2.jpg", "parade/3.jpg")
    assert set(read()["train"].values()) == {"train", "test", "parade"}


def test_train_with_albums_beside_classes_is_ambiguous():
    touch("train/a/1.jpg", "parade/3.jpg")
    with pytest.raises(EventrecError, match="a class or the training split"):
        read()


def test_links_are_followed_but_never_in_a_loop():
    touch("set/a/1.jpg", "elsewhere/2.jpg")
    Path("set/b").symlink_to(Path("elsewhere").absolute())
    Path("set/a/up").symlink_to("..")
    Path("set/a/out").symlink_to("../..")
    Path("set/a/self").symlink_to("self")
    assert read("set")["train"] == {"set/a/1.jpg": "a", "set/b/2.jpg": "b"}


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", "path,label\np/a 1.jpg,New Year\np/b.JPG,F\u00eate\n"),
        ("csv", "p/a 1.jpg,New Year\np/b.JPG,Fe\u0302te"),
        ("csv", "\ufeffPath;Label\r\np\\a 1.jpg;New Year\r\n;\r\n\r\np\\b.JPG;F\u00eate\r\n;\r\n"),
        ("csv", "sep=;\nMy photos, 2024;\n\nfile;event\np/a 1.jpg;New Year\np/b.JPG;F\u00eate\n"),
        ("csv", 'id,Class,notes,image\n1,"New Year","a, b\nc","p/a 1.jpg"\n2,F\u00eate,,p/b.JPG\n'),
        (
            "csv",
            "Bild, Anlass,\n p/a 1.jpg , New\u00a0Year ,\np/b.JPG, F\u00eate,\np/b.JPG,F\u00eate\n",
        ),
        ("csv", "New Year,p/a 1.jpg\rF\u00eate,p/b.JPG\r"),
        ("csv", '"path","label"\n"p/a 1.jpg","New Year"\n"path","label"\n"p/b.JPG","F\u00eate"\n'),
        (
            "csv",
            "```csv\n  # Ours\n# ,path,label\n1,p/a 1.jpg,New Year\n#\n2,p/b.JPG,F\u00eate\n```\n",
        ),
        ("tsv", "path\tlabel\tscore\np/a 1.jpg\tNew Year\t0.5\np/b.JPG\tF\u00eate\t0,5\n"),
        ("txt", "# my list\np/a 1.jpg New Year\n\n./p/b.JPG \t F\u00eate  \n"),
        ("txt", "path label\np/a 1.jpg\tNew Year\np/b.JPG F\u00eate\n"),
        ("lst", '"p\\a 1.jpg" "New Year"\r\np\\b.JPG F\u00eate\r\n'),
    ],
)
def test_label_files_as_people_save_them(suffix, text):
    touch("set/p/a 1.jpg", "set/p/b.JPG")
    (file := Path(f"set/labels.{suffix}")).write_bytes(text.encode())
    left_out = LeftOut()
    assert read(file, left_out) == {
        "train": {"set/p/a 1.jpg": "New Year", "set/p/b.JPG": "F\u00eate"}
    }
    assert not left_out.summary()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.jpg,x\nb.jpg,y\na.jpg,y\n", "lines 1 and 3"),
        (b"a.jpg,x,1\nb.jpg,y,2\n", "column 2, 3"),
        (b"path,label,label\na.jpg,x,y\n", "two columns"),
        (b'a.jpg,"x\nb.jpg,y\n', "quotation mark"),
        (b"path,label\na.jpg,Rock, live\n", "line 2"),
        (b"path,label,split\na.jpg,x,dev\n", "'dev'"),
        ("a.jpg,f\u00eate\n".encode("cp1252"), "CSV UTF-8"),
        (b"gone.jpg,x\n", "None of the photos"),
        (b"a.jpg\nb.jpg\n", "has a label"),
        (b"", "no photos"),
    ],
)
def test_a_doubtful_label_file_is_refused(content, message):
    touch("a.jpg", "b.jpg")
    Path("labels.csv").write_bytes(content)
    with pytest.raises(EventrecError, match=message):
        read("labels.csv")


def test_a_list_loses_no_row_silently():
    touch("#1.jpg", "b.jpg")
    Path("a.txt").write_text("raw.MOV x\n#1.jpg x\n# c.jpg x\nb.jpg y\nwhat y\n")
    left_out = LeftOut()
    assert read("a.txt", left_out) == {"train": {"#1.jpg": "x", "b.jpg": "y"}}
    Path("nul.csv").write_text("b.jpg,y\nc\0.jpg,y\n")
    assert read("nul.csv") == {"train": {"b.jpg": "y"}}
    assert (left_out.unsupported, list(left_out.skipped)) == ({".mov": 1}, [Path("a.txt, line 5")])


def test_splits_from_a_column_or_from_list_files():
    touch("a.jpg", "b.jpg", "c.jpg")
    wanted = {"train": {"a.jpg": "0"}, "val": {"b.jpg": "1"}, "test": {"c.jpg": None}}
    Path("all.csv").write_text("path,label,split\na.jpg,0,train\nb.jpg,1,Val\nc.jpg,,test\n")
    assert read("all.csv") == wanted
    for name, text in (("train.lst", "a.jpg 0"), ("val.txt", "b.jpg 1"), ("test.lst", "c.jpg")):
        Path(name).write_text(text)
    assert read() == wanted


@given(st.lists(st.sampled_from([*',;\t"\n #\\/\0', "a.jpg", "label", "split", "x"]), max_size=16))
def test_any_label_file_gives_photos_or_a_message(pieces):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.jpg").touch()
        Path(folder, "labels.csv").write_text("".join(pieces))
        try:
            assert read(Path(folder, "labels.csv"))
        except EventrecError as error:
            assert "labels.csv" in str(error)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 25)), max_size=50), st.integers(0, 9)
)
def test_a_split_keeps_copies_together_and_every_class_in_training(files, seed):
    photos = [Entry(Path(f"{n}.{content}"), label) for n, (label, content) in enumerate(files)]
    copies = [[n for n, file in enumerate(files) if file[1] == content] for content in range(26)]
    train, val = split(photos, copies, seed)
    assert Counter(train + val) == Counter(photos)
    assert not {e.path.suffix for e in train} & {e.path.suffix for e in val}
    assert {e.label for e in train} == {e.label for e in photos}
    assert split(photos, copies, seed) == (train, val)


def test_a_split_is_stratified_and_seeded():
    photos = [
        Entry(Path(f"{c}{n}.jpg"), c)
        for c, size in zip("abcd", (50, 10, 2, 1), strict=True)
        for n in range(size)
    ]
    alone = [[n] for n in range(len(photos))]
    assert Counter(e.label for e in split(photos, alone, 0)[1]) == {"a": 10, "b": 2, "c": 1}
    assert split(photos, alone, 0) != split(photos, alone, 1)
    assert Counter(e.label for e in few_shots(photos, 3, 0)) == {"a": 3, "b": 3, "c": 2, "d": 1}
    assert set(few_shots(photos, 1, 0)) < set(few_shots(photos, 3, 0))
