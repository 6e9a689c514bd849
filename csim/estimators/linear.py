"""The base of the linear estimators on landmarks: parameters in, one fit, attributes out."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from csim.blocks import Array
from csim.estimators.base import LandmarkEstimator, adopt, model_of, read_training, set_model
from csim.estimators.embeddings import LandmarkEmbedding
from csim.estimators.explanation import Explanation, explain_cells, explain_scores, with_details
from csim.estimators.trust import novelty_of, scores_and_noise, trust_of
from csim.estimators.warm import is_same, snapshot
from csim.fitting.dataset import Dataset
from csim.fitting.folds import check_cv_parameter
from csim.fitting.pair_memory import PairMemory
from csim.fitting.pipeline import fit_linear_model
from csim.fitting.settings import (
    LinearSettings,
    Settings,
    check_alphas,
    check_scoring,
    check_whiten,
)
from csim.fitting.transfers import Transfers
from csim.model.cells import CellEmbedding, CellModel
from csim.model.features import EmbeddingModel
from csim.model.linear import LinearModel
from csim.samples.base import Samples
from csim.support.constructors import with_keywords
from csim.support.parameters import check_count, check_flag, check_not_negative, is_word
from csim.tasks import Classes, Labels, Task
from csim.tasks.labels import require_y


@with_keywords
class LinearEstimator(LandmarkEstimator[LinearModel | CellModel]):
    transfer: Any = "auto"
    loss: str = "auto"
    penalty: str = "l2"
    alpha: Any = "auto"
    radius: float | None = None
    fit_intercept: bool = True
    solver: str = "auto"
    whiten: bool | str = "auto"
    max_iter: int = 5000
    tol: float | str | None = "auto"
    cv: Any = "auto"
    scoring: Any = None

    def _read_labels(
        self, y: Any, n_samples: int, sample_weight: Any, qid: Any
    ) -> tuple[Task, Labels]:
        raise NotImplementedError

    def _settings(self, shared: Settings) -> LinearSettings:
        own = self.get_params(deep=False)
        epsilon, n_nonzero = own.get("epsilon", 0), own.get("n_nonzero")
        n_cells = own.get("n_cells", 1)
        return LinearSettings(
            **vars(shared),
            transfers=Transfers.checked(self.transfer, shared.n_pairs is not None),
            alphas=check_alphas(self.alpha),
            per_class=check_flag("per_class", own.get("per_class", False)),
            penalty=self.penalty,
            epsilon=None
            if is_word(epsilon, "auto")
            else check_not_negative("epsilon", epsilon, "'auto'"),
            radius=self.radius,
            fit_intercept=self.fit_intercept,
            n_nonzero=None if n_nonzero is None else check_count("n_nonzero", n_nonzero, "None"),
            solver=self.solver,
            whiten=check_whiten(self.whiten, shared.n_pairs is None),
            is_loss_automatic=is_word(self.loss, "auto"),
            is_alpha_automatic=is_word(self.alpha, "auto"),
            is_whiten_automatic=is_word(self.whiten, "auto"),
            n_cells=None if is_word(n_cells, "auto") else check_count("n_cells", n_cells, "'auto'"),
            max_iter=self.max_iter,
            tol=self.tol,
            cv=check_cv_parameter(self.cv),
            scorer=check_scoring(self.scoring),
        )

    def _earlier_fit(self) -> tuple[LinearModel | CellModel | None, bool, PairMemory | None]:
        """Return the model whose measure to keep, whether to keep its choices, and its values."""
        if not check_flag("warm_start", getattr(self, "warm_start", False)):
            return None, False, None
        before, now = getattr(self, "_fitted_with", None), snapshot(self)
        if before is None or not is_same(before[0], now[0]):
            return None, False, PairMemory()
        memory = PairMemory(getattr(self, "_memory", PairMemory()).earlier)
        return self._model, is_same(before[1], now[1]), memory

    def _attributes(
        self, model: LinearModel | CellModel, inputs: dict[str, object]
    ) -> dict[str, object]:
        attributes, transfer = super()._attributes(model, inputs), model.report.transfer
        if model.landmarks.pairs is None and not isinstance(transfer, list):
            shared = {name: getattr(self, name) for name in LandmarkEmbedding().get_params()}
            shared.update(transfer=transfer, whiten=False)
            embedding = LandmarkEmbedding(**shared)
            features = (
                CellEmbedding(model.landmarks, model.cells, transfer)
                if isinstance(model, CellModel)
                else EmbeddingModel(model.landmarks, model.heads[0].features, transfer)
            )
            set_model(embedding, features, inputs)
            attributes["embedding_"] = embedding
        if hasattr(self, "warm_start"):
            attributes["_fitted_with"] = snapshot(self)
        if isinstance(model.task, Classes):
            attributes["loss_"] = model.task.loss
        if hasattr(self, "n_cells"):
            attributes["n_cells_"] = len(model.cells) if isinstance(model, CellModel) else 1
        return attributes

    def explain(self, X: Any, *, centered: bool = False) -> Explanation:
        """Split each score into what every landmark, or pair of landmarks, adds to it.

        Parameters
        ----------
        X : samples that the measure takes
        centered : bool
            Whether to count from a typical training sample's features, and not from 0. That
            sample's score then takes the place of `intercept_`. With cells it is typical of each
            sample's own cells, so the intercept has a row for each sample.

        Returns
        -------
        Explanation
            It prints as a table, and has `scores`, `contributions`, `parts` and `top(k)`. For time
            series it has `closest(sample)` and `shapelets(sample, k)`.
        """
        model, work = model_of(self), self._work.quietly()
        samples = self._read_new(X, work)
        if isinstance(model, CellModel):
            explained = explain_cells(self, model, samples, centered, work)
        else:
            explained = self._explain_heads(model, samples, centered)
        return with_details(explained, model, samples, work)

    def novelty(self, X: Any) -> Array:
        """Return how unlike the training samples each of these is, from 0 to 1.

        It is the share of held-out training samples that are more familiar. So under any measure,
        about 5% of ordinary samples score above 0.95.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        trust, work = trust_of(self, "novelty"), self._work
        return novelty_of(model_of(self), trust, self._read_new(X, work), work)

    def _scores_and_noise(self, X: Any) -> tuple[Array, Array]:
        return scores_and_noise(model_of(self), self._read_new(X, self._work), self._work)

    def _explain_heads(self, model: LinearModel, samples: Samples, centered: bool) -> Explanation:
        values = model.landmarks.compare(samples, self._work).stored(self._work)
        work, features = self._work.quietly(), []
        for head in model.heads:
            features += [head.features.apply(values, work).store(work)] * len(head.problems)
        centres = np.array([head.centre * centered for head in model.heads for _ in head.problems])
        return explain_scores(self, features, centres, values.in_memory(work), model.intercept)

    def _scores(self, X: Any) -> Array:
        model, work = model_of(self), self._work
        return model.scores_of(self._read_new(X, work), work)


Linear = TypeVar("Linear", bound=LinearEstimator)


def fit_linear(
    estimator: Linear,
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any = None,
    landmark_mask: Any = None,
    qid: Any = None,
    extend: Callable[[Dataset], Dataset] = lambda data: data,
) -> Linear:
    """Fit an estimator. If X is a sample of a larger data set, `extend` gives the whole."""
    require_y(y, estimator)
    last, keeps_choices, memory = estimator._earlier_fit()
    kept = None if last is None or last.landmarks.measure.n_matrices else last.landmarks.measure
    data, shared = read_training(estimator, X, landmark_mask, kept)
    task, labels = estimator._read_labels(y, len(data.samples), sample_weight, qid)
    data = extend(data.labelled(task, labels, groups))
    shared = replace(shared, memory=memory if data.is_local else None)
    settings = replace(estimator._settings(shared), last=last, keeps_choices=keeps_choices)
    adopt(estimator, fit_linear_model(data, settings), data)
    estimator.__dict__.pop("_memory", None)
    if memory is not None:
        estimator.__dict__["_memory"] = PairMemory(memory.kept)
    return estimator
