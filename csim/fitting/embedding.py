"""The fit of a transformer."""

from contextlib import ExitStack
from dataclasses import replace

from csim.blocks import Blocks
from csim.blocks.storage import cache_values
from csim.fitting.dataset import Dataset
from csim.fitting.measure_choice import choose_measure
from csim.fitting.memory import count_features, require_covariance
from csim.fitting.placement import Placement
from csim.fitting.settings import Settings
from csim.fitting.transfers import Transfers, needs_summary
from csim.model.features import EmbeddingModel, FeatureMap, Pairs, Singles
from csim.solvers.source import LocalSource
from csim.solvers.targets import Targets
from csim.solvers.whitening import fit_whitening
from csim.support.parameters import make_generator
from csim.tasks import Classes


def fit_embedding(
    data: Dataset,
    settings: Settings,
    transfers: Transfers,
    whiten: bool,
    files: ExitStack,
    reused: bool,
) -> tuple[EmbeddingModel, Blocks]:
    """Return the model and the training values, which last as long as `files` is open."""
    if whiten:
        require_covariance(count_features(data, settings))
    measure, work = choose_measure(data, settings), settings.work
    if settings.n_pairs is None or settings.pairs is not None:  # Labels served only the measure.
        data = replace(data, task=None, labels=None)
    placement = Placement(data, settings, measure, make_generator(settings.random_state))
    landmarks, values = placement.place()
    if (
        placement.is_costly
        and [reused, whiten, needs_summary(transfers.options[0])].count(True) > 1
    ):
        values = cache_values(values, True, files, work)[0]
    rows = data.landmark_rows(landmarks)
    (option,) = transfers.fit(LocalSource(values, work), measure.sign, rows)
    embedding = Singles(len(landmarks)) if landmarks.pairs is None else Pairs(landmarks.pairs)
    features, whitening = FeatureMap(embedding, option.fitted), None
    if whiten:
        source = LocalSource(features.apply(values, work).densified(), work)
        whitening = fit_whitening(source, Targets.none(values.n_rows), True, placement.random)
    task = data.task if isinstance(data.task, Classes) else None
    return EmbeddingModel(landmarks, features, option.transfer, whitening, task), values
