"""Where weights come from. Every download here is from loopback."""

import hashlib
import io
import json
import os
import shlex
import socket
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import torchvision
from safetensors.torch import save_file

import eventrec
from caffe_files import write_caffemodel
from eventrec import EventrecError, download, registry, testing
from eventrec.cli import stand_in
from eventrec.files import sha256
from eventrec.plugin import Published, read_weights
from eventrec.plugin.weights import store
from eventrec_oscnn.sequential import TappedSequential

RUN = ("run", "--backbone", "toy")


def toy_file(path, seed=1):
    from toy_backbone import ToyNet

    layers = {
        n: [p.detach().numpy() for p in m.parameters()]
        for n, m in ToyNet([], seed).named_children()
    }
    Path(path).parent.mkdir(exist_ok=True)
    return write_caffemodel(Path(path), layers)


@pytest.fixture
def publish(monkeypatch, server):
    """Gives the toy backbone a record of published weights, on the loopback server."""

    def change(**fields):
        from toy_backbone import Toy

        record = Published(
            f"{server.url}/home/toy.caffemodel", "MIT", Toy().preprocessing, **fields
        )
        installed = [
            replace(i, component=replace(i.component, weights=record))
            if i.component.name == "toy"
            else i
            for i in registry().installed
        ]
        monkeypatch.setattr(registry(), "installed", installed)

    return change


def status(cli, name="toy"):
    listed = json.loads(cli("list-plugins", "backbone", "--json").out)
    return next(row["weights"]["status"] for row in listed if row["name"] == name)


def weights_of(folder):
    return eventrec.load(folder).pipeline.backbones[0].sha256


def test_published_weights_are_verified_converted_and_fetched_once(cli, server, publish):
    server.files["/home/toy.caffemodel"] = body = toy_file("a").read_bytes()
    publish(sha256="0000")
    assert "SHA-256" in cli(*RUN, code=1).err
    assert not [path for path in Path(".weights").rglob("*") if path.is_file()]
    publish(sha256=hashlib.sha256(body).hexdigest()[:16])
    assert status(cli) == "not downloaded"
    assert "Converting" in cli(*RUN, "--out", "out").err
    assert "Converting" not in cli(*RUN).err
    assert (len(server.requests), status(cli), weights_of("out")) == (
        2,
        "downloaded",
        sha256(Path("a")),
    )
    cli("weights", "remove", "toy")
    assert not [path for path in Path(".weights").rglob("*") if path.is_file()]


def test_only_weights_add_makes_a_file_the_lasting_source(cli, server, publish, monkeypatch):
    publish()
    server.files["/mirror/toy.caffemodel"] = toy_file("mirrored", 2).read_bytes()
    assert "user-supplied" in cli(*RUN, "--weights", toy_file("mine"), "--out", "mine-run").err
    with monkeypatch.context() as patch:
        patch.setenv("EVENTREC_WEIGHTS_MIRROR", f"{server.url}/mirror/")
        assert "user-supplied" in cli(*RUN, "--out", "mirror-run").err
        assert weights_of("mirror-run") == sha256(Path("mirrored"))
    assert "toy.caffemodel" in cli(*RUN, code=1).err

    digest = sha256(Path("mine"))
    cli("weights", "add", "toy", "mine")
    assert "--force" in cli("weights", "add", "toy", "mirrored", code=1).err
    Path("mine").unlink()
    assert "user-supplied" in cli(*RUN, "--out", "added-run").err
    assert (status(cli), weights_of("added-run"), weights_of("mine-run")) == (
        "user-supplied",
        digest,
        digest,
    )
    cli("weights", "remove", "toy")
    cli(*RUN, code=1)


@pytest.mark.parametrize("folder", [".weights", "mirror"])
def test_a_file_under_its_published_name_needs_no_download(
    folder, cli, server, publish, monkeypatch
):
    monkeypatch.setenv("EVENTREC_WEIGHTS_MIRROR", "mirror")
    file = toy_file(f"{folder}/toy.caffemodel")
    publish(sha256=sha256(file))
    cli(*RUN)
    toy_file(file, seed=2)
    assert "not the published file" in cli(*RUN, code=1).err
    assert not server.requests


def test_an_error_page_is_not_kept_as_weights(cli, server, publish):
    publish()
    server.files["/home/toy.caffemodel"] = b"<html>This domain is for sale</html>"
    assert "it sent no weights" in cli(*RUN, code=1).err
    assert status(cli) == "not downloaded"


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        ("--backbone vgg19-places --encoder fisher", "--backbone {} --encoder fisher"),
        (
            "--recipe oscnn-fusion --object-net none",
            "--recipe oscnn-fusion --object-net none --swap vgg19-places={}",
        ),
    ],
)
def test_a_silent_host_gets_the_file_name_and_other_commands(
    flags, changed, cli, example, monkeypatch
):
    monkeypatch.setattr(download, "TIMEOUT", 0.2)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("EVENTREC_WEIGHTS_MIRROR", f"http://127.0.0.1:{silent.getsockname()[1]}")
        lines = cli("run", example, *flags.split(), code=1).err.splitlines()
    assert "timed out); get siat_scene_vgg_19.caffemodel" in lines[-4]
    for line, other in zip(lines[-2:], ("vgg16-places365", "googlenet-places"), strict=True):
        assert shlex.split(line) == [
            "eventrec",
            "run",
            str(example),
            *changed.format(other).split(),
        ]
    assert not Path("runs").exists()


