"""Recipes, the flags that stand for them, and the registry behind their names."""

from importlib.metadata import entry_points
from pathlib import Path

import pytest

import eventrec
from eventrec import EventrecError, Recipe, UsageError, make_recipe
from eventrec.plugin.registry import Registry
from eventrec.recipes.settings import parse_setting

VGG = "vgg16-imagenet"


@pytest.mark.parametrize(
    ("flags", "streams"),
    [
        ({}, "[toy > global > none > mean]"),
        ({"encoder": "fisher"}, "[toy > local > tdd > fisher]"),
        ({"encoder": "vlad", "normalizer": "l2"}, "[toy > local > l2 > vlad]"),
        ({"encoder": "gem"}, "[toy > local > none > gem]"),
        ({"tap": "conv1"}, "[toy > conv1 > none > mean]"),
        (
            {"backbone": VGG, "encoder": "fisher", "tap": ["conv5-3", "fc7"]},
            f"[{VGG} > conv5_3 > tdd > fisher] + [{VGG} > fc7 > none > mean]",
        ),
        (
            {"backbone": ["toy", VGG], "settings": {"streams.1.weight": "0.5"}},
            f"[toy > global > none > mean] + [{VGG} > global > none > mean x 0.5]",
        ),
    ],
)
def test_flags_are_shorthand_for_a_recipe(flags, streams):
    recipe = make_recipe(**{"backbone": "toy"} | flags)
    assert str(recipe) == f"{streams} > svm"
    assert make_recipe(Recipe.from_dict(recipe.to_dict())) == recipe


def test_a_file_with_options_and_flags_over_it():
    Path("r.toml").write_text(
        '\ufeffviews = "dense"\r\nclassifier = { name = "svm", C = 3 }\r\n'
        '[[streams]]\r\nbackbone = "toy"\r\nencoder = { name = "fisher", gaussians = 8 }\r\n'
        '[[streams]]\r\nbackbone = "toy"\r\ntap = "hypercolumn"\r\nweight = 2\r\n',
        encoding="utf-8",
    )
    settings = dict(map(parse_setting, ["encoder.steps=5", 'hypercolumn.layers=["conv2"]']))
    recipe = make_recipe("r.toml", classifier="svm", settings=settings)
    first, second = recipe.streams
    assert (recipe.views, recipe.classifier.options) == ("dense", {"C": 3.0})
    assert first.encoder.options == {
        "dimensions": 64,
        "gaussians": 8,
        "sample_size": 128_000,
        "steps": 5,
    }
    assert (second.tap.options["layers"], second.weight) == (("conv2",), 2)
    assert make_recipe("r.toml", classifier="knn").classifier.options["k"] == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('clasifier = "svm"\n[[streams]]\nbackbone = "toy"', "did you mean 'classifier'"),
        ('[[streams]]\nbackbone = "toy"\nnormaliser = "l2"', "did you mean 'normalizer'"),
        ('[[streams]]\nbackbone = "toy"\nweight = -1', "weight"),
        ('[[streams]]\nbackbone = "toy"\nweight = nan', "weight"),
        ("[[streams]]\nbackbone = { seed = 1 }", "backbone must be"),
        ('[[streams]]\ntap = "fc"', "backbone"),
        ('views = "papers"\n[[streams]]\nbackbone = "toy"', "did you mean 'paper'"),
        ("[[streams]]\nbackbone = toy", "line 2"),
        ("", "no streams"),
    ],
)
def test_a_mistake_in_a_file_is_named(text, message):
    Path("r.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        make_recipe("r.toml")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"settings": {"svm.c": "2"}}, "did you mean 'C'"),
        ({"settings": {"svm.C": "high"}}, "svm.C can't be 'high'"),
        ({"settings": {"fisher.gaussians": "8"}}, "no component in this recipe named 'fisher'"),
        ({"settings": {"streams.1.weight": "2"}}, "no stream named '1'"),
        ({"settings": {"C": "2"}}, "not a setting"),
        ({"encoder": "fisher", "settings": {"fisher.gaussians": "0"}}, ">= 1"),
        ({"tap": "fc", "encoder": "fischer"}, "did you mean 'fisher'"),
        ({"views": "dense", "settings": {"toy.fixed": "true"}}, "no dense views"),
        ({"backbone": "timm:resnet5"}, "did you mean 'resnet5"),
        ({"backbone": "timm:resnet50.a1_in1"}, "did you mean 'resnet50.a1_in1k'"),
        ({"backbone": "vgg16"}, "did you mean 'vgg16-imagenet'"),
        ({"backbone": VGG, "tap": "conv5_4"}, "no tap or layer named 'conv5_4'"),
    ],
)
def test_a_mistake_in_a_flag_is_named(flags, message):
    with pytest.raises(UsageError, match=message):
        make_recipe(**{"backbone": "toy"} | flags)


def test_installed_and_example_recipes_resolve():
    files = list((Path(__file__).parents[2] / "examples/recipes").glob("*.toml"))
    assert files
    for name in eventrec.registry().names("recipe") + files:
        assert make_recipe(name).streams


def test_broken_and_clashing_plugins_leave_the_rest_working(tmp_path, monkeypatch):
    (tmp_path / "rival-1.dist-info").mkdir()
    (tmp_path / "rival-1.dist-info/METADATA").write_text("Name: rival\nVersion: 1\n")
    (tmp_path / "rival-1.dist-info/entry_points.txt").write_text(
        "[eventrec]\na = not_a_module\nb = eventrec_encoders\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    found = Registry()
    for entry_point in entry_points(group="eventrec"):
        found.add(entry_point)
    assert [(item.package, item.error.split(":")[0]) for item in found.broken] == [
        ("rival", "ModuleNotFoundError")
    ]
    assert found.create("classifier", "svm").C == 1
    with pytest.raises(EventrecError, match="rival and eventrec both offer"):
        found.create("encoder", "mean")
