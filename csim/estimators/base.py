"""What all models on landmarks share: reading samples, and comparing them with the landmarks."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from csim.blocks import Array, Blocks
from csim.estimators.contract import (
    check_feature_names,
    check_n_features,
    realign,
    require_fitted,
    require_samples,
)
from csim.estimators.prepared import PreparedLandmarks
from csim.features.placement import Landmarks, Placement
from csim.inputs.frames import check_same_columns, is_frame
from csim.inputs.matrices import natural_dtype
from csim.limits import MOST_LANDMARKS, check_limit
from csim.linear.problem import Targets
from csim.parameters import check_count, check_dtype, is_word, make_generator
from csim.runtime import Work
from csim.similarities.measure import Measure, Samples
from csim.similarities.names import as_measure
from csim.similarities.precomputed import Precomputed
from csim.similarities.scales import ScaledMeasure
from csim.storage import read_max_memory
from csim.tuning.folds import make_folds
from csim.tuning.measure_choice import MeasureChoice
from csim.tuning.pilot import Pilot

_USUAL_PAIRS = 256


class MeasureModel(BaseEstimator):
    similarity: Any
    dtype: Any
    n_jobs: int | None
    verbose: bool

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `similarity__gamma` works with a measure's name too.

        Parameters
        ----------
        **params : values by name

        Returns
        -------
        self
        """
        similarity = params.get("similarity", self.similarity)
        if isinstance(similarity, str) and any(key.startswith("similarity__") for key in params):
            params["similarity"] = as_measure(similarity)
        super().set_params(**params)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        realign(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Tags are asked for before the parameters are checked.
        with suppress(ValueError, ImportError):
            given = self.similarity
            measure = given if isinstance(given, Measure) else as_measure(given)
            measure._describe_input(tags.input_tags)
        return tags

    @property
    def _work(self) -> Work:
        return Work(self.n_jobs, self.verbose)

    def _read_training(self, X: Any) -> Samples:
        """Also fits the measure, and fixes the precision and the columns of later input."""
        measure = as_measure(self.similarity, X)
        dtype = check_dtype(self.dtype)
        self._dtype = natural_dtype(X) if dtype is None else dtype
        check_feature_names(self, X, reset=True)
        samples = measure._read(X, self._dtype, "X", self._work)
        require_samples(measure._count(samples))
        self.similarity_ = measure._fitted_on(samples, self._work)
        if (width := measure._width(samples)) is not None:
            self.n_features_in_ = width
        return samples

    def _learn_scale(self, samples: Samples, targets: Targets, strata: Array | None) -> None:
        """For a model that has no validation of its own."""
        if self.similarity_._needs_labels:
            random = make_generator(getattr(self, "random_state", 0))
            usable = (
                np.ones(len(targets.values), bool)
                if targets.weights is None
                else targets.weights > 0
            )
            folds = make_folds("auto", None, strata, None, usable, random, None)
            self._choose_measure(samples, Pilot.drawn(targets, None, folds, None, random))

    def _choose_measure(self, samples: Samples, pilot: Pilot) -> None:
        measure, choice = self.similarity_, MeasureChoice(samples, self._dtype, pilot, self._work)
        if pilot.folds:
            learns = measure._needs_labels
            measure = choice.with_learned_scale(measure) if learns else choice.automatic(measure)
        self.similarity_ = measure
        if isinstance(measure, ScaledMeasure) and measure.feature_scale_ is not None:
            some = np.linspace(0, measure._count(samples) - 1, 2000).astype(np.int64)
            sizes = measure._importances(measure._take_landmarks(samples, np.unique(some)))
            self.feature_importances_ = sizes / sizes.sum() if sizes.any() else sizes
            measure.feature_importances_ = self.feature_importances_

    def _keep(self, landmarks: Landmarks) -> Landmarks:
        self.landmarks_ = landmarks.samples
        self.landmark_indices_ = landmarks.indices
        self._prepared = PreparedLandmarks()
        return landmarks

    def _keep_only(self, positions: Array) -> None:
        indices = None if self.landmark_indices_ is None else self.landmark_indices_[positions]
        if isinstance(self.similarity_, Precomputed):
            self._keep(Landmarks(indices, indices))
        else:
            self._keep(
                Landmarks(self.similarity_._take_landmarks(self.landmarks_, positions), indices)
            )

    def _compare(self, X: Any, work: Work) -> Blocks:
        """New samples against the landmarks."""
        samples = self._read_new(X, work)
        return self._prepared.compare(self.similarity_, samples, self.landmarks_, self._dtype, work)

    def _read_new(self, X: Any, work: Work) -> Samples:
        require_fitted(self, "similarity_")
        measure = self.similarity_
        if isinstance(measure, Precomputed):
            samples = self._read_precomputed(X)
        else:
            check_feature_names(self, X, reset=False)
            samples = measure._read(X, self._dtype, "X", work)
            if (width := measure._width(samples)) is not None:
                check_n_features(self, width)
        return samples

    def _read_precomputed(self, X: Any) -> Array:
        names = getattr(self, "feature_names_in_", None)
        n_landmarks = len(self.landmarks_)
        values: Array = self.similarity_._read(X, self._dtype, "X", self._work)
        n_rows = values.shape[0]
        if values.shape[1] == self.n_features_in_:
            check_feature_names(self, X, reset=False)
        elif values.shape[1] != n_landmarks:
            raise ValueError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: the shape must be "
                f"{(n_rows, self.n_features_in_)}, or {(n_rows, n_landmarks)} for only "
                "the columns in landmark_indices_."
            )
        elif names is not None and is_frame(X):
            check_same_columns(names[self.landmarks_], X, "X", "the landmarks")
        return values


