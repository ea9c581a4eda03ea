"""Conformance checks for plugin authors. Each raises an AssertionError that names the fault.

    def test_conformance():
        eventrec.testing.check("encoder", "my-encoder")

`check` takes an installed component by name. The others take a function that makes one,
such as its class.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from eventrec.evaluation.presets import preset
from eventrec.files import sha256
from eventrec.model.rows import FileRows
from eventrec.plugin import (
    UNLABELLED,
    Backbone,
    Classifier,
    Encoder,
    Examples,
    HasTail,
    Layers,
    LayerTap,
    LearnsNone,
    LocalNormalizer,
    ReadsProbabilities,
    ReadsText,
    State,
    TextClassifier,
    UsesText,
)
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.plugin.weights.store import fetch
from eventrec.recipes.resolve import make_recipe

_HEAVY = ("torch", "numpy", "scipy", "sklearn", "pandas", "transformers", "timm", "cv2", "faiss")
_REGISTER = """
import pkgutil, sys
sys.path[:] = sys.argv[2:]
list(pkgutil.resolve_name(sys.argv[1]).eventrec_components())
print(*sys.modules)
"""
_GRIDS = {"conv1": (16, 12), "conv2": (8, 6), "conv3": (4, 3), "fc": (1, 1)}
_TEXTS = ("a photo of a parade, " * 100, "\u5a5a\u793c", "a photo of a wedding")
LAYERS = Layers(("conv1", "conv2", "conv3"), ("fc",), "conv3", "fc", ("conv1", "conv2", "conv3"))


def check(kind: Kind, name: str, **options: Any) -> None:
    """Run the checks for an installed component, made with these options."""
    checks: dict[str, Callable[[Any], object]] = {
        "backbone": check_backbone,
        "tap": check_tap,
        "normalizer": check_normalizer,
        "encoder": check_encoder,
        "classifier": check_classifier,
        "recipe": lambda _: make_recipe(name),
        "preset": lambda _: preset(name),
    }
    check_registration(registry().find(kind, name).entry_point.value)
    record = registry().find(kind, name).component.weights
    if record:
        checks[kind] = partial(check_backbone, weights=fetch(name, record, sha256).path)
    checks[kind](partial(registry().create, kind, name, options))


@cache
def check_registration(entry_point: str) -> None:
    """In a new process, since this one has imported torch. `entry_point` is a module's name."""
    command = [sys.executable, "-c", _REGISTER, entry_point, *sys.path]
    done = subprocess.run(command, capture_output=True, text=True)
    _require(not done.returncode, f"{entry_point} can't be registered: {done.stderr}")
    heavy = ", ".join(name for name in _HEAVY if name in done.stdout.split())
    _require(not heavy, f"registering {entry_point} imports {heavy}, which slows every command")


