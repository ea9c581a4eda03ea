"""Linear classifiers (section 3.5). Whatever the solver, the state is weights and a bias."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from eventrec.plugin import Positive, Rows, State
from eventrec_classifiers.span import MAX_GRAM_ROWS, compact
from eventrec_classifiers.streaming import fit_streaming

# With more rows than this, the Gram matrix is used only if it is at most 4 times the rows' size.
SMALL_GRAM_ROWS = 8000


class _Linear:
    state: State

    def scores(self, vectors: Tensor) -> Tensor:
        return torch.addmm(self.state["bias"], vectors, self.state["weight"].T)


class Svm(_Linear):
    """One linear SVM for each class against the rest, on one Gram matrix or else streamed.

    C: the weight of the hinge loss against the regulariser.
    """

    def __init__(self, C: Positive = 1.0):
        self.C = C
        self.state = {}

    def fit(self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int) -> Self:
        if len(rows) > min(MAX_GRAM_ROWS, max(SMALL_GRAM_ROWS, 4 * sum(rows.widths))):
            self.state = fit_streaming(rows, labels, len(classes), self.C, seed)
            return self
        from sklearn import config_context  # only fitting needs scikit-learn
        from sklearn.svm import SVC

        gram, y = rows.gram().numpy(), labels.numpy()
        duals, bias = np.zeros((len(classes), len(rows))), np.zeros(len(classes))

        def against_rest(k: int) -> None:
            with config_context(assume_finite=True):  # else it scans the matrix for every class
                solver = SVC(C=self.C, kernel="precomputed").fit(gram, y == k)
            duals[k, solver.support_] = solver.dual_coef_[0]
            bias[k] = solver.intercept_[0]

        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            list(pool.map(against_rest, range(len(classes))))
        weight = rows.combine(torch.from_numpy(duals))
        self.state = {"weight": weight, "bias": torch.from_numpy(bias).float()}
        return self


class Logistic(_Linear):
    """Multinomial logistic regression with an L2 penalty.

    C: the weight of the loss against the penalty. Vectors of unit length want a large one.
    """

    def __init__(self, C: Positive = 100.0):
        self.C = C
        self.state = {}

    def fit(self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        solver = LogisticRegression(alpha=1 / self.C, max_iter=2000, tol=1e-5)
        x, expand = compact(rows)
        self.state = _state(_fit_solver(solver, x, labels))
        self.state["weight"] = expand(self.state["weight"])
        return self


def _fit_solver(solver: Any, x: Tensor, labels: Tensor) -> Any:
    from threadpoolctl import threadpool_limits

    # NumPy's and SciPy's idle threads spin against each other, which takes up to ten times as long.
    with warnings.catch_warnings(), threadpool_limits(1, "blas"):
        warnings.filterwarnings("ignore", "The number of unique classes")  # few photos a class
        return solver.fit(x.numpy(), labels.numpy())


def _state(solver: Any) -> State:
    """With two classes scikit-learn keeps one row; each class gets half of it, signed."""
    weight, bias = torch.tensor(solver.coef_).float(), torch.tensor(solver.intercept_).float()
    if len(weight) == 1:
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    return {"weight": weight, "bias": bias}
