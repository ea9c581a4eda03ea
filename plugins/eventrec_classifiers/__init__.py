"""Classifiers over photos' vectors."""

from eventrec.plugin import Component, hookimpl

_CLASSIFIERS = (
    ("text-prior", "Logistic regression from the class names onwards", "text_prior:TextPrior"),
    ("svm", "Linear SVM by LIBSVM, one class against the rest: the paper's", "linear:Svm"),
    ("logistic", "Multinomial logistic regression", "linear:Logistic"),
    ("knn", "Weighted vote of the nearest training photos", "knn:Knn"),
    ("softmax", "A fine-tuned network's own class probabilities", "softmax:Softmax"),
)


@hookimpl
def eventrec_components() -> list[Component]:
    return [Component("classifier", n, text, f"{__name__}.{cls}") for n, text, cls in _CLASSIFIERS]
