"""The move-split-merge distance."""

from csim.measures.elastic import ElasticMeasure, Recurrence
from csim.support.constructors import with_parameters
from csim.support.parameters import check_not_negative


@with_parameters
class MSM(ElasticMeasure):
    """Move-split-merge (Stefan et al. 2013): the least cost of editing one series into another.

    Moving a value costs the size of the change. Splitting a step in two, or merging two equal
    ones, costs `cost`. All channels are split and merged together, and their moves add up.

    Parameters
    ----------
    cost : float
        Of a split or a merge, in the units of the values that are compared.
    radius, channels, derivative, max_length, scale_channels
        As in `DTW`.

    Attributes
    ----------
    channel_names_, channel_scales_
        As in `DTW`.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[0, 1, 2]], [[0, 0, 1, 4]], csim.MSM(cost=0.5))
    array([[2.5]])
    """

    cell_cost = 2.3

    cost: float = 1.0
    radius: int | None = None
    channels: str = "last"
    derivative: bool = False
    max_length: int | None = None
    scale_channels: bool = False

    def check_parameters(self) -> None:
        check_not_negative("cost", self.cost)
        super().check_parameters()

    def recurrence(self) -> Recurrence:
        return Recurrence(power=1.0, penalty=float(self.cost), is_msm=True)