@pytest.fixture
def at_a_terminal(monkeypatch, server):
    """Types the answers. The mirror has no file, apart from one for googlenet-places."""
    monkeypatch.setenv("EVENTREC_WEIGHTS_MIRROR", server.url)
    monkeypatch.setattr(stand_in, "_at_a_terminal", lambda: True)
    torch.manual_seed(0)
    steps = registry().create("backbone", "googlenet-places").steps()
    save_file(TappedSequential(steps, ()).state_dict(), "seeded.safetensors")
    eventrec.add_weights("googlenet-places", "seeded.safetensors")
    return lambda answers: monkeypatch.setattr("sys.stdin", io.StringIO(answers))


SIGNATURE = ("--backbone", "vgg19-places", "--shots", "1", "--precision", "float32", "--out", "out")


def test_a_person_can_go_on_with_another_scene_net(at_a_terminal, cli, example):
    at_a_terminal("vgg16-places365\ngooglenet-places\n")
    said = cli("run", example, *SIGNATURE).err
    assert "github.com/wanglimin" in said
    assert "Using googlenet-places in place of vgg19-places" in said
    (stream,) = json.loads(Path("out/metrics.json").read_text())["recipe"]["streams"]
    assert stream["backbone"]["name"] == "googlenet-places"


@pytest.mark.parametrize("answers", ["\n", "", "vgg16-places365\nstop\n"])
def test_no_other_network_is_used_unless_it_is_chosen(answers, at_a_terminal, cli, example):
    at_a_terminal(answers)
    assert "siat_scene_vgg_19.caffemodel" in cli("run", example, *SIGNATURE, code=1).err
    assert not Path("out").exists()


def test_a_file_of_another_architecture_is_refused_by_layer(cli):
    for command in (
        ("weights", "add", "vgg19-places"),
        ("run", "--backbone", "vgg19-places", "--weights"),
    ):
        assert "it has no conv1_1.weight" in cli(*command, toy_file("toy"), code=1).err
    assert status(cli, "vgg19-places") == "not downloaded"


@pytest.mark.parametrize("depth", [18, 50])
def test_resnets_read_the_old_checkpoint_format(depth):
    torch.manual_seed(0)
    reference = torchvision.models.get_model(f"resnet{depth}", num_classes=365).eval()
    old = {f"module.{k}": v for k, v in reference.state_dict().items() if "num_batches" not in k}
    saved = {"epoch": 90, "arch": "resnet", "state_dict": old, "best_prec1": 54.6}
    torch.save(saved, "a.pth.tar", _use_new_zipfile_serialization=False)
    backbone = registry().create("backbone", f"resnet{depth}-places365")
    converted, x = store.identify(Path("a.pth.tar"), sha256).path, torch.randn(1, 3, 64, 96)
    with torch.no_grad():
        (scores,) = backbone.network(["fc"], converted).eval()(x)
        torch.testing.assert_close(scores.flatten(1), reference(x), rtol=1e-4, atol=1e-3)
    if depth == 18:
        testing.check_backbone(lambda: backbone, converted)


def save_old(saved):
    torch.save(saved, "old.pth", _use_new_zipfile_serialization=False)
    return Path("old.pth")


def test_an_old_checkpoint_keeps_each_tensors_type_and_layout():
    grid = torch.randn(4, 6)
    state = {"whole": grid, "turned": grid.T, "part": grid[1:3, ::2], "half": grid.half()}
    state |= {"count": torch.tensor(7), "parameter": torch.nn.Parameter(grid + 1)}
    torch.testing.assert_close(read_weights(save_old(state)), state, atol=0, rtol=0)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"a": torch.ones(2), "b": MakesAFolder()}, r"holds the object \w+\.mkdir"),
        ({"a": torch.ones(1).expand(10**6, 10**6)}, "larger than its values"),
    ],
    ids=["code", "huge"],
)
def test_an_old_checkpoint_runs_no_code_and_claims_no_memory(saved, message):
    with pytest.raises(EventrecError, match=message):
        read_weights(save_old(saved))
    assert not Path("made").exists()


def test_an_old_checkpoint_that_is_cut_short_is_refused():
    path = save_old({"a": torch.ones(100)})
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(EventrecError, match="ends too soon"):
        read_weights(path)


@pytest.mark.parametrize(("name", "classes"), [("imagenet", 1000), ("places", 205)])
def test_googlenet_reads_the_published_state_dicts_keys(name, classes):
    backbone = registry().create("backbone", f"googlenet-{name}")
    state = TappedSequential(backbone.steps(), ()).state_dict()
    branches = (
        "conv_1x1",
        "conv_3x3_reduce",
        "conv_3x3",
        "conv_5x5_reduce",
        "conv_5x5",
        "pool_proj",
    )
    blocks = ["3a", "3b", "4a", "4b", "4c", "4d", "4e", "5a", "5b"]
    layers = {f"inception_{block}.{branch}" for block in blocks for branch in branches}
    layers |= {"conv1", "conv2_reduce", "conv2", "loss3_classifier"}
    assert {key.rpartition(".")[0] for key in state} == layers
    torch.save(state, "a.pth")
    network = backbone.network(["loss3_classifier"], Path("a.pth"))
    assert network(torch.zeros(1, 3, 64, 64))[0].shape == (1, classes, 1, 1)


def test_a_torch_file_cannot_run_code():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"conv1.weight": Trap()}, "trap.pth")
    with pytest.raises(EventrecError, match="not a whole"):
        read_weights(Path("trap.pth"))
    assert not Path("ran").exists()


def test_every_built_in_network_has_one_record(cli):
    listing = cli("list-plugins").out
    for item in registry().installed:
        if item.component.target.startswith("eventrec_oscnn") and item.component.kind == "backbone":
            record = item.component.weights
            assert item.load().published is record
            row = next(line for line in listing.splitlines() if record.source in line)
            assert all(text in row for text in (item.component.name, record.licence, "downloaded"))
