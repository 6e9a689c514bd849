# Nothing is converted: an array must have the exact dtype, and a contiguous last axis.
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, type_check_only

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
# (values, whether they are class numbers, weights, each problem's class or column)
TargetArrays: TypeAlias = tuple[_Array, bool, _Array | None, _Array]

# (offsets, columns, values, width)
SparseArrays: TypeAlias = tuple[_Array, _Array, _Array, int]
# (offsets, a row of items for each step, self-scores)
SequenceArrays: TypeAlias = tuple[_Array, _Array, _Array | None]
# (weights, mean weights, scalars, steps taken)
_PegasosState: TypeAlias = tuple[_Array, _Array, _Array, int]

compiler: str

class NotFinite(Exception): ...

class Run:
    def __init__(self, threads: int, report: Callable[[int], object] | None = None) -> None: ...
    @property
    def done(self) -> int: ...

def has_openmp() -> bool: ...
def max_threads() -> int: ...
def available_levels() -> list[str]: ...
def active_level() -> str: ...
def use_level(name: str, /) -> None: ...

class Producer: ...

class Curve:
    __members__: ClassVar[dict[str, Curve]]
    linear: ClassVar[Curve]
    exp: ClassVar[Curve]
    log: ClassVar[Curve]
    clip: ClassVar[Curve]
    sign: ClassVar[Curve]

def stored(values: _Array, rows: _Array | None, cols: _Array | None, /) -> Producer: ...
def stored_sparse(matrix: SparseArrays, absent: float, /) -> Producer: ...
def sort_rows(matrix: SparseArrays, columns: _Array, values: _Array, run: Run, /) -> bool: ...
def transferred(
    values: Producer, curve: Curve, slope: float, offset: float, ceiling: float, gain: float
) -> Producer: ...
def summed(terms: tuple[Producer, ...], /) -> Producer: ...
def pair_differences(values: Producer, first: _Array, second: _Array, /) -> Producer: ...
def projected(
    values: Producer, weights: _Array, centre: _Array | None, bias: _Array | None, /
) -> Producer: ...

@type_check_only
class DenseLandmarks:
    def against(self, samples: _Array, /) -> Producer: ...

class DenseLandmarks32(DenseLandmarks): ...
class DenseLandmarks64(DenseLandmarks): ...

MOST_BYTE_FEATURES: int

@type_check_only
class ByteLandmarks:
    def against(self, samples: _Array, is_signed: bool, /) -> Producer: ...

class ByteLandmarks32(ByteLandmarks): ...
class ByteLandmarks64(ByteLandmarks): ...

def prepare_bytes(
    formula: str,
    constants: dict[str, float],
    landmarks: _Array,
    is_signed: bool,
    single: bool,
    run: Run,
    /,
) -> ByteLandmarks: ...

@type_check_only
class FingerprintLandmarks:
    def against(self, samples: _Array | SparseArrays, /) -> Producer: ...

class FingerprintLandmarks32(FingerprintLandmarks): ...
class FingerprintLandmarks64(FingerprintLandmarks): ...

def prepare_fingerprints(
    formula: str, landmarks: _Array | SparseArrays, single: bool, run: Run, /
) -> FingerprintLandmarks | None: ...
def prepare_dense(
    formula: str,
    constants: dict[str, float],
    feature_scale: _Array | None,
    landmarks: _Array,
    run: Run,
    /,
) -> DenseLandmarks: ...
def store(values: Producer, out: _Array, run: Run, /) -> None: ...
def all_finite(values: _Array, run: Run, /) -> bool: ...
def summarize(values: Producer, run: Run, /) -> tuple[float, float, float, float]: ...
def sum_moments(values: Producer, weights: _Array | None, shift: _Array, run: Run, /) -> _Array: ...

class Selector:
    def __init__(self, ranks: _Array, sign: float, farthest: bool, /) -> None: ...
    def add(self, chosen: int, column: _Array, /) -> None: ...
    def exclude(self, samples: _Array, /) -> None: ...
    def best(self) -> int: ...

