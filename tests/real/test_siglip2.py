"""The default recipe with SigLIP 2's published weights: against transformers, and its labels."""

from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch
import transformers
from PIL import Image

import eventrec
from eventrec.inference.text import embed
from eventrec_classifiers.none.prompts import usual_negative_prompts
from eventrec_vlm.tokenizing import transformers_tokenizer

REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
EVENTS = ["concert", "football", "parade", "protest", "wedding"]
# The precision that "auto" chooses depends on the CPU, and the reference is in float32.
EXACT = {"device": "cpu", "precision": "float32"}


@pytest.fixture(scope="module")
def pictures(example):
    """One of each event, in the order of EVENTS."""
    return [example / "val" / event / "00.jpg" for event in EVENTS]


@pytest.fixture(scope="module")
def reference(pictures):
    """The unit vectors that transformers gives the pictures, and a text for each event."""
    processor = transformers.AutoProcessor.from_pretrained(REPOSITORY, revision=REVISION)
    model = transformers.AutoModel.from_pretrained(REPOSITORY, revision=REVISION)
    inputs = processor(
        images=[Image.open(path) for path in pictures],
        text=[f"a photo of {event}." for event in EVENTS],
        padding="max_length",
        max_length=64,
        return_tensors="pt",
    )
    with torch.no_grad():
        outputs = model(**inputs)
    return outputs.image_embeds.numpy(), outputs.text_embeds.numpy()


@pytest.fixture(scope="module")
def unrelated(tmp_path_factory):
    """Photos of no event, from those that are installed with scikit-image."""
    folder = tmp_path_factory.mktemp("unrelated")
    for name in ("brick", "chelsea", "coffee", "coins", "grass", "page"):
        Image.fromarray(getattr(skimage.data, name)()).save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="module")
def names_alone():
    return eventrec.zero_shot(EVENTS, device="cpu")


@pytest.fixture(scope="module")
def fitted(example):
    return eventrec.fit(example, device="cpu")


def test_image_vectors_match_transformers(pictures, reference):
    image_vectors, _ = reference
    eventrec.extract(pictures, "vectors.npz", cache=False, **EXACT)
    found = np.load("vectors.npz")
    assert [Path(path) for path in found["paths"]] == pictures
    np.testing.assert_allclose(found["features"], image_vectors, atol=1e-3, rtol=0)


def test_the_network_runs_outside_torch(pictures):
    """If converting it failed, torch would take over and the other tests would still pass."""
    eventrec.extract(pictures[0], "first.npz", cache=False, **EXACT)  # converting does use torch
    ran_in_torch = []
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda module, inputs: ran_in_torch.append(type(module).__name__)
    ):
        eventrec.extract(pictures[0], "second.npz", cache=False, **EXACT)
    assert ran_in_torch == []


def test_cosines_with_texts_match_transformers(pictures, reference):
    image_vectors, text_vectors = reference
    # With one prompt and a weight of 1, a raw score is 100 times the cosine.
    settings = {"prompts": ["a photo of {}."], "text-prior.weight": 1}
    model = eventrec.zero_shot(EVENTS, eventrec.make_recipe(settings=settings), **EXACT)
    predictions = model.predict(pictures, raw=True)
    cosines = [[prediction.scores[event] / 100 for event in EVENTS] for prediction in predictions]
    np.testing.assert_allclose(cosines, image_vectors @ text_vectors.T, atol=3e-4, rtol=0)


def test_names_alone_tell_the_examples_events_apart(names_alone, example):
    predictions = names_alone.predict(example / "val", reject=False)
    assert len(predictions) == 30
    assert [row.label for row in predictions] == [row.path.parent.name for row in predictions]


def test_names_alone_give_the_right_label_or_none(names_alone, example):
    for row in names_alone.predict(example / "val"):
        event = row.path.parent.name
        if event in ("concert", "parade"):  # these drawings score near the threshold, or below
            assert row.label in (event, None), row.path
        else:
            assert row.label == event, row.path


def test_a_fitted_model_labels_the_example(fitted, example):
    predictions = fitted.predict(example / "val")
    assert len(predictions) == 30
    assert [row.label for row in predictions] == [row.path.parent.name for row in predictions]


@pytest.mark.parametrize("model", ["names_alone", "fitted"])
def test_unrelated_photos_get_no_label(model, unrelated, request):
    predictions = request.getfixturevalue(model).predict(unrelated)
    assert [row.label for row in predictions] == [None] * 6
    assert max(row.score for row in predictions) < 0.05


def test_the_tokenizer_matches_transformers():
    texts = ["A Wedding.", "  two  spaces\n\tand a tab", "婚礼 🎉", "Straßenfest", "", "long " * 99]
    backbone = eventrec.registry().create("backbone", "siglip2")
    theirs = transformers_tokenizer(backbone.repository.tokenizer_folder(), 64)
    assert backbone._tokenizer(64)(texts).tolist() == theirs(texts).tolist()


def test_the_shipped_prompts_are_todays_and_int8_stays_close(names_alone, pictures, reference):
    (backbone,) = names_alone.pipeline.backbones
    prompts = usual_negative_prompts()
    assert set(prompts) == set(backbone.prepared.texts)
    with torch.no_grad():
        fresh = backbone.component.text_encoder(backbone.weights)(prompts[:3])
    assert torch.cosine_similarity(fresh, embed(backbone, prompts[:3])).min() > 0.9999
    eventrec.extract(pictures, "int8.npz", device="cpu", precision="int8")
    assert (np.load("int8.npz")["features"] * reference[0]).sum(1).min() > 0.97
