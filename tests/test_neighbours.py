"""Nearest neighbours and k-means, which use faiss only on a GPU."""

import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from sklearn.cluster import KMeans
from torch.nn import functional as F

from eventrec import gpu_neighbours, neighbours


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("count", [1, 6, 40, 500])
def test_nearest_is_a_full_sort(count, monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK_VALUES", 5000)
    monkeypatch.setattr(neighbours, "BLOCK_ROWS", 32)
    queries, known = drawn(600, 8).double(), drawn(90, 8, seed=1).double()
    products, rows = (queries @ known.T).sort(descending=True)
    found = neighbours.nearest(queries, known, count)
    torch.testing.assert_close(found, (products[:, :count], rows[:, :count]))


@pytest.mark.parametrize("size", [1, 3, 5000])
def test_the_index_finds_nearly_all_that_an_exact_search_does(size):
    known, queries = F.normalize(drawn(size, 8)), F.normalize(drawn(300, 8, seed=1))
    products, rows = neighbours.CellIndex(known).nearest(queries, 6)
    wanted, wanted_rows = neighbours.nearest(queries, known, 6)
    assert (rows[:, :size] == wanted_rows).float().mean() > 0.97
    assert (products[:, :size] <= wanted + 1e-6).all()
    assert products[:, size:].isneginf().all()


def test_kmeans_is_scikit_learns():
    rows = drawn(2000, 5).double()
    start = neighbours.kmeans(rows, 12, steps=0, seed=3)
    theirs = KMeans(12, init=start.numpy(), n_init=1, max_iter=8, tol=0).fit(rows.numpy())
    ours = neighbours.kmeans(rows, 12, steps=8, seed=3)
    torch.testing.assert_close(ours, torch.from_numpy(theirs.cluster_centers_))


def test_kmeans_wastes_no_centre_on_repeated_rows():
    rows = torch.cat([torch.zeros(200, 3), drawn(200, 3)])
    assert len(neighbours.kmeans(rows, 8, steps=25, seed=0).unique(dim=0)) == 8
    assert len(neighbours.kmeans(rows[-3:], 8, steps=25, seed=0)) == 3


JOBS = """
import sys
import eventrec
from eventrec.photos import sketches

data, sketches.EXACT_UP_TO = sys.argv[1], 0
recipe = eventrec.make_recipe(backbone="toy", encoder="vlad", classifier="knn")
eventrec.run(data, recipe)
eventrec.duplicates(data)
eventrec.similar(f"{data}/val/parade/00.jpg", data, eventrec.make_recipe(backbone="toy"))
eventrec.review
assert "faiss" not in sys.modules
"""


def test_no_job_on_a_cpu_imports_faiss_whose_openmp_clashes_with_torchs(example):
    subprocess.run([sys.executable, "-c", JOBS, example], check=True)


ON_A_PRETENDED_GPU = """
import faiss, inspect, torch
from eventrec import gpu_neighbours, neighbours

def knn_gpu(resources, queries, known, count, *, metric, device, **limits):
    signature.bind(resources, queries, known, count, metric=metric, device=device, **limits)
    devices.append(device)
    return faiss.knn(queries, known, count, metric)

def results():
    return *neighbours.nearest(rows[:100], rows, 5), neighbours.kmeans(rows, 7, 5, seed=0)

torch.manual_seed(0)
rows, devices, gpu_neighbours.LEAST_WORK = torch.randn(500, 8), [], 0
wanted, signature = results(), inspect.signature(faiss.knn_gpu)
torch.cuda.get_device_capability = lambda _: (9, 0)
if not faiss.get_num_gpus():
    gpu_neighbours.use_gpu(1)
    torch.testing.assert_close(results(), wanted)

faiss.knn_gpu, gpu_neighbours._resources = knn_gpu, object
gpu_neighbours.use_gpu(1)
torch.testing.assert_close(results(), wanted)
assert devices == [1] * 6
"""


@pytest.mark.skipif(not find_spec("faiss"), reason="needs faiss")
def test_faiss_finds_the_same_neighbours_and_centres():
    """Its search for CPUs stands in for the one for GPUs."""
    subprocess.run([sys.executable, "-c", ON_A_PRETENDED_GPU], check=True)


@pytest.mark.parametrize("capability", [(6, 1), (10, 0), (12, 0)])
def test_faiss_gets_no_gpu_that_it_has_no_kernels_for(capability, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    gpu_neighbours.use_gpu(0)
    assert gpu_neighbours._gpu is None
