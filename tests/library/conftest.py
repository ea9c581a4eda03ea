import csv
import io

import pytest


@pytest.fixture
def tag(cli, colours):
    return lambda *flags, photos="p", **how: cli("tag", photos, *colours, *flags, **how)


@pytest.fixture
def scan(cli):
    return lambda *places, **how: cli("scan", *places, "--backbone", "toy-colours", **how).err


@pytest.fixture
def say(cli):
    """Import these rows."""

    def call(*rows, file="labels.csv", heading="path,label", **how):
        with open(file, "w", encoding="utf-8") as opened:
            opened.write("\n".join([heading, *rows]) + "\n")
        return cli("labels", "import", file, **how).err

    return call


@pytest.fixture
def answers(cli):
    """The exported answers: for each file's name, its labels and what it is not."""

    def call(*flags):
        found = {}
        for row in csv.DictReader(io.StringIO(cli("labels", "export", *flags).out)):
            said = [row["label"], row["not"] and f"not {row['not']}"]
            found.setdefault(row["path"].rpartition("/")[2], []).extend(filter(None, said))
        return {name: " ".join(said) for name, said in found.items()}

    return call
