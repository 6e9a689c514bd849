"""Splits the samples into overlapping regions: k-means, with prototypes in the place of means."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from csim import defaults
from csim.blocks import Array, Work
from csim.fitting.dataset import Dataset
from csim.measures.base import Measure
from csim.model.landmarks import Landmarks
from csim.model.regions import Regions
from csim.samples.base import Samples

# Bounds the encoded copy of the samples that are placed together.
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Partition:
    regions: Regions
    # For each cell its rows, ascending. For each row the cell that suits it best.
    members: list[Array]
    homes: Array


@dataclass(frozen=True)
class CellSizes:
    count: int
    # A cell's rows, over those whose best cell it is.
    overlap: float
    # The rows of a usual cell, and the most that can be landmarks of one.
    usual: int
    most: int

    @property
    def n_prototypes(self) -> int:
        """For each cell. Finding a sample's cell then costs no more than comparing it there."""
        own = min(self.usual / self.count, self.usual / 8)
        return int(np.clip(own, *defaults.CELL_PROTOTYPES))

    @property
    def sample_rows(self) -> int:
        """The rows that place the regions."""
        return self.count * max(3 * self.n_prototypes, defaults.PARTITION_ROWS_PER_CELL)


def partition(
    data: Dataset,
    sample: Dataset,
    measure: Measure,
    sizes: CellSizes,
    random: np.random.Generator,
    work: Work,
) -> Partition:
    """Place the regions on a sample, and share out all the rows."""
    regions = _find_regions(sample, measure, sizes, random, work.quietly())
    return share_out(data, regions, sizes, work)[0]


def share_out(
    data: Dataset, regions: Regions, sizes: CellSizes, work: Work
) -> tuple[Partition, Array]:
    """Share the rows out among the regions. Also return the numbers of those that got any."""
    found = data.map_samples(partial(nearest_cells, regions), work)
    cells, gaps = np.hsplit(found, 2)
    cells = cells.astype(np.int64)
    counts = np.bincount(cells[:, 0], minlength=len(regions))
    # Column by column, so that among equal gaps a cell's own rows come first.
    order = np.lexsort((gaps.T.ravel(), cells.T.ravel()))
    entries = np.split(order, np.cumsum(np.bincount(cells.ravel(), minlength=len(counts)))[:-1])
    lengths = np.maximum(counts, np.minimum(sizes.overlap * counts, sizes.most)).astype(np.int64)
    kept = np.flatnonzero(counts)
    places = [np.divmod(entries[cell][: lengths[cell]], len(cells)) for cell in kept]
    widths = np.array([gaps[rows[-1], ranks[-1]] for ranks, rows in places])
    members = np.ascontiguousarray(regions.members[:, kept])
    regions = Regions(regions.prototypes, members, regions.offsets[kept], widths)
    homes = np.searchsorted(kept, cells[:, 0])
    return Partition(regions, [np.sort(rows) for _, rows in places], homes), kept


def nearest_cells(regions: Regions, samples: Samples, work: Work) -> Array:
    """Return for each sample its best cells, and then their gaps."""
    prototypes, count, quiet = regions.prototypes, len(samples), work.quietly()
    encoded, parts = prototypes.encoded(), []
    step = max(256, _VALUES_AT_ONCE // (samples.width or 1)) if encoded is not prototypes else count
    for first in work.each(range(0, count, step), "placing", " parts"):
        some = (
            samples if step >= count else samples.take(np.arange(first, min(count, first + step)))
        )
        some = prototypes.measure.encoded(some, prototypes.dtype)[1]
        parts.append(np.hstack(regions.nearest(encoded.compare(some, quiet), quiet)))
    return np.vstack(parts)


def _find_regions(
    sample: Dataset, measure: Measure, sizes: CellSizes, random: np.random.Generator, work: Work
) -> Regions:
    plain, samples = measure.encoded(sample.samples, sample.dtype)
    encoded, count = replace(sample, samples=samples), min(sizes.count, len(samples))
    chosen = random.choice(len(samples), (1, count), replace=False)
    for _ in range(defaults.PARTITION_ROUNDS if count > 1 else 0):
        regions = _around(chosen, encoded, plain, work)
        homes = regions.nearest(regions.prototypes.compare(samples, work), work)[0][:, 0]
        order = random.permutation(len(homes))
        order = order[np.argsort(homes[order], kind="stable")]
        groups = np.split(order, np.cumsum(np.bincount(homes, minlength=count))[:-1])
        _even_out(groups, encoded, plain, work)
        chosen = np.column_stack([np.resize(group, sizes.n_prototypes) for group in groups])
    prototypes = sample.as_landmarks(measure, np.unique(chosen))
    regions = _around(chosen, encoded, plain, work)
    return replace(regions, prototypes=replace(prototypes, indices=None))


def _around(chosen: Array, sample: Dataset, measure: Measure, work: Work) -> Regions:
    """Return the regions whose prototypes are the rows in each column."""
    rows, places = np.unique(chosen, return_inverse=True)
    members, zeros = places.reshape(chosen.shape), np.zeros(chosen.shape[1])
    regions = Regions(sample.as_landmarks(measure, rows), members, zeros, zeros)
    values = regions.prototypes.compare(sample.samples.take(rows), work)
    own = np.take_along_axis(regions.means(values).store(work), members, axis=0)
    # Less half the mean among the prototypes, a mean squared distance is that to their mean.
    return replace(regions, offsets=-own.mean(axis=0, dtype=np.float64) / 2)


def _even_out(groups: list[Array], sample: Dataset, measure: Measure, work: Work) -> None:
    """Give up the smallest groups for halves of the largest, while they are too unequal."""
    sizes = np.array([len(group) for group in groups])
    while sizes.min() * defaults.UNEQUAL_CELLS < sizes.max() > 1:
        small, large = sizes.argmin(), sizes.argmax()
        rows = groups[large]
        poles: Landmarks = sample.as_landmarks(measure, np.sort(rows[:2]))
        values = poles.compare(sample.samples.take(rows), work).store(work)
        is_first = (
            np.argsort(np.argsort(values[:, 0] - values[:, 1], kind="stable")) < len(rows) / 2
        )
        groups[large], groups[small] = rows[is_first], rows[~is_first]
        sizes[[large, small]] = len(groups[large]), len(groups[small])
