"""Writes vlfeat.npz: seeded inputs, and the Fisher and VLAD vectors that VLFeat gives them.

The tests only read that file. To write it again, install VLFeat 0.9.21 (Debian: libvlfeat-dev):

    python tests/reference/make_vlfeat.py

For N descriptors of D values, and K Gaussians, the file holds these float32 arrays:

    descriptors                   (N, D)
    priors                        (K,)
    means, variances              (K, D); the means are also VLAD's centres
    fisher_raw, fisher_improved   (2, K, D): the gradients for the means, then for the variances
    vlad_raw, vlad_sqrt_intra_l2  (K, D)
"""

import ctypes
from pathlib import Path

import numpy as np

N, D, K = 200, 12, 8

# From VLFeat's headers: generic.h, fisher.h and vlad.h.
TYPE_FLOAT = 1
FISHER_IMPROVED = 3
VLAD_NORMALIZE_COMPONENTS, VLAD_SQUARE_ROOT, VLAD_UNNORMALIZED = 1, 2, 4
vl_size = ctypes.c_ulonglong


def make_inputs():
    """The Gaussians overlap, so that many descriptors are shared between several of them."""
    random = np.random.default_rng(0)
    priors = random.dirichlet(np.full(K, 5))
    means = 0.6 * random.normal(size=(K, D))
    variances = random.uniform(0.5, 1.5, size=(K, D))
    descriptors = 1.2 * random.normal(size=(N, D))
    inputs = {"descriptors": descriptors, "priors": priors, "means": means, "variances": variances}
    return {name: array.astype(np.float32) for name, array in inputs.items()}


def fisher(vlfeat, inputs, flags):
    output = np.empty((2, K, D), np.float32)
    vlfeat.vl_fisher_encode(
        output.ctypes,
        TYPE_FLOAT,
        inputs["means"].ctypes,
        vl_size(D),
        vl_size(K),
        inputs["variances"].ctypes,
        inputs["priors"].ctypes,
        inputs["descriptors"].ctypes,
        vl_size(N),
        flags,
    )
    return output


def vlad(vlfeat, inputs, flags):
    """VLFeat leaves it to its caller to assign each descriptor to the nearest centre."""
    distances = np.linalg.norm(inputs["descriptors"][:, None] - inputs["means"], axis=2)
    assignments = np.eye(K, dtype=np.float32)[distances.argmin(axis=1)]  # (N, K), one-hot
    output = np.empty((K, D), np.float32)
    vlfeat.vl_vlad_encode(
        output.ctypes,
        TYPE_FLOAT,
        inputs["means"].ctypes,
        vl_size(D),
        vl_size(K),
        inputs["descriptors"].ctypes,
        vl_size(N),
        assignments.ctypes,
        flags,
    )
    return output


def main():
    vlfeat = ctypes.CDLL("libvl.so.1")
    vlfeat.vl_get_version_string.restype = ctypes.c_char_p
    inputs = make_inputs()
    np.savez(
        Path(__file__).with_name("vlfeat.npz"),
        **inputs,
        fisher_raw=fisher(vlfeat, inputs, 0),
        fisher_improved=fisher(vlfeat, inputs, FISHER_IMPROVED),
        vlad_raw=vlad(vlfeat, inputs, VLAD_UNNORMALIZED),
        vlad_sqrt_intra_l2=vlad(vlfeat, inputs, VLAD_SQUARE_ROOT | VLAD_NORMALIZE_COMPONENTS),
    )
    print(f"Wrote vlfeat.npz with VLFeat {vlfeat.vl_get_version_string().decode()}.")


if __name__ == "__main__":
    main()