class LandmarkModel(MeasureModel):
    n_landmarks: Any
    landmarks: Any
    max_memory: Any
    random_state: Any

    @property
    def _work(self) -> Work:
        return Work(self.n_jobs, self.verbose, read_max_memory(self.max_memory))

    def _placement(
        self, samples: Samples, labels: Array | None = None, weights: Array | None = None
    ) -> Placement:
        n_samples = self.similarity_._count(samples)
        return Placement(
            measure=self.similarity_,
            samples=samples,
            columns=getattr(self, "feature_names_in_", None),
            dtype=self._dtype,
            labels=labels,
            usable=np.ones(n_samples, bool) if weights is None else weights > 0,
            random=make_generator(self.random_state),
            work=self._work,
        )


class PairModel(LandmarkModel):
    n_pairs: Any
    pairs: Any
    pairs_: Array

    @property
    def _pair_count(self) -> int:
        auto = is_word(self.n_pairs, "auto")
        count = _USUAL_PAIRS if auto else check_count("n_pairs", self.n_pairs, "'auto'")
        check_limit(count, MOST_LANDMARKS, "The model", "pairs")
        return count

    def _drop_unused_pairs(self, used: Array) -> None:
        """Keeps the landmarks of the pairs in this mask. Other pairs repeat the first one."""
        kept, positions = np.unique(self.pairs_[used], return_inverse=True)
        self._keep_only(kept if len(kept) else np.zeros(1, np.int64))
        self.pairs_ = np.zeros_like(self.pairs_)
        self.pairs_[used] = positions.reshape(-1, 2)

    def _place_pairs(self, placement: Placement, positives: Array, mask: Any) -> Landmarks:
        """Sets `pairs_`: the user's own, or a run of drawn ones for each positive class."""
        count = self._pair_count
        if self.pairs is None:
            landmarks, self.pairs_ = placement.drawn_pairs(
                self.landmarks, self.n_landmarks, mask, count, positives
            )
        else:
            landmarks, self.pairs_ = placement.given_pairs(self.pairs, mask)
        return self._keep(landmarks)
