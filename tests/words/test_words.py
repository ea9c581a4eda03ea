"""Folder names as text, and lists of names as people save them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrec import EventrecError
from eventrec.words.lists import builtin, described
from eventrec.words.names import Names, as_words

WANTED = {"wedding": ["a bride, a groom"], "f\u00eate": [], "10:30 mass": ["in a church"]}


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["0--Parade", "Ice_Skating", "IceHockey"], ["parade", "ice skating", "ice hockey"]),
        (["01 Wedding", "2024-06-01_Picnic", "Non-Class"], ["wedding", "picnic", "non-class"]),
        (["4_de_Julio", "Holi", "_", "017"], ["4 de julio", "holi", "_", "017"]),
        (["1 Wedding", "2 Gala", "3_Picnic"], ["wedding", "gala", "picnic"]),
        (["7. Wedding", "12. Gala"], ["wedding", "gala"]),
        (["100 metres", "400 metres"], ["100 metres", "400 metres"]),
        (["100_metres", "110-metre hurdles"], ["100 metres", "110-metre hurdles"]),
        (["4 de Julio"], ["4 de julio"]),
        (["1.5 km run", "5-a-side"], ["1.5 km run", "5-a-side"]),
        (["050 metres", "100 metres", "200 Gala"], ["050 metres", "100 metres", "gala"]),
    ],
)
def test_folder_names_become_words(names, words):
    assert as_words(names) == words


def test_a_comma_inside_a_number_does_not_end_a_name():
    assert list(described("10,000 metres, 1,500m,2019,2020,c1,100 metres")) == [
        *("10,000 metres", "1,500m", "2019", "2020", "c1", "100 metres")
    ]


def test_a_description_finds_its_folder_however_that_is_spelt():
    names = Names({"ice skating": ["on a rink"], "gala": []}).among(["3--Ice_Skating", "4--Holi"])
    assert names.described == {"3--Ice_Skating": ["on a rink"], "gala": []}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "wedding: a bride, a groom\nf\u00eate\n10:30 mass: in a church"),
        (
            "a.txt",
            "\ufeff# Ours\r\n- wedding:  a bride, a groom\r\n\r\nfe\u0302te:\r\n"
            "10:30 mass\tin a church\r\nWedding\r\n",
        ),
        (
            "a.csv",
            'Label,Description\nwedding,"a bride, a groom"\nf\u00eate,\n10:30 mass,in a church',
        ),
        (
            "a.csv",
            "sep=;\nOur events;;\n\nid;Description;Event name\n1;a bride, a groom;wedding\n"
            "2;;f\u00eate\n3;in a church;10:30 mass\n",
        ),
        ("a.CSV", "wedding;a bride, a groom\n;\nf\u00eate;\n10:30 mass; in a church\n"),
        (
            "a.csv",
            '```csv\n  # Ours\n# ,label,text\n1,wedding,"a bride, a groom"\n#\n2,f\u00eate\n'
            "3,10:30 mass,in a church\n```\n",
        ),
        ("a.tsv", "wedding\ta bride, a groom\nf\u00eate\n10:30 mass\tin a church\n"),
    ],
)
def test_a_file_of_names(name, text):
    Path(name).write_text(text, "utf-8", newline="")
    assert described(Path(name)) == WANTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "0 names"),
        ("label\tnotes\ngala\tchecked", "head it"),
        ("wedding, parade, gala\nfair, concert\n", "its own line"),
    ],
)
def test_an_unclear_file_is_refused(text, message):
    Path("a.txt").write_text(text)
    with pytest.raises(EventrecError, match=message):
        described(Path("a.txt"))


@given(st.text('ab:;,"\t\r\n #-\x00\u00e9', max_size=30), st.sampled_from(["txt", "csv", "tsv"]))
def test_any_file_gives_names_or_a_message(tmp_path_factory, text, suffix):
    (path := tmp_path_factory.getbasetemp() / f"names.{suffix}").write_text(text, "utf-8")
    try:
        assert all(name and name == name.strip() for name in described(path))
    except EventrecError as error:
        assert str(path) in str(error)


def test_the_vocabulary_has_the_challenges_events(shared):
    theirs = (shared / "chalearn/classes.txt").read_text("utf-8").split()
    ours = {name.replace(" ", "_") for name in builtin("festivals")}
    assert set(theirs) - ours == {"Non-Class"}
