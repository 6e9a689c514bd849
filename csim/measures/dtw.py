"""Dynamic time warping."""

from csim.measures.elastic import ElasticMeasure, Recurrence
from csim.support.constructors import with_parameters


@with_parameters
class DTW(ElasticMeasure):
    """Dynamic time warping: the root of the least sum of squared differences along a path that
    pairs up the steps of two series, in order.

    A series has the shape (time,) or (time, channels), and any length. NaN at its end is padding.

    Parameters
    ----------
    radius : int or None
        How many steps the path may stray from the diagonal, beyond the difference in lengths.
        None sets no limit.
    channels : "last" or "first"
        With "first", a series has the shape (channels, time), as in aeon and sktime.
    derivative : bool
        Whether to compare slopes in place of values.
    max_length : int or None
        A longer series is first averaged down to this many steps, which `radius` then counts.
    scale_channels : bool
        Whether to divide each channel by its standard deviation over the training series.

    Attributes
    ----------
    channel_names_ : tuple or None
        Those of the training series. Later series with named channels are matched to them.
    channel_scales_ : ndarray or None
        What each channel is divided by.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[0, 1, 2]], [[0, 0, 1, 4]], csim.DTW())
    array([[2.]])
    """

    radius: int | None = None
    channels: str = "last"
    derivative: bool = False
    max_length: int | None = None
    scale_channels: bool = False

    def recurrence(self) -> Recurrence:
        return Recurrence(power=2.0, penalty=0.0)