def check_backbone(make: Callable[[], Backbone], weights: Path | None = None) -> None:
    """Uses the published weights unless given a file."""
    backbone = make()
    layers, size = backbone.layers, backbone.preprocessing.size
    names = [*layers.local, *layers.pooled]
    _require(len(set(names)) == len(names), "two layers have the same name")
    _require(layers.usual_local in layers.local, "usual_local is not a local layer")
    _require(layers.usual_global in layers.pooled, "usual_global is not a pooled layer")
    _require(layers.usual_frozen in (None, *layers.local), "usual_frozen is not a local layer")
    _require(set(layers.stages) <= set(layers.local), "a stage is not a local layer")
    weights = weights or backbone.weights()
    pixels = _random(2, 3, size, size if backbone.preprocessing.fixed else size * 3 // 2)
    with torch.no_grad():
        maps = _checked("the network", backbone.network(names, weights).eval(), pixels)
        _require(len(maps) == len(names), "the network must give one map for each layer")
        for name, layer in zip(names, maps, strict=True):
            _require(layer.ndim == 4, f"{name} must have the shape (B, C, H, W)")
            _require(name in layers.local or layer.shape[2:] == (1, 1), f"{name} must be 1 x 1")
        trained = backbone.network([layers.usual_global], weights).state_dict()
        _require(
            backbone.network([layers.usual_local], None).state_dict().keys() <= trained.keys(),
            "the names of its parameters depend on the layers asked for",
        )
        some = [layers.usual_global, layers.usual_local]
        _same(
            make().network(some, weights).eval()(pixels),
            [maps[names.index(name)] for name in some],
            "a second network, asked for other layers in another order, gives other maps",
        )
        if isinstance(backbone, ReadsText):
            encode, width = backbone.text_encoder(weights), maps[names.index(some[0])].shape[1]
            (texts,) = _checked(
                "the text encoder",
                lambda rows: [encode([_TEXTS[n] for n in rows])],
                torch.arange(3),
            )
            _require(texts.shape[1:] == (width,), "texts must be as wide as usual_global")
        if isinstance(backbone, HasTail):
            _check_tails(backbone, weights, dict(zip(names, maps, strict=True)), layers, trained)


def _check_tails(
    backbone: HasTail, weights: Path | None, maps: State, layers: Layers, trained: State
) -> None:
    for after in {layers.usual_frozen or layers.usual_local, layers.usual_local}:
        tail = backbone.tail(after, weights).eval()
        _require(tail.state_dict().keys() <= trained.keys(), "the tail renames parameters")
        _same(
            [tail(maps[after].flatten(2).transpose(1, 2))],
            [maps[layers.usual_global].flatten(1)],
            f"the tail after {after} doesn't give usual_global",
        )


def check_tap(make: Callable[[], LayerTap]) -> None:
    """Against a network with the layers conv1, conv2, conv3 and fc."""
    tap = make()
    names = tap.select(LAYERS)
    _require(bool(names) and set(names) <= set(_GRIDS), "select must name the backbone's layers")
    for maps in _inputs([(3, 8, *_GRIDS[name]) for name in names]):
        (result,) = _checked("the tap", lambda *layers: [tap(layers)], *maps)
        _require(result.ndim == 4, "the tap must give the shape (B, C, H, W)")


def check_normalizer(make: Callable[[], LocalNormalizer]) -> None:
    for shape in ((3, 8, 5, 4), (3, 8, 1, 1)):
        for (maps,) in _inputs([shape]):
            results = _checked("the normalizer", make(), maps)
            _require(all(r.ndim == 4 for r in results), "each map must have the shape (B, C, H, W)")


def check_encoder(make: Callable[[], Encoder]) -> None:
    def fitted(sample: Tensor) -> Encoder:
        encoder, before = make(), sample.clone()
        if encoder.sample_size:
            _require(encoder.fit(sample, 0) is encoder, "fit must return self")
        _require(torch.equal(sample, before), "fit changed its input")
        return encoder

    def encode(encoder: Encoder, x: Tensor, pieces: int = 1) -> list[Tensor]:
        sums = torch.stack([encoder.accumulate(piece) for piece in x.chunk(pieces, 1)]).sum(0)
        return [encoder.finish(sums, x.shape[1])]

    sample, photos = _random(3000, 12).relu(), _random(3, 600, 12, seed=1).relu()
    encoder = fitted(sample)
    _require(bool(registry().offers("normalizer", encoder.normalizer)), "normalizer is unknown")
    vectors = _checked("the encoder", partial(encode, encoder), photos)
    _require(vectors[0].ndim == 2, "finish must give the shape (B, D)")
    _same(encode(encoder, photos, 3), vectors, "statistics don't add up over a photo's views")
    _same(encode(fitted(sample), photos), vectors, "two fits with one seed differ")
    restored = make()
    restored.state = _saved(encoder.state)
    _same_when_loaded(lambda: encode(restored, photos), vectors)
    _checked("the encoder, on blank photos,", partial(encode, encoder), photos * 0)
    for few, words in ((sample[:5], "5 descriptors"), (sample * 0, "blank photos")):
        _checked(f"the encoder, fitted on {words},", partial(encode, fitted(few)), photos)


def check_classifier(make: Callable[[], Classifier | TextClassifier]) -> None:
    example = make()
    for count, each, width in ((3, 12, 8), (3, 4, 60), (2, 10, 8), (4, 1, 60)):
        labels, centres = torch.arange(count).repeat(each), _random(count, width)
        noise = 0.05 * _random(2, len(labels), width, seed=1)
        vectors, widths = centres[labels] + noise, [width // 2] * 2
        if isinstance(example, ReadsProbabilities) and example.reads_probabilities:
            vectors, widths = (torch.eye(count)[labels] + noise[..., :count]).softmax(2), [count]
        train, test = torch.nn.functional.normalize(vectors, dim=2)
        known: list[Any] = [[f"class {number}" for number in range(count)], 0]
        cases = {"well-separated classes": labels >= 0}
        if isinstance(example, UsesText) and example.reads_text:
            known.append(torch.nn.functional.normalize(centres))
            cases |= {"a class with no rows": labels > 0, "names alone": labels < 0}
        for case, kept in cases.items():
            with tempfile.TemporaryFile() as file:
                rows = FileRows(file, widths)
                for vector in train[kept]:
                    rows.append(vector, widths)
                scores = _fitted_scores(make, (rows, labels[kept], *known), test)
            _require(scores.shape == (len(test), count), "scores must have the shape (B, K)")
            _require(torch.equal(scores.argmax(1), labels), f"it fails on {case}")
    if isinstance(example, LearnsNone):
        check_none(example)


def check_none(learner: LearnsNone) -> None:
    """Three events among 40 subjects, of which the other 37 have negative prompts."""
    subjects, events = torch.nn.functional.normalize(_random(40, 128)), ["red", "green", "blue"]

    def photos(labels: Tensor, seed: int) -> Tensor:
        noise = 0.03 * _random(len(labels), 128, seed=seed)
        return torch.nn.functional.normalize(subjects[labels] + noise)

    shown = torch.cat([torch.arange(3).repeat(8), torch.arange(40).repeat(4)])
    labels = torch.where(torch.arange(len(shown)) < 24, shown, UNLABELLED)
    test, truth = photos(torch.arange(40), seed=1), torch.arange(40).clamp(max=3)
    texts = (subjects[:3], subjects[3:]) if learner.none_classifier().negative_prompts else ()
    taught = False
    for case, count in {"names alone": 0, "labelled photos": 24, "an archive": len(shown)}.items():
        with tempfile.TemporaryFile() as file:
            rows = FileRows(file, [128])
            for vector in photos(shown[:count], seed=2):
                rows.append(vector, [128])
            examples = Examples(rows, labels[:count], events, 0, *texts)
            fitted, again = (learner.none_classifier().fit(examples) for _ in range(2))
        if not fitted.state:
            continue
        taught, restored = True, learner.none_classifier()
        scores = _checked("the classifier of none", _listed(fitted.scores), test)
        _require(scores[0].shape == (40, 4), "scores with none must have the shape (B, K + 1)")
        _require(torch.equal(scores[0].argmax(1), truth), f"it fails to learn none from {case}")
        _same([again.scores(test)], scores, "two fits with one seed differ")
        restored.state = _saved(fitted.state)
        _same_when_loaded(partial(_listed(restored.scores), test), scores)
    _require(taught, "neither negative prompts nor an archive taught it none")


def _listed(call: Callable[[Tensor], Tensor]) -> Callable[[Tensor], list[Tensor]]:
    return lambda vectors: [call(vectors)]


def _fitted_scores(make: Callable[[], Any], arguments: Sequence[Any], test: Tensor) -> Tensor:
    classifier, restored = make(), make()
    given = [tensor for tensor in arguments if isinstance(tensor, Tensor)]
    before = [tensor.clone() for tensor in given]
    _require(classifier.fit(*arguments) is classifier, "fit must return self")
    _require(all(map(torch.equal, given, before, strict=True)), "fit changed its input")
    scores = _checked("the classifier", lambda vectors: [classifier.scores(vectors)], test)
    _same([make().fit(*arguments).scores(test)], scores, "two fits with one seed differ")
    restored.state = _saved(classifier.state)
    _same_when_loaded(lambda: [restored.scores(test)], scores)
    return scores[0]


def _checked(who: str, call: Callable[..., Sequence[Tensor]], *inputs: Tensor) -> Sequence[Tensor]:
    """Call it, and check what holds for every batched function."""
    before = [tensor.clone() for tensor in inputs]
    results = call(*inputs)
    _require(isinstance(results, list | tuple) and bool(results), f"{who} must give a list of maps")
    _require(all(map(torch.equal, inputs, before, strict=True)), f"{who} changed its input")
    for result in results:
        _require(isinstance(result, Tensor), f"{who} must give tensors")
        _require(len(result) == len(inputs[0]), f"{who} changed the size of the batch")
        _require(result.dtype == torch.float32, f"{who} must give float32")
        _require(bool(result.isfinite().all()), f"{who} gave NaN or infinity")
    _same(call(*inputs), results, f"{who} gives another result when called again")
    alone = call(*(tensor[-1:] for tensor in inputs))
    _same(alone, [r[-1:] for r in results], f"{who} depends on the rest of the batch")
    return results


def _saved(state: State) -> State:
    _require(all(isinstance(t, Tensor) for t in state.values()), "`state` must hold only tensors")
    plain = {name: tensor.clone().contiguous() for name, tensor in state.items()}
    return safetensors.torch.load(safetensors.torch.save(plain))


def _inputs(shapes: Sequence[tuple[int, ...]]) -> list[list[Tensor]]:
    """Maps as a CNN gives them, as a ViT does, and of a blank photo."""
    signed = [_random(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    return [[maps.relu() for maps in signed], signed, [maps * 0 for maps in signed]]


def _random(*shape: int, seed: int = 0) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def _same(got: Sequence[Tensor], wanted: Sequence[Tensor], fault: str) -> None:
    for a, b in zip(got, wanted, strict=True):
        _require(a.shape == b.shape and bool((a - b).norm() <= 1e-3 * b.norm()), fault)


def _same_when_loaded(call: Callable[[], Sequence[Tensor]], wanted: Sequence[Tensor]) -> None:
    fault = "saved and loaded, it differs: `state` doesn't hold all that fit learned"
    try:
        _same(call(), wanted, fault)
    except (AttributeError, KeyError, TypeError) as error:
        raise AssertionError(fault) from error


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)