class Loss:
    def __init__(self, name: str, epsilon: float, /) -> None: ...

class PegasosSettings:
    def __init__(
        self, loss: Loss, radius: float, fit_intercept: bool, row_length: float
    ) -> None: ...

def shuffles(rows: int, epochs: int, seed: int, /) -> _Array: ...
def pegasos_steps(
    settings: PegasosSettings,
    features: _Array,
    centre: _Array,
    targets: TargetArrays,
    order: _Array,
    state: _PegasosState,
    run: Run,
) -> None: ...
def sparse_pegasos_steps(
    settings: PegasosSettings,
    features: SparseArrays,
    targets: TargetArrays,
    order: _Array,
    state: _PegasosState,
    run: Run,
) -> None: ...

class Nearest:
    def __init__(self, rows: int, k: int, distances: bool, /) -> None: ...
    def take(self, part: Producer, first_row: int, first_col: int, run: Run, /) -> None: ...
    def finish(self) -> tuple[_Array, _Array]: ...

def prepare_tangent(
    height: int,
    width: int,
    smoothing: list[float],
    background: float | None,
    moves: list[int],
    two_sided: bool,
    centre: _Array,
    landmarks: _Array,
    run: Run,
) -> DenseLandmarks: ...

class Ground:
    euclidean: ClassVar[Ground]
    squared_euclidean: ClassVar[Ground]
    manhattan: ClassVar[Ground]

def earth_movers(
    samples: tuple[_Array, _Array, _Array | None],
    rows: _Array,
    landmarks: tuple[_Array, _Array, _Array | None],
    costs: _Array | None,
    places: _Array | None,
    grid: list[int],
    ground: Ground,
    cancels: bool,
    normalize: bool,
    single: bool,
    nanoseconds: float,
) -> Producer: ...
def is_metric(costs: _Array, run: Run, /) -> bool: ...

# (cost, flows, the potentials of the sinks and then of the sources), for the tests.
def transport_plan(
    costs: _Array, supplies: list[int], demands: list[int], run: Run, /
) -> tuple[float, list[int], list[float]]: ...
def some_columns(values: Producer, cols: _Array, /) -> Producer: ...
def column_means(values: Producer, cols: _Array, offsets: _Array, /) -> Producer: ...
def less_columns(values: Producer, origins: _Array, /) -> Producer: ...
def less_closest(values: Producer, distances: bool, /) -> Producer: ...
def differentiate_rows(
    scores: Producer,
    offsets: _Array,
    ranks: bool,
    targets: TargetArrays,
    loss: Loss,
    smoothing: float,
    slopes: _Array,
    curvatures: _Array | None,
    run: Run,
) -> _Array: ...
def differentiate_queries(
    scores: _Array,
    order: _Array,
    offsets: _Array,
    targets: TargetArrays,
    slopes: _Array,
    curvatures: _Array | None,
    run: Run,
) -> _Array: ...
def add_newton_terms(
    features: Producer,
    centre: _Array,
    vectors: _Array,
    intercepts: _Array,
    hessian: bool,
    targets: TargetArrays,
    loss: Loss,
    smoothing: float,
    damping: float,
    sums: _Array,
    run: Run,
) -> None: ...
def add_to_sketch(
    features: Producer, centre: _Array, factors: _Array, seed: int, sketch: _Array, run: Run
) -> None: ...
def sum_rows(rows: _Array, centre: _Array, factors: _Array, run: Run, /) -> _Array: ...
def sum_cross_products(
    features: _Array,
    centre: _Array,
    unit: float,
    extras: _Array,
    factors: _Array,
    sums: _Array,
    run: Run,
) -> None: ...

