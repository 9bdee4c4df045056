"""The fuzzy learner as scikit-learn's estimators."""

# mypy: disable-error-code="misc"
from typing import Any, Self

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.fuzzy.inference import strengths_by_row
from kosumi.kernel.fuzzy.system import FuzzySystem
from kosumi.learner.fuzzy.fitting import MAX_RULES, fit
from kosumi.learner.fuzzy.tables import Attribute, LabelledTable
from kosumi.learner.fuzzy.tuner import class_shares

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as problem:
    raise ImportError(
        "the estimators need scikit-learn: pip install 'kosumi[sklearn]'"
    ) from problem


class _FuzzyEstimator(BaseEstimator):
    def __init__(
        self, max_rules: int = MAX_RULES, terms: int | None = None, random_state: int | None = 0
    ) -> None:
        self.max_rules, self.terms, self.random_state = max_rules, terms, random_state

    def _fit(self, table: Array, wanted: Array, name: object, labels: list[str]) -> Self:
        names = [*getattr(self, "feature_names_in_", (f"x{i}" for i in range(table.shape[1])))]
        name = name if isinstance(name, str) and name not in names else "target"
        inputs, goal = (
            [*map(Attribute, names, table.T)],
            Attribute(name, wanted.astype(float), labels),
        )
        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        model = fit(
            LabelledTable(inputs, goal, np.arange(len(table))), self.max_rules, self.terms, seed
        )
        self.system_, self.rules_ = FuzzySystem(model), [*map(str, model.rules)]
        self._columns = [names.index(variable.column) for variable in model.inputs]
        return self

    def _strengths(self, table: Any) -> tuple[Array, Array, Array]:
        check_is_fitted(self)
        table = validate_data(self, table, reset=False, dtype=float)
        return strengths_by_row(self.system_.flattened.layout, table[:, self._columns])


class FuzzyClassifier(ClassifierMixin, _FuzzyEstimator):
    """After `fit`, `system_` is the FuzzySystem, and `rules_` has its rules as text."""

    def fit(self, X: Any, y: Any) -> Self:
        table, classes = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(classes)
        self.classes_, places = np.unique(classes, return_inverse=True)
        return self._fit(table, places, getattr(y, "name", None), [*map(str, self.classes_)])

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the rules' strength."""
        conclusions = self._strengths(X)[2]
        return class_shares(self.system_.model, self.system_.flattened.layout, conclusions, 0)

    def predict(self, X: Any) -> Array:
        given = self._strengths(X)[0]
        return np.asarray(
            self.classes_[(given == [*self.system_.model.outputs[0].codes.values()]).argmax(axis=1)]
        )


class FuzzyRegressor(RegressorMixin, _FuzzyEstimator):
    """After `fit`, `system_` is the FuzzySystem, and `rules_` has its rules as text."""

    def fit(self, X: Any, y: Any) -> Self:
        table, wanted = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        return self._fit(table, wanted, getattr(y, "name", None), [])

    def predict(self, X: Any) -> Array:
        return self._strengths(X)[0][:, 0]
