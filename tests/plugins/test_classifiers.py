"""Classifiers, calibration and metrics against scikit-learn."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from eventrec.evaluation.ranking import average_precisions, calibration_error
from eventrec.fitting.classifier import Task, fit_calibrated
from eventrec.model import rows as rows_module
from eventrec.plugin import calibration
from eventrec_classifiers import linear
from eventrec_classifiers.knn import Knn
from eventrec_classifiers.text_prior import TextPrior


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    """Turns a matrix into rows that are read back in several blocks."""
    monkeypatch.setattr(rows_module, "BLOCK_BYTES", 16_000)
    with (tmp_path / "rows").open("w+b") as file:

        def store(x):
            rows = rows_module.FileRows(file)
            for vector in torch.tensor(x):
                rows.append(vector, (4, len(vector) - 4))
            return rows

        yield store


def problem(classes, width, count=90, signal=0.4):
    random = np.random.default_rng(0)
    y = np.arange(2 * count) % classes
    x = signal * random.normal(size=(classes, width))[y] + random.normal(size=(2 * count, width))
    x = normalize(x).astype(np.float32)
    return x[:count], y[:count], x[count:], y[count:]


def scores(classifier, rows, y, test):
    classifier.fit(rows, torch.tensor(y), [str(k) for k in np.unique(y)], 0)
    return classifier.scores(torch.tensor(test))


SHAPES = pytest.mark.parametrize(("classes", "width"), [(2, 10), (2, 400), (5, 10), (5, 400)])


@SHAPES
def test_svm_matches_svc_one_against_the_rest(classes, width, on_disk):
    x, y, test, _ = problem(classes, width)
    wanted = [SVC(kernel="linear").fit(x, y == k).decision_function(test) for k in range(classes)]
    # LIBSVM stops at a tolerance of 1e-3, so the last bits of the kernel can move it that far.
    np.testing.assert_allclose(scores(linear.Svm(), on_disk(x), y, test).T, wanted, atol=2e-3)


@pytest.mark.parametrize(("classes", "width"), [(2, 10), (4, 300)])
def test_the_streaming_svm_matches_svc_and_reads_a_block_at_a_time(
    classes, width, on_disk, monkeypatch
):
    x, y, test, _ = problem(classes, width, count=800, signal=0.2)
    x, y = x[y.argsort()], np.sort(y)  # as class folders come
    monkeypatch.setattr(linear, "MAX_GRAM_ROWS", 10)
    sizes, read = [], rows_module.FileRows._read
    monkeypatch.setattr(
        rows_module.FileRows, "_read", lambda *a: (x := read(*a), sizes.append(len(x)))[0]
    )
    wanted = [SVC(kernel="linear").fit(x, y == k).decision_function(test) for k in range(classes)]
    rows = on_disk(x)
    assert np.abs(scores(linear.Svm(), rows, y, test).T.numpy() - wanted).mean() < 0.08
    monkeypatch.setattr("eventrec_classifiers.streaming.GAP", 1e-4)  # the rest is from stopping
    assert np.abs(scores(linear.Svm(), rows, y, test).T.numpy() - wanted).mean() < 0.05
    assert max(sizes) <= 400


@SHAPES
def test_logistic_matches_scikit_learn(classes, width, on_disk):
    x, y, test, _ = problem(classes, width)
    wanted = LogisticRegression(alpha=0.1, tol=1e-8).fit(x.astype(float), y).predict_proba(test)
    got = scores(linear.Logistic(C=10), on_disk(x), y, test).softmax(1)
    np.testing.assert_allclose(got, wanted, atol=2e-3)


@SHAPES
def test_text_prior_is_the_minimum_of_its_loss(classes, width, on_disk):
    x, y, test, _ = problem(classes, width)
    texts = normalize(np.random.default_rng(1).normal(size=(classes, width))).astype(np.float32)

    def logits(w, rows):
        return 5 * rows @ texts.T + np.c_[rows - x.mean(0), np.full(len(rows), 0.3)] @ w.T

    def loss(w):
        logs = log_softmax(logits(w := w.reshape(classes, -1), x), 1)
        slope = (np.exp(logs) - np.eye(classes)[y]).T @ np.c_[x - x.mean(0), np.full(len(x), 0.3)]
        return (w**2).sum() / 20 - logs[np.arange(len(y)), y].sum(), (w / 10 + slope).ravel()

    best = minimize(loss, np.zeros(classes * (width + 1)), jac=True, method="L-BFGS-B", tol=1e-12)
    fitted = TextPrior(0.05, 10).fit(
        on_disk(x), torch.tensor(y), "x" * classes, 0, torch.tensor(texts)
    )
    wanted = logits(best.x.reshape(classes, -1), test)
    np.testing.assert_allclose(fitted.scores(torch.tensor(test)), wanted, atol=0.01)


@pytest.mark.parametrize(("shift", "helps"), [(0, True), (1, False)])
def test_text_prior_weighs_names_by_their_worth(shift, helps, on_disk):
    x, y, test, truth = problem(8, 300, count=120, signal=0.2)
    means = normalize(np.stack([test[truth == k].mean(0) for k in range(8)]))
    texts = torch.tensor(np.roll(means, shift, 0))
    fitted = TextPrior().fit(on_disk(x), torch.tensor(y), "x" * 8, 0, texts)
    assert (fitted.text_weight > 0) == helps


def test_knn_matches_scikit_learn(on_disk):
    x, y, test, _ = problem(5, 10)
    theirs = KNeighborsClassifier(7, metric="cosine", weights=lambda d: np.exp(-d / 0.07)).fit(x, y)
    np.testing.assert_allclose(
        scores(Knn(7), on_disk(x), y, test), theirs.predict_proba(test), atol=1e-4
    )


def test_rows_and_their_subsets(on_disk):
    x = torch.tensor(problem(2, 400)[0])
    rows, chosen = on_disk(x.numpy()), [70, 3, 41, *range(10, 30)]
    swapped = torch.cat([x[:, 4:], 3 * x[:, :4]], 1)
    for part, wanted in (
        (rows.take(chosen), x[chosen]),
        (rows, x),
        (rows.take(chosen), x[chosen]),  # now from the whole's Gram matrix
        (rows.select([1, 0], [1, 3]).take(chosen), swapped[chosen]),
    ):
        assert len(list(part.blocks())) > 1
        assert torch.equal(torch.cat(list(part.blocks())), wanted)
        torch.testing.assert_close(part.gram().float(), wanted @ wanted.T)
        torch.testing.assert_close(part.combine(wanted.T[:3]), wanted.T[:3] @ wanted)


def test_calibration_recovers_the_true_probabilities():
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(5000, 6, generator=generator)
    labels = logits.softmax(1).multinomial(1, generator=generator)[:, 0]
    assert calibration.fit_temperature_and_knee(logits * 0.03, labels) == (
        pytest.approx(0.03, rel=0.05),
        None,
    )
    stretched = (logits - logits.median(1, keepdim=True).values).sinh()
    temperature, knee = calibration.fit_temperature_and_knee(stretched, labels)
    restored = calibration.compressed(stretched, knee) / temperature
    assert (restored.softmax(1) - logits.softmax(1)).abs().mean() < 0.015


def test_probabilities_hold_on_new_rows_when_training_rows_are_separable(on_disk):
    x, y, test, truth = problem(4, 800, count=400, signal=0.07)
    calibrated = fit_calibrated(linear.Svm, on_disk(x), Task(torch.tensor(y), "abcd", 0), None)
    fitted = calibrated.classifier
    assert (fitted.scores(torch.tensor(x)).argmax(1).numpy() == y).mean() > 0.97
    confidence, label = calibrated.probabilities(fitted.scores(torch.tensor(test))).max(1)
    accuracy = (label.numpy() == truth).mean()
    assert accuracy < 0.8
    assert float(confidence.mean()) == pytest.approx(accuracy, abs=0.08)


def test_two_photos_a_class_are_enough_to_be_confident(on_disk):
    x, y, test, _ = problem(20, 100, count=40, signal=1.5)
    calibrated = fit_calibrated(linear.Svm, on_disk(x), Task(torch.tensor(y), "x" * 20, 0), None)
    fitted = calibrated.classifier
    assert calibrated.probabilities(fitted.scores(torch.tensor(test))).amax(1).mean() > 0.9


def test_calibration_error_matches_scikit_learns_curve():
    random = np.random.default_rng(0)
    confidence = random.random(500)
    right = random.random(500) < confidence**2
    gaps = np.abs(np.subtract(*calibration_curve(right, confidence, n_bins=10, strategy="uniform")))
    wanted = gaps @ np.histogram(confidence, 10, (0, 1))[0] / 500
    assert calibration_error(confidence, right) == pytest.approx(wanted)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_average_precision_matches_scikit_learn_with_ties(pairs):
    truth, values = map(np.array, zip((True, 3), *pairs, strict=True))
    wanted = average_precision_score(truth, values)
    assert average_precisions(truth, values.astype(float))[0, 0] == pytest.approx(wanted)
