"""Fitting the mixture and encoding with it, on ResNet-18's descriptors of real photos."""

import ctypes
import ctypes.util
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

import eventrec
from benchmarks.bench import Bench, Row, medians, timed
from eventrec.inference.options import RunOptions
from eventrec.model.opening import open_pipeline
from eventrec_encoders import gmm, steps
from eventrec_encoders.fisher import Fisher

SAMPLE, PHOTO, WIDTH, GAUSSIANS = 100_000, 5880, 64, 256  # PHOTO: 30 crops of 14 x 14


def rows(bench: Bench) -> Iterator[Row]:
    x, unseen = _descriptors(bench).split([SAMPLE, PHOTO])
    ours, mixture = timed(lambda: gmm.fit_mixture(x, GAUSSIANS, Fisher().steps, 0))
    likelihood = gmm.expect(mixture, gmm.moments(x))[1] / len(x)
    theirs, fitted = _fit_until(x.numpy(), likelihood)
    result = f"log-likelihood {likelihood:.2f} against {fitted.score(x.numpy()):.2f}"
    title = f"GMM fit, {SAMPLE:,} x {WIDTH}, K = {GAUSSIANS}"
    yield Row(title, ours, "scikit-learn, stopped at the same likelihood", theirs, result)

    fisher, array = Fisher(), unseen.numpy()
    parts = [np.float32(a) for a in (fitted.weights_, fitted.means_, fitted.covariances_)]
    fisher.state = gmm.Mixture(*map(torch.tensor, parts))._asdict()
    fisher.state |= {"pca_mean": torch.zeros(WIDTH), "pca_axes": torch.eye(WIDTH)}
    others = {"scikit-image": lambda: fisher_vector(array, fitted, improved=True)}
    if library := ctypes.util.find_library("vl"):  # Debian's libvlfeat1
        vl = ctypes.CDLL(library)
        others["VLFeat"] = lambda: _vlfeat(vl, array, *parts)
    for name, call in others.items():
        # In turns of many calls, since one library's idle threads slow the other for a while.
        (ours,) = medians([lambda: fisher.finish(fisher.accumulate(unseen[None]), PHOTO)], 100)
        yield Row(f"Fisher encoding, {PHOTO:,} x {WIDTH}", ours, name, medians([call], 50)[0])


def _descriptors(bench: Bench) -> torch.Tensor:
    recipe = eventrec.make_recipe(backbone="timm:resnet18.a1_in1k", tap="layer3", normalizer="l2")
    pipeline = open_pipeline(recipe, RunOptions("cpu", "float32", cache=False))
    found: list[torch.Tensor] = []
    batches = pipeline.extractor(None).batches(bench.split("train")[::4])
    while sum(map(len, found)) < SAMPLE + PHOTO:
        found += [x[0].flatten(0, 1) for x in pipeline.streams[0].descriptors(next(batches))]
    x = torch.cat(found)[: SAMPLE + PHOTO]
    return steps.project(x, steps.fit_pca(x, WIDTH))


def _fit_until(x: Any, likelihood: float) -> tuple[float, Any]:
    """The time of the fewest steps that reach the likelihood, with the library's other defaults."""

    def mixture(steps: int) -> Any:
        return GaussianMixture(GAUSSIANS, covariance_type="diag", max_iter=steps, random_state=0)

    with warnings.catch_warnings(action="ignore"):
        bounds = mixture(100).fit(x).lower_bounds_
        needed = next((n for n, bound in enumerate(bounds) if bound >= likelihood), len(bounds))
        return timed(lambda: mixture(max(1, needed)).fit(x))


def _vlfeat(vl: ctypes.CDLL, x: Any, priors: Any, means: Any, variances: Any) -> Any:
    code, size = np.empty(2 * means.size, np.float32), ctypes.c_ulonglong
    single, improved = 1, 3
    vl.vl_fisher_encode(
        *(code.ctypes, single, means.ctypes, size(WIDTH), size(GAUSSIANS)),
        *(variances.ctypes, priors.ctypes, x.ctypes, size(len(x)), improved),
    )
    return code
