"""The command line as on Windows, which is pretended."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import eventrec
from eventrec import terminal
from eventrec.cli import windows
from helpers import EVENTREC, painted


@pytest.fixture
def on_windows(monkeypatch):
    for module in (windows, terminal):
        pretended = SimpleNamespace(platform="win32", stdout=sys.stdout)
        monkeypatch.setattr(module, "sys", pretended)


def test_wildcards_and_the_home_folder(on_windows, cli, colours, labels_of, monkeypatch):
    painted("[2019] Rome/a.jpg"), painted("[2019] Rome/b.jpg", "blue"), painted("~x.png", "lime")
    monkeypatch.setenv("HOME", str(Path("[2019] Rome").absolute()))
    assert labels_of("[2019] Rome/*.jpg", "~x.png", *colours) == ["red", "blue", "lime"]
    assert labels_of("~/b.j?g", "**/a.jpg", *colours) == ["blue", "red"]
    assert "*.gif does not exist" in cli("predict", "*.gif", *colours, code=1).err
    assert "several" in cli("run", "*", code=2).err


def test_subcommands_get_them_too(on_windows, cli, monkeypatch):
    Path("a.csv").touch(), Path("b.csv").touch()
    given = []
    monkeypatch.setattr(
        eventrec, "import_labels", lambda files, **_: given.extend(files) or sys.exit(0)
    )
    cli("labels", "import", "*.csv")
    assert given == [Path("a.csv"), Path("b.csv")]


def test_other_systems_leave_it_to_the_shell(cli, colours):
    painted("a.jpg")
    assert "does not exist" in cli("predict", "*.jpg", *colours, code=1).err


@pytest.mark.parametrize("words", ["*", "re?", "[r]ed", "~", "%HOME%", "$HOME"])
def test_names_and_sentences_stay_as_typed(words, on_windows, cli, monkeypatch):
    painted("red/a.jpg")
    asked = []
    monkeypatch.setattr(eventrec, "similar", lambda query, *_, **__: asked.append(query) or [])
    cli("similar", words, "red", "--backbone", "toy-colours")
    assert asked == [words]
    flags = ("--backbone", "toy-colours", "--format", "jsonl")
    assert f'"sea{words}s"' in cli("predict", "red", "--labels", f"sea{words}s,red", *flags).out


def test_a_suggested_command_is_quoted_for_cmd(on_windows):
    assert terminal.shell_words(r"runs\a", r"my runs\a") == r'runs\a "my runs\a"'


def test_redirected_messages_are_utf8(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = subprocess.run([*EVENTREC, "list-plugins", "婚礼"], capture_output=True)
    assert "婚礼".encode() in done.stderr
