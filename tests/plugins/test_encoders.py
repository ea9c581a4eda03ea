"""Normalizers and encoders against VLFeat, scikit-image, scikit-learn and plain NumPy."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import fisher_vector
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from eventrec_basics.normalizers import Tdd
from eventrec_basics.taps import Hypercolumn
from eventrec_encoders import gmm, steps
from eventrec_encoders.fisher import Fisher
from eventrec_encoders.pooling import Gem
from eventrec_encoders.vlad import Vlad


def with_state(encoder, **arrays):
    """An encoder with given parameters, and a PCA that does nothing."""
    width = next(array.shape[1] for array in arrays.values() if array.ndim == 2)
    encoder.state = {name: torch.tensor(array).float() for name, array in arrays.items()}
    encoder.state |= {"pca_mean": torch.zeros(width), "pca_axes": torch.eye(width)}
    return encoder


def batch(descriptors):
    return torch.tensor(descriptors).float()[None]


def unit(array, axis=None):
    return array / np.maximum(np.linalg.norm(array, axis=axis, keepdims=True), 1e-12)


def root(array):
    return np.sign(array) * np.sqrt(np.abs(array))


def clusters(seed, count=2000, width=6):
    random = np.random.default_rng(seed)
    centres = 1.5 * random.normal(size=(8, width))
    return centres[random.integers(8, size=count)] + 0.5 * random.normal(size=(count, width))


def close(got, wanted):
    np.testing.assert_allclose(np.asarray(got).ravel(), wanted.ravel(), atol=1e-4, rtol=0)


@pytest.fixture(params=["committed", "shared"])
def vlfeat(request):
    """Inputs with VLFeat's outputs, as tests/reference/make_vlfeat.py describes them."""
    if request.param == "shared":
        return np.load(request.getfixturevalue("shared") / "vlfeat/reference.npz")
    return np.load(Path(__file__).parents[1] / "reference/vlfeat.npz")


def test_fisher_matches_vlfeat(vlfeat):
    fisher = with_state(Fisher(), **{k: vlfeat[k] for k in ("priors", "means", "variances")})
    count = len(vlfeat["descriptors"])
    sums = fisher.accumulate(batch(vlfeat["descriptors"]))
    # Our order is [u1, v1, u2, v2, ...], and VLFeat's is [u1, u2, ..., v1, v2, ...].
    u, v = vlfeat["fisher_raw"].reshape(2, *vlfeat["means"].shape)
    blocks = np.hstack([u, v])
    gradients = fisher.gradients(sums, count)[0].numpy()
    close(gradients, blocks)
    close(unit(root(np.vstack(np.hsplit(gradients, 2)))), vlfeat["fisher_improved"])
    close(fisher.finish(sums, count), unit(unit(root(blocks), axis=1)))


def test_vlad_matches_vlfeat(vlfeat):
    vlad = with_state(Vlad(), centres=vlfeat["means"])
    sums = vlad.accumulate(batch(vlfeat["descriptors"]))
    close(sums, vlfeat["vlad_raw"])
    close(vlad.finish(sums, len(vlfeat["descriptors"])), vlfeat["vlad_sqrt_intra_l2"])


@pytest.mark.parametrize("seed", range(4))
def test_fisher_matches_scikit_image(seed):
    x = clusters(seed)
    mixture = GaussianMixture(5, covariance_type="diag", random_state=0).fit(x)
    fisher = with_state(
        Fisher(), priors=mixture.weights_, means=mixture.means_, variances=mixture.covariances_
    )
    u, v = fisher_vector(x[:200], mixture, improved=False)[5:].reshape(2, 5, 6)
    close(fisher.gradients(fisher.accumulate(batch(x[:200])), 200), np.hstack([u, -v]))


@given(st.integers(0, 1000), st.integers(1, 50), st.integers(1, 9))
def test_vlad_is_the_sum_of_residuals(seed, count, centres):
    random = np.random.default_rng(seed)
    x, codebook = random.normal(size=(count, 4)), random.normal(size=(centres, 4))
    wanted = np.zeros_like(codebook)
    for point in x:
        nearest = np.linalg.norm(codebook - point, axis=1).argmin()
        wanted[nearest] += point - codebook[nearest]
    close(with_state(Vlad(), centres=codebook).accumulate(batch(x)), wanted)


def test_pca_is_scikit_learns_up_to_sign():
    x = clusters(0, count=9000) * np.arange(1, 7)
    ours = steps.project(batch(x)[0], steps.fit_pca(batch(x)[0], 4)).numpy()
    np.testing.assert_allclose(abs(ours), abs(PCA(4, whiten=True).fit_transform(x)), atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_steps_are_scikit_learns():
    x = clusters(1)
    start = {
        "weights_init": np.full(5, 0.2),
        "means_init": x[:5],
        "precisions_init": np.ones((5, 6)),
    }
    theirs = GaussianMixture(
        5, covariance_type="diag", max_iter=6, tol=0, reg_covar=0, **start
    ).fit(x)
    ours = gmm.Mixture(*(torch.tensor(array).float() for array in start.values()))
    for _ in range(6):
        sums, likelihood = gmm.expect(ours, gmm.moments(batch(x)[0]))
        ours, likelihood = gmm.maximise(sums), likelihood / len(x)
    for got, wanted in zip(
        ours, (theirs.weights_, theirs.means_, theirs.covariances_), strict=True
    ):
        np.testing.assert_allclose(got, wanted, atol=1e-3)
    assert likelihood == pytest.approx(theirs.lower_bound_, abs=1e-3)


def test_the_fitted_mixture_is_about_as_likely_as_scikit_learns():
    x = clusters(2, count=6000)
    ours = gmm.fit_mixture(batch(x)[0], 32, 50, 0)
    theirs = GaussianMixture(32, covariance_type="diag", random_state=0).fit(x)
    assert gmm.expect(ours, gmm.moments(batch(x)[0]))[1] / len(x) > theirs.score(x) - 0.05


def test_fisher_has_the_papers_size():
    x = torch.randn(1000, 80, generator=torch.Generator().manual_seed(0))
    fisher = Fisher(steps=2).fit(x, 0)
    vector = fisher.finish(fisher.accumulate(x[None]), 1000)
    assert vector.shape == (1, 2 * 64 * 256)
    assert vector.norm() == pytest.approx(1, abs=1e-4)


def test_gem_is_the_generalised_mean_and_does_not_overflow():
    x = np.random.default_rng(0).uniform(0, 1e4, (20, 3))
    gem = Gem(p=20)
    wanted = (x**20).mean(0) ** (1 / 20)
    np.testing.assert_allclose(gem.finish(gem.accumulate(batch(x)), 20)[0], wanted, rtol=1e-5)


def test_tdd_divides_the_raw_map_by_each_maximum():
    maps = np.random.default_rng(0).uniform(0, 9, (2, 5, 4, 3))
    spatial, channel = Tdd()(torch.tensor(maps).float())
    close(spatial, maps / maps.max((2, 3), keepdims=True))
    close(channel, maps / maps.max(1, keepdims=True))


@pytest.mark.parametrize(("grid", "size"), [("finest", (8, 6)), ("coarsest", (4, 3))])
def test_hypercolumn_stacks_layers_with_equal_length(grid, size):
    stacked = Hypercolumn(grid=grid)([torch.full((1, 4, 8, 6), 900.0), torch.ones(1, 9, 4, 3)])
    assert stacked.shape == (1, 13, *size)
    close(stacked[0, :, 1, 1], np.array([1 / 2] * 4 + [1 / 3] * 9))
