"""Lists of names as people type and paste them, and numbers in names."""

from pathlib import Path

import pytest

from eventrec import EventrecError
from eventrec.cli.options import parse_labels
from eventrec.terminal import log
from eventrec.words.lists import VOCABULARIES, builtin, described
from eventrec.words.names import Names, as_words

THREE = ["wedding", "New Year's Eve", "concert"]


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(log, "warning", lambda words, *values: said.append(words % values))
    return said


def from_file(text, name="names.txt"):
    Path(name).write_text(text, "utf-8")
    return described(Path(name))


@pytest.mark.parametrize(
    "form",
    [
        *("{};{};{}\n", "{}, {},\n{}\n", "{};\n{};\n{}", "{}\t{}\t{}", "{}; {}, {}"),
        *("{}\uff0c{}\uff0c{}", "{}\uff1b{}\u3001{}", "{} \u2022 {} \u2022 {}"),
        *("- {}\n- {}\n- {}", "\u2022\t{}\n\u2022\t{}\n\u2022\t{}", "* **{}**\n* **{}**\n* {}"),
        *("1. {}\n2. {}\n4. {}", "1) {}, 2) {}, 3) {}", "1.\t{}\n2.\t{}\n3.\t{}"),
        *('"{}", "{}", "{}"', "'{}'\n'{}'\n'{}'", "\u201c{}\u201d, \u2018{}\u2019, \u00ab{}\u00bb"),
        *("['{}', \"{}\", '{}']", '[\n  "{}",\n  "{}",\n  "{}"\n]\n', "{}\u200b\n\ufeff{}\n{}"),
    ],
)
def test_a_list_is_the_same_in_the_option_and_in_a_file(form, warnings):
    text = form.format(*THREE)
    assert parse_labels([text], None) == from_file(text) == {name: [] for name in THREE}
    assert not warnings


@pytest.mark.parametrize("name", ["names.txt", "names.csv"])
@pytest.mark.parametrize("text", ["{},{},{}\n", "{};{};{}\n", "{}\uff0c{}\uff0c{}\n"])
def test_a_single_row_is_a_list_of_names(text, name):
    assert list(from_file(text.format(*THREE), name)) == THREE


@pytest.mark.parametrize(
    "names",
    [
        ["1. Mai", "3. Oktober"],
        ["1. Advent", "2. Advent"],
        ["1.5 km run", "2.5 km walk", "-10 swim"],
        ["10,000 metres", "Women's 1,500m"],
        ["'80s night", "rock 'n' roll", '"Hamlet" on stage', "[old] fair"],
    ],
)
def test_what_only_looks_like_a_list_stays(names, warnings):
    assert list(described(",".join(names))) == list(from_file("\n".join(names))) == names
    assert not warnings


def test_quotation_marks_keep_a_name_whole(warnings):
    assert list(described('"Rock, live", gala')) == ["Rock, live", "gala"]
    assert from_file('"Rock, live"\n"Act: one": a stage') == {
        "Rock, live": [],
        "Act: one": ["a stage"],
    }
    assert not warnings


@pytest.mark.parametrize(
    "text",
    [
        "Our list:\n1. gala: gowns, suits\n2. fair",
        "## Ours\n- **gala**: gowns, suits\n- fair",
        'label,description\ngala,"gowns, suits"\nfair,',
    ],
)
def test_descriptions_in_a_pasted_list(text):
    assert from_file(text) == {"gala": ["gowns, suits"], "fair": []}


def test_lines_that_could_be_lists_or_names_are_refused():
    with pytest.raises(EventrecError, match="'Carnival, Rio' could be one name or several"):
        from_file("Carnival, Rio\nCarnival, Venice\n")


@pytest.mark.parametrize(
    ("name", "text", "first", "warning"),
    [
        ("a.txt", "Rock, live\ngala\nfair", "Rock, live", "one name"),
        ("a.txt", "gala|fair|parade", "gala|fair|parade", "one name"),
        ("a.txt", "gala\tfair\nparade\tconcert", "gala", "description of"),
        ("a.csv", "gala, fair,\nparade, concert", "gala", "description of"),
    ],
)
def test_a_doubtful_reading_is_named(name, text, first, warning, warnings):
    assert next(iter(from_file(text, name))) == first
    assert [warning in words for words in warnings] == [True]


def test_the_built_in_lists_are_clear(warnings):
    assert all(map(builtin, (*VOCABULARIES, "objects", "scenes")))
    assert not warnings


def test_a_curly_apostrophe_finds_its_folder():
    names = Names({"New Year\u2019s Eve": ["fireworks"]}).among(["New Year's Eve"])
    assert names.described == {"New Year's Eve": ["fireworks"]}


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["01_wedding", "10_gala", "picnic"], ["wedding", "gala", "picnic"]),
        (["01_wedding", "100 metres", "4_de_Julio"], ["wedding", "100 metres", "4 de julio"]),
        (["01_100_metres", "02 400 metres"], ["100 metres", "400 metres"]),
        (["0--100_metres", "1--4th_of_July", "Gala"], ["100 metres", "4th of july", "gala"]),
        (["1 mile", "2 km walk", "3 hours of Spa"], ["1 mile", "2 km walk", "3 hours of spa"]),
        (["2024-06-01 100 metres", "Gala"], ["100 metres", "gala"]),
        (["01_mile_run", "02_day_trip"], ["mile run", "day trip"]),
        (["007 party", "1. Mai", "Gala"], ["007 party", "1. mai", "gala"]),
    ],
)
def test_only_numbers_that_order_folders_are_dropped(names, words):
    assert as_words(names) == words


def test_distances_stay_in_the_prompts():
    named = from_file("100 metres\n400 metres\n")
    texts = Names(named).texts(list(named), ["a photo of {}."])
    assert texts == [["a photo of 100 metres."], ["a photo of 400 metres."]]