# Four numbers for each round of each problem: positive, negative, threshold and weight.
def boost_stumps(
    similarities: _Array,
    targets: TargetArrays,
    landmark_rows: _Array | None,
    pairs: _Array,
    rounds: int,
    candidates: int,
    seed: int,
    run: Run,
) -> _Array: ...
def prepare_gower(
    feature_scale: _Array, caps: _Array, fill_value: float, landmarks: _Array, /
) -> DenseLandmarks: ...

@type_check_only
class SparseLandmarks:
    def against(self, samples: SparseArrays, /) -> Producer: ...

class SparseLandmarks32(SparseLandmarks): ...
class SparseLandmarks64(SparseLandmarks): ...

def prepare_sparse(
    formula: str,
    constants: dict[str, float],
    feature_scale: _Array | None,
    landmarks: SparseArrays,
    run: Run,
    /,
) -> SparseLandmarks: ...

class AlignmentMode:
    local: ClassVar[AlignmentMode]
    end_to_end: ClassVar[AlignmentMode]
    semi_global: ClassVar[AlignmentMode]

class AlignmentSpec:
    def __init__(
        self,
        mode: AlignmentMode,
        alphabet: int,
        scores: _Array | None,
        match: float,
        mismatch: float,
        gap_open: float,
        gap_extend: float,
    ) -> None: ...

class WarpingSpec:
    def __init__(self, radius: int, power: float, penalty: float, is_msm: bool) -> None: ...

class SequenceLandmarks:
    def against(self, samples: SequenceArrays, rows: _Array | None, /) -> Producer: ...

def prepare_alignment(
    spec: AlignmentSpec, landmarks: SequenceArrays, single: bool, run: Run, /
) -> SequenceLandmarks: ...
def align_with_themselves(
    spec: AlignmentSpec, sequences: SequenceArrays, run: Run, /
) -> _Array: ...
def prepare_warping(
    spec: WarpingSpec, landmarks: SequenceArrays, run: Run, /
) -> SequenceLandmarks: ...
def warping_path(spec: WarpingSpec, pair: SequenceArrays, run: Run, /) -> _Array: ...
def resample_series(
    series: SequenceArrays, longest: int, derivative: bool, out: SequenceArrays, run: Run, /
) -> None: ...
def cut_shapelets(
    layout: tuple[int, _Array, _Array, _Array],
    series: tuple[_Array, _Array],
    sources: _Array,
    places: _Array,
    partners: _Array,
    quantile: float,
    values: _Array,
    thresholds: _Array,
    run: Run,
    /,
) -> None: ...
def match_shapelets(
    layout: tuple[int, _Array, _Array, _Array],
    values: _Array,
    thresholds: _Array,
    series: tuple[_Array, _Array],
    features: _Array,
    run: Run,
    /,
) -> None: ...
def prepare_compiled(
    address: int, landmarks: SequenceArrays, single: bool, nanoseconds: float, /
) -> SequenceLandmarks: ...
def encode_table(
    values: _Array,
    places: _Array,
    constants: _Array,
    knots: _Array,
    images: _Array,
    directions: _Array,
    factors: _Array,
    out: _Array,
    /,
) -> None: ...
def hash_rows(values: _Array, factors: _Array, /) -> _Array: ...
def sum_signs(points: _Array, slopes: _Array, /) -> _Array: ...
def sum_differences(
    samples: _Array, landmarks: _Array, slopes: _Array, caps: _Array, squared: bool, run: Run
) -> _Array: ...

class _Factor:
    def solve(self, columns: _Array, run: Run, /) -> None: ...
    def invert_rows(self, rows: _Array, root: _Array | None, run: Run, /) -> _Array: ...
    def invert(self, inverse: _Array, run: Run, /) -> None: ...

class SingleFactor(_Factor): ...
class DoubleFactor(_Factor): ...

def cholesky(
    matrix: _Array, ridge: float, single: bool, run: Run
) -> SingleFactor | DoubleFactor | None: ...
def symmetric_product(left: _Array, right: _Array, product: _Array, run: Run, /) -> None: ...
