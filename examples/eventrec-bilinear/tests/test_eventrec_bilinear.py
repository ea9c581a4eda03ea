import numpy as np
import torch
from eventrec_bilinear.encoder import Bilinear
from scipy.linalg import sqrtm

from eventrec import testing


def test_conformance():
    testing.check("encoder", "bilinear")


def test_it_is_scipys_square_root():
    x = torch.randn(200, 4, generator=torch.Generator().manual_seed(0))
    encoder = Bilinear().fit(x, seed=0)
    covariance = np.cov((x @ encoder.state["axes"])[:50].T, bias=True)
    shift = ((x[:50].mean(0) - x.mean(0)) @ encoder.state["axes"]).numpy()
    wanted = sqrtm(covariance + np.outer(shift, shift))[np.triu_indices(4)]
    assert np.allclose(encoder.finish(encoder.accumulate(x[None, :50]), 50)[0], wanted, atol=1e-5)
