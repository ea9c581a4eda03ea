"""Learning from people's answers, scoring that by cross-validation, and choosing what to ask."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional as F

import eventrec
from eventrec.errors import EventrecError
from eventrec.evaluation.cross_validation import cross_validate
from eventrec.evaluation.outputs import save_evaluation
from eventrec.fitting.answers import Answered, fit_answers
from eventrec.inference.options import RunOptions
from eventrec.library.choosing import most_instructive
from eventrec.model.model import Model
from eventrec.model.opening import open_pipeline
from eventrec.model.rows import MemoryRows
from eventrec.plugin import Examples
from eventrec.words.names import Names
from eventrec_classifiers.none import correction
from helpers import paint
from results import scores

OTHERS = ("white", "black", "yellow", "teal", "purple", "gray", "olive", "cyan")
LIKE_RED, BETWEEN = "crimson", "#c80000"


@dataclass
class Pupil:
    """Answers are written as {colour: "red"} for yes, "not red" for no, and "none"."""

    events: list[str]
    classifier: str | None = None

    def __post_init__(self):
        self.recipe = eventrec.make_recipe(backbone="toy-colours", classifier=self.classifier)
        self.pipeline = open_pipeline(self.recipe, RunOptions())

    def photos(self, colours, each):
        paths = []
        for colour in colours:
            paint(f"photos/{colour}", colour, each)
            paths += sorted(Path("photos", colour).iterdir())[:each]
        vectors = [photo.vector for photo in self.pipeline.encode(paths, "Photos")]
        return paths, torch.stack(vectors) if vectors else torch.empty(0, 65)

    def arguments(self, answers, each, archive):
        self.paths, vectors = self.photos(answers, each)
        said = [answer.split(",") for answer in answers.values() for _ in range(each)]
        yes = [[event in row for event in self.events] for row in said]
        no = [[f"not {event}" in row or "none" in row for event in self.events] for row in said]
        yes, no = (torch.tensor(x, dtype=torch.bool).view(-1, len(self.events)) for x in (yes, no))
        answered = Answered(vectors, yes, no)
        return self.pipeline, [65], self.events, Names(), answered, self.photos(archive, 10)[1]

    def learn(self, answers, each=6, archive=OTHERS):
        head = fit_answers(*self.arguments(answers, each, archive))
        return Model(self.pipeline, head, self.events, None, torch.empty(0, dtype=torch.int64), 0)

    def cross_validate(self, answers, each=6, archive=OTHERS):
        return cross_validate(*self.arguments(answers, each, archive), self.paths)


def predict(model, *colours):
    for colour in colours:
        paint(f"new/{colour}", colour, 1, spread=4)
    return model.predict([f"new/{colour}" for colour in colours])


def labels(model, *colours):
    return [row.label for row in predict(model, *colours)]


@pytest.mark.parametrize("archive", [OTHERS, ()])
def test_with_no_answers_the_model_is_that_of_the_names(archive):
    pupil = Pupil(["red", "blue"])
    models = pupil.learn({}, archive=archive), eventrec.zero_shot(pupil.events, pupil.recipe)
    ours, named = (predict(model, "red", "blue", "white") for model in models)
    assert ours == named


@pytest.mark.parametrize("archive", [OTHERS, ()])
@pytest.mark.parametrize("events", [["red"], ["red", "blue"]])
def test_positives_alone_keep_none_and_the_names_of_other_events(events, archive):
    model = Pupil(events).learn({"red": "red"}, archive=archive)
    assert labels(model, "red", "blue", "white") == [*events, None, None][:3]


@pytest.mark.parametrize("classifier", [None, "svm"])
def test_answers_teach_events_whose_names_say_nothing_and_the_model_is_saved(classifier):
    model = Pupil(["c1", "c2"], classifier).learn({"red": "c1", "blue": "c2", "white": "none"})
    model.save("model.eventrec")
    colours = ("red", "blue", "white", "teal")
    assert labels(model, *colours) == ["c1", "c2", None, None]
    opened = scores(predict(eventrec.load("model.eventrec"), *colours))
    assert opened == pytest.approx(scores(predict(model, *colours)), abs=1e-5)


@pytest.mark.parametrize("answer", ["none", "not red"])
@pytest.mark.parametrize("events", [["red"], ["red", "blue"]])
def test_rejections_alone_remove_the_wrong_labels_and_keep_the_right_ones(events, answer):
    pupil, archive = Pupil(events), (*OTHERS, "red")
    assert labels(pupil.learn({}), "red", LIKE_RED) == ["red", "red"]
    assert labels(pupil.learn({LIKE_RED: answer}, 10, archive), "red", LIKE_RED) == ["red", None]


def test_rejecting_one_event_hands_the_photo_to_a_similar_one():
    pupil = Pupil(["red", "maroon"])
    assert labels(pupil.learn({}), BETWEEN) == ["red"]
    model = pupil.learn({BETWEEN: "not red", "red": "red"}, 10)
    assert labels(model, BETWEEN, "red") == ["maroon", "red"]


def test_many_keywords_do_not_raise_the_scores_of_other_photos():
    pupil = Pupil(["red", "blue"])
    few, many = (pupil.learn({"red": "red", "orange": "red"}, each) for each in (20, 320))
    assert labels(many, "red", "orange", "blue", "teal") == ["red", "red", "blue", None]
    assert predict(many, "teal")[0].score < predict(few, "teal")[0].score + 0.01


def test_a_photo_of_two_events_teaches_both():
    model = Pupil(["c1", "c2"]).learn({"red": "c1,c2", "white": "none"})
    assert predict(model, "red")[0].scores == pytest.approx({"c1": 0.5, "c2": 0.5}, abs=0.15)


def test_answers_of_none_stand_in_for_an_archive():
    model = Pupil(["c1"], "svm").learn({"red": "c1", "white": "none", "blue": "none"}, archive=())
    assert labels(model, "red", "white") == ["c1", None]


def test_the_correction_is_logistic_regression_as_in_scikit_learn():
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(80, 6, generator=generator)
    shown = x[:, 0] + torch.randn(80, generator=generator) > 0
    examples = Examples(MemoryRows(x, [6]), (~shown).long(), ["event"], 0)
    weight, bias = correction.fit_correction(examples, ~shown[:, None], torch.zeros(80, 1))
    centred = x - x.mean(0)
    scaled = centred * (correction.LINEAR_VARIANCE / centred.square().sum(1).mean()).sqrt()
    features = F.pad(scaled, (0, 1), value=correction.BIAS_VARIANCE**0.5)
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features, shown)
    ours = (x @ weight[0] + bias).numpy()
    assert ours == pytest.approx(theirs.decision_function(features), abs=0.01)


def test_a_recipe_without_text_names_the_events_that_have_no_photo():
    with pytest.raises(EventrecError, match=r"No answer gives a photo of \W?blue"):
        Pupil(["red", "blue"], "svm").learn({"red": "red", "white": "none"})


@pytest.mark.parametrize("classifier", [None, "svm"])
@pytest.mark.parametrize("each", [1, 6])
def test_cross_validation_scores_every_answer_and_can_be_saved(classifier, each):
    pupil = Pupil(["red", "blue"], classifier)
    answers = {"red": "red", "blue": "blue", "white": "none"}
    save_evaluation(pupil.cross_validate(answers, each), Path())
    saved = json.loads(Path("metrics.json").read_text())
    assert (saved["split"], saved["photos"]) == ("cross-validation", 3 * each)
    assert saved["photos_per_class"] == {"red": each, "blue": each}
    assert any("doubtful" in caution for caution in saved["cautions"])
    # An SVM can't know an event whose only photo is held out, so a hit would be a leak.
    assert saved["recall"] == (0 if (classifier, each) == ("svm", 1) else 1)


def test_rejections_alone_have_no_figures():
    assert Pupil(["red"]).cross_validate({"white": "none"}) is None


def test_questions_are_open_and_one_for_each_photo():
    scores = torch.tensor([[0.4, 0.4], [0.4, 0.0], [0.0, 0.001], [0.4, 0.3]])
    unanswered = torch.tensor([[False, False], [True, True], [True, True], [False, True]])
    asked = most_instructive(scores, unanswered, lambda rows: torch.eye(4)[rows], 10)
    assert asked == [(1, 0), (2, 1), (3, 1)]
    assert most_instructive(scores, unanswered & False, lambda rows: torch.eye(4)[rows], 3) == []


def test_one_photo_of_a_burst_is_asked_about_before_the_rest():
    scores, vectors = torch.tensor([[0.4]] * 3 + [[0.1]]), torch.eye(2)[[0, 0, 0, 1]]
    asked = most_instructive(scores, scores > 0, vectors.__getitem__, 2)
    assert asked[0][0] < 3
    assert asked[1] == (3, 0)


def test_a_common_event_does_not_take_every_question():
    scores = torch.tensor([[0.5, 0.0]] * 200 + [[0.0, 0.35]] * 5 + [[0.0, 0.001]] * 5)
    asked = most_instructive(scores, scores >= 0, torch.eye(210).__getitem__, 20)
    assert sorted(row for row, event in asked if event == 1) == [*range(200, 205)]
