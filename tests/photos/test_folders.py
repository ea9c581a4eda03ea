"""Archives as they are: bins, snapshots, links, and photos that are in two places."""

import os
import shutil
from pathlib import Path

import pytest

import eventrec
from eventrec.photos.find import LeftOut, find_photos, find_sidecars
from eventrec.photos.labelled import read_set
from helpers import clouds


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def photo(name, seed):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    clouds(seed).save(name)


def found(*places, left_out=None):
    return [path.as_posix() for path in find_photos(places, left_out or LeftOut())]


def labels(data, left_out=None):
    return {e.path.as_posix(): e.label for e in read_set(Path(data), left_out or LeftOut()).train}


@pytest.mark.parametrize(
    ("folder", "marks"),
    [
        *((name, []) for name in ("#snapshot", "#recycle", "@Recycle", "@Recently-Snapshot")),
        *((name, []) for name in ("~snapshot", ".zfs", "$RECYCLE.BIN", ".Trash-1000", "@eaDir")),
        *((name, []) for name in ("My.photoslibrary", "iPhoto Library", "A.aplibrary")),
        *((name, []) for name in ("Cat Previews.lrdata", "My.cocatalog", ".stversions")),
        ("anything", ["CACHEDIR.TAG"]),
        ("thumbs", [".immich"]),
        ("storage", ["serial", "cache/x", "sidecar/x"]),
        ("CaptureOne", ["Settings153/x.cos"]),
        ("Trash", ["../Shoot.cosessiondb"]),
    ],
)
def test_foreign_folders_are_passed_over_unless_named(folder, marks):
    inner = f"nas/{folder}/1/a.jpg"
    touch("nas/album/a.jpg", inner, inner + ".xmp", *(f"nas/{folder}/{mark}" for mark in marks))
    assert found("nas", left_out=(left_out := LeftOut())) == ["nas/album/a.jpg"]
    assert f"1 folder of bins, snapshots or other programs ({folder})" in left_out.summary()
    assert not list(find_sidecars("nas", LeftOut()))
    assert labels("nas") == {"nas/album/a.jpg": "album"}
    assert found(f"nas/{folder}") == found(f"nas/{folder}/1") == [inner]
    assert sorted(found("nas", f"nas/{folder}")) == sorted(["nas/album/a.jpg", inner])


def test_peoples_own_folders_are_read():
    names = ("Previews", "trash pickup day", "Trash", "Recycled", "snapshots", "cache", "thumbs")
    names += ("library", "CaptureOne", "#wedding", "@home", "Photo library")
    touch(*(f"p/{name}/a.jpg" for name in names))
    assert len(found("p")) == len(names)


def test_an_empty_bin_is_no_class_and_a_link_is_no_way_into_one():
    touch("set/a/1.jpg", "set/#snapshot/1/2.jpg")
    for name in ("@Recycle", "b"):
        Path("set", name).mkdir()
    Path("set/old").symlink_to("#snapshot/1")
    assert read_set(Path("set"), LeftOut()).empty == ["b"]
    assert found("set") == ["set/a/1.jpg"]


def test_files_that_an_earlier_scan_added_from_a_bin_stay(model_file):
    photo("nas/album/a.jpg", 1)
    photo("nas/@Recycle/b.jpg", 2)
    assert eventrec.scan(["nas", "nas/@Recycle"], eventrec.load(model_file)).found == 2
    again = eventrec.scan("nas", eventrec.load(model_file))
    assert (again.found, again.missing) == (1, 0)


@pytest.mark.parametrize("link", ["a/see-also", "z/see-also", "alias", "zz"])
@pytest.mark.parametrize("target", ["set/m", "set/m/day"])
@pytest.mark.parametrize("class_is_link", [False, True])
def test_a_real_folder_wins_over_a_link(link, target, class_is_link):
    touch("set/a/1.jpg", "set/m/day/2.jpg", "set/z/3.jpg")
    if class_is_link:
        Path("set/m").symlink_to(Path("set/m").rename("elsewhere").absolute())
    Path("set", link).symlink_to(Path(target).absolute())
    assert labels("set") == {"set/a/1.jpg": "a", "set/m/day/2.jpg": "m", "set/z/3.jpg": "z"}


def test_a_real_folder_wins_across_arguments():
    touch("a/1.jpg", "b/day/2.jpg")
    Path("a/link").symlink_to("../b/day")
    Path("alias").symlink_to("b/day")
    assert found("alias", "a", "b", "a", "b/day") == ["a/1.jpg", "b/day/2.jpg"]
    assert found("a") == ["a/1.jpg", "a/link/2.jpg"]
    assert found("alias") == ["alias/2.jpg"]


def test_a_link_to_a_hidden_folder_is_followed():
    touch("p/.store/1.jpg")
    Path("p/a").symlink_to(".store")
    assert found("p") == ["p/a/1.jpg"]


def test_links_that_lead_nowhere_are_skipped_and_named(monkeypatch):
    touch("set/a/1.jpg", "private/b/2.jpg")
    targets = {"gone": "nowhere", "a/gone.jpg": "nowhere", "loop": "loop", "b": "../private/b"}
    for name, target in targets.items():
        Path("set", name).symlink_to(target)
    stat = os.stat

    def refusing(path, **options):  # root may read anything
        if options.get("follow_symlinks", True) and os.fspath(path).endswith("set/b"):
            raise PermissionError(13, "Permission denied")
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", refusing)
    for places in (["set"], list(Path("set").iterdir())):
        assert found(*places, left_out=(left_out := LeftOut())) == ["set/a/1.jpg"]
        assert set(left_out.skipped) == {Path("set", name) for name in targets}
    assert labels("set") == {"set/a/1.jpg": "a"}


def test_sidecars_are_found_in_any_case():
    touch("p/a.jpg", "p/a.jpg.xmp", "p/q/B.XMP", "p/._a.xmp", "c.xmp", "d.jpg")
    sidecars = find_sidecars(["p", "c.xmp", "d.jpg"], left_out := LeftOut())
    assert [path.as_posix() for path in sidecars] == ["p/a.jpg.xmp", "p/q/B.XMP", "c.xmp"]
    assert not left_out.summary()


@pytest.mark.parametrize("data", ["set", "labels.csv"])
def test_a_photo_with_two_labels_is_named_and_left_out(data, caplog):
    for seed, name in enumerate(["a/1", "a/2", "b/3"]):
        photo(f"set/{name}.jpg", seed)
    shutil.copy("set/a/2.jpg", "set/a/again.jpg")
    whole = Path("set/a/1.jpg").read_bytes()
    Path("set/b/copy.jpg").write_bytes(whole[:2] + b"\xff\xfe\0\6note" + whole[2:])
    rows = (f"{path},{path.parent.name}\n" for path in sorted(Path("set").rglob("*.jpg")))
    Path("labels.csv").write_text("".join(rows))
    kept = labels(data, left_out := LeftOut())
    assert kept == {"set/a/2.jpg": "a", "set/a/again.jpg": "a", "set/b/3.jpg": "b"}
    assert f"{Path('set/a/1.jpg')} (a), {Path('set/b/copy.jpg')} (b)" in caplog.text
    assert left_out.summary() == "2 files of photos with two labels"


def test_the_names_of_one_file_are_not_duplicates():
    photo("p/b.jpg", 1)
    os.link("p/b.jpg", "p/c.jpg")
    Path("p/a.jpg").symlink_to("b.jpg")
    assert eventrec.duplicates("p") == []
    shutil.copy("p/b.jpg", "p/d.jpg")
    assert eventrec.duplicates("p") == [[Path("p/b.jpg"), Path("p/d.jpg")]]
