"""Every constant that steers "auto", with its reason. docs/defaults.md tells how they are used.

They were set on validation splits of training data. None of them depends on the clock.
"""

import numpy as np

# ---- Wild values ----

# Heavy tails thin out gradually. A sentinel or a slip lies this many times as far as the rest.
WILD_GAP = 10
# More of them than this share are a part of the data.
WILD_SHARE = 0.05
# Where a column has few values apart from its commonest, two of them seldom differ this much.
WILD_GAP_AMONG_FEW = 1e4
# Targets are changed, and not just overlooked, so their gap must be wider.
WILD_TARGET_GAP = 100
# So many rows tell how large a measure's values usually are: up to this quantile, which lies well
# below the wild share.
TYPICAL_VALUE_ROWS = 100
TYPICAL_QUANTILE = 0.8
# A wild sample is far from every landmark, so a few of them show whether there is one.
PROBE_LANDMARKS = 16

# ---- The columns of a table ----

# So few levels can each be learned, so a category of them loses little even if they are numbers.
FEW_LEVELS = 20
# With more levels than this share of its cells, a column's values mostly occur once.
DISTINCT_SHARE = 0.5
# Up to this share, words with digits among amounts are slips of the hand. More of them are codes.
SLIP_SHARE = 0.01
# Names of categories are shorter than this many words, on average.
FREE_TEXT_WORDS = 5
# A new level is ordinary. A column has drifted if this share of it is unseen, and that would have
# under this chance if its rare levels, or at least this usual share, were new.
UNSEEN_SHARE = 0.9
UNSEEN_CHANCE = 1e-4
USUAL_UNSEEN_SHARE = 0.3
# A wild cell is put this many ranges outside the others: apart from them, but not overwhelming.
WILD_MARGIN = 1

# ---- Time series ----

# So many series tell the channels' spreads, and so many pairs of their steps the mean cost.
SERIES_FOR_SCALES = 512
ADTW_STEP_PAIRS = 4096
# A move off the diagonal costs this share of a typical pair of steps.
ADTW_STIFFNESS = 0.1
# Twice as many add little.
SHAPELETS = 2048
# A shapelet reads so many channels: enough to see them move together, and no dearer with many.
SHAPELET_CHANNELS = 2
# The share that is z-normalised, and the share of another series' windows under a threshold, as in
# Guillaume et al. 2022.
NORMALIZED_SHAPELETS = 0.8
SHAPELET_QUANTILE = 0.075
# Features are clipped at so many deviations, so that no wild one decides a similarity.
SHAPELET_CLIP = 6
# Shapelets are cut from so many series at most, whose features also give the means and spreads.
SHAPELET_SERIES = 2048
# The training series keep their features up to this many bytes. More are made again when needed.
SHAPELET_MEMO_BYTES = 2**30
# The parts of TimeSeries, each on values and on slopes. Two lengths of shapelets match twice as
# many of one. ADTW did better under the power 1 than 2, and no better with more stiffnesses or MSM.
SERIES_SHAPELETS = 1024
SERIES_SHAPELET_LENGTHS = {"short": 5, "long": 11}
SERIES_STIFFNESS = 0.5
# The elastic parts' band as a share of their length, and the least and most of that length.
SERIES_BAND = 0.25
SERIES_STEPS = (32, 160)
# What one of them may spend on comparing a series with all others, in cells times (1 + channels).
ELASTIC_WORK = 6e6
# Their share of the weight at first, and their rate. A milder one leaves them more indefinite.
ELASTIC_SHARE = 0.35
SERIES_RATE = 2.0
# The prior of the weights' logarithms, and the share of its first weight below which a part goes.
SERIES_WEIGHT_DEVIATION = 0.75
SERIES_SLIGHT_WEIGHT = 0.3
# Under that prior, more steps of L-BFGS gain nothing.
SERIES_WEIGHT_STEPS = 5

# What `compare` proposes. So many samples are looked at.
PROPOSAL_ROWS = 500
# Strings of capitals this long may be proteins or DNA, and ones this short names or codes.
SEQUENCE_LETTERS = 15
SHORT_STRING_LETTERS = 60
# Rows may be series if they have so many columns, and neighbours correlate so much.
FEWEST_STEPS = 16
SMOOTH_CORRELATION = 0.6
# Arrays with both sides in this range may be images.
IMAGE_SIDES = (8, 64)

# ---- The measure ----

# A sparse matrix this narrow, or with this share of entries, is a table that is stored sparsely.
NARROW_COLUMNS = 64
CROWDED_SHARE = 0.25
# A table's centres and spreads are known well enough from this many rows, or cells if it is narrow.
ENCODING_ROWS = 5000
ENCODING_CELLS = 2**18
# Each level of a category costs a column, and rare ones teach little.
MOST_LEVELS = 64
# Quantiles kept for each column: enough for a smooth warp, and the quartiles are among them.
KNOTS = 33
# A column has heavy tails if its deviation is this many times what its quartiles suggest.
HEAVY_TAILS = 3
# At this held-out loss hardly a sample is near the wrong class, so no factors are learned.
NOTHING_TO_GAIN = 0.003
# Factors are learned a second time if the first round left under this share of the loss.
RELEARN_BELOW = 0.5

# ---- Text ----

# So many cells tell whether a column is text, and how varied its letters are.
TEXT_ROWS = 1000
# Cells that hardly repeat are text from this many words on average, as titles are. Ids have fewer.
SHORT_TEXT_WORDS = 2
# The longest n-gram carries about this many bits. Longer ones seldom recur, and cost as much.
NGRAM_BITS = 17
LONGEST_NGRAMS = (2, 8)

# ---- The parts of a Combined ----

# A distance's typical pair then keeps 1 / e of the similarity: between a line and a peak.
PART_RATE = 1.0
# So many samples tell a part's scale.
PART_SCALE_ROWS = 256
# With five folds, so many learn the weights. Fewer folds take more, at the same cost.
PART_WEIGHT_ROWS = 1000
# Fewer are taken where comparing them would last longer than this, but never under the least.
PART_NANOSECONDS = 2e9
PART_FEWEST_ROWS = 64
# Steps of L-BFGS. Nearly all of the gain comes in these.
PART_STEPS = 12
# The logarithms of weights and rates have normal priors with these deviations, around equal
# weights and the first rates. Without them, a few dozen samples would give all to one part.
PART_WEIGHT_DEVIATION = 1.5
PART_RATE_DEVIATION = 1.0
# Where the rate of the sum's exponential and the ridge start, and the bounds of all rates and of
# the ridge. Below those, float32 would not do.
PART_FIRST_OUTER_RATE = 0.5
PART_FIRST_RIDGE = 0.1
PART_RATE_BOUNDS = (0.25, 10.0)
PART_RIDGE_BOUNDS = (1e-3, 100.0)
# A part is doubtful if learning leaves it under this share of an equal weight, or if alone it
# doesn't beat a constant by so many standard errors, which it must then add to the others.
SLIGHT_WEIGHT = 0.25
USEFUL_PART = 2.0
# Few rows seldom show that, so this much gain in the rows times the log of the loss counts too.
USEFUL_DEVIANCE = 6.0

# ---- The pilot: a ridge regression that compares candidates at little cost ----

# Enough rows to rank candidates, and of those at most so many are kept for holding out.
PILOT_ROWS = 6000
PILOT_HELD_OUT_ROWS = 2000
PILOT_FOLDS = 5
# Its factorisations then take milliseconds.
PILOT_LANDMARKS = 256
# With more classes, a spread of them tells as much.
PILOT_OUTPUTS = 128
# In units of the features' total variance, tried in turn until the loss rises.
PILOT_RIDGES = 10.0 ** -np.array([1, 2, 3, 4, 5, 6.5, 8])
# The rate of the exponential under which measures are compared: mild, so that it suits them all.
PILOT_RATE = 1.5
# To replace the simpler candidate, another must gain this many standard errors of the loss.
CLEAR_GAIN = 0.5

# ---- Learning a factor for each feature ----

# A tenth of the rows are landmarks, within these bounds.
SCALE_LANDMARKS = (160, 400)
# Steps of L-BFGS. Nearly all of the gain comes in these.
SCALE_STEPS = 25
# A share of the features' variance. It is small, so that faint interactions count too.
SCALE_RIDGE = 1e-7
# Of the factors' logarithms, which also have a normal prior of variance 1.
SCALE_BOUNDS = (-7.0, 5.0)
# Each fold learns anew, so no more are run than hold out this many rows.
SCALE_FOLDS = 3
SCALE_HELD_OUT_ROWS = 400
# Differences of features in one step, which bounds its time on wide tables.
SCALE_CELLS = 4e8
# With fewer training rows in a fold, any factors would be noise.
SCALE_FEWEST_ROWS = 12
# Of sparse rows, only the commonest features have enough entries to learn from.
SCALE_SPARSE_FEATURES = 512

# ---- Learning a table's warps ----

# With fewer rows, too few could be held out to tell when to stop. More columns are seldom a
# table's, and each costs time. A group counts as one row.
WARP_FEWEST_ROWS = 600
WARP_MOST_COLUMNS = 128
# More rows show detail that no batch does, and which cells' own factors follow better.
WARP_MOST_ROWS = 200_000
# If the pilot leaves under this share of a constant's loss on several classes, those are clusters,
# on which a smooth distance does better.
WARP_EASY_LOSS = 0.2
# If fewer than this share of a regression's rows are distinct, new ones will repeat them too. Warps
# lead to a smoother fit, which loses more on those repeats than it gains on the rest.
WARP_DISTINCT = 0.95
# So many rows are learned from, tell where learning starts, and tell when to stop.
WARP_ROWS = 30_000
WARP_START_ROWS = 4000
WARP_HELD_OUT_ROWS = 700
# The Euclidean distance starts from factors that were learned on so many, by the number of columns.
WARP_FACTOR_ROWS = ((10, 30), (2000, 5000))
# A warp has so many straight steps, and so many smooth bends that move those together.
WARP_STEPS = 48
WARP_BENDS = 6
# Two levels differ in two flags, which then count as much as a number does.
WARP_FLAG_FACTOR = 0.5
# The directions, and at first their factors if they come from a linear model or at random.
WARP_DIRECTIONS = {"manhattan": 2, "euclidean": 6, "squared_euclidean": 6}
WARP_DIRECTION_FACTORS = (1.0, 0.3)
WARP_LINEAR_RIDGE = 0.02
# A batch's rows, at these numbers of training rows. Its cost grows with the cube.
WARP_BATCH_ROWS = ((1000, 4000, 25_000), (256, 320, 640))
WARP_DESCENT_STEPS = {"manhattan": 130, "euclidean": 80, "squared_euclidean": 80}
# For each kind of parameter, Adam's rate and the deviation of its normal prior. The last is for the
# batch's own ridge and calibration. The rates fall to 0 over the last 1 / WARP_DECAY of the steps.
WARP_PARAMETERS = {
    "overall": (0.15, np.inf),
    "columns": (0.22, 1.5),
    "flags": (0.075, 0.7),
    "bends": (0.11, 0.7),
    "steps": (0.08, 0.7),
    "turns": (0.025, 0.5),
    "directions": (0.15, 1.5),
    "model": (0.12, 10),
}
WARP_DECAY = 2.2
# The held-out loss is taken after every so many steps. Learning ends once that has been more than
# this share above its least so many times in a row.
WARP_CHECK_STEPS = 10
WARP_SLACK = 0.03
WARP_PATIENCE = 3
# A batch has at least this share as many of each class as of the commonest.
WARP_RARE_SHARE = 0.1
# With fewer rows than this for each encoded column, those that the warps were learned from have
# smaller errors than new ones. Intervals and sets then go by the others alone, and so do the later
# choices, except for classes, which need more rows to calibrate.
WARP_ROWS_PER_COLUMN = 400
# The learned distances are compared with so many landmarks, which are all the training rows, since
# a few landmarks favour the smoothest. A further rate or ridge must gain this share.
TABLE_SEARCH_ROWS = 800
TABLE_SEARCH_RATES = (0.3, 1, 3, 9)
TABLE_SEARCH_FIRST_RIDGE = 8
TABLE_SEARCH_GAIN = 0.02
# Any but a warped Euclidean or Manhattan distance must win by so many standard errors, and
# warps must beat a constant by as many.
TABLE_SEARCH_ERRORS = 2.0

# ---- Landmarks ----

# Most tasks gain little beyond this, and a fit's cost grows with its square.
USUAL_LANDMARKS = 512
MOST_LANDMARKS = 2560
# More than this many times the root of the number of samples would mostly fit noise.
LANDMARKS_PER_ROOT = 32
# Under a warped Manhattan distance, rare values need landmarks of their own, which the pilot is too
# small to show. It gets at least this many times the root, up to so many.
WARPED_LANDMARKS = (6, 1200)
# The number doubles for each such share of the loss that the pilot's last doubling removed.
GAIN_PER_DOUBLING = 0.05
# Added to the classes' loss there: where few samples are misplaced, a large share is worth little.
GAIN_SLACK = 0.2
# Nanoseconds a pair, above which a value is better stored than computed again.
COSTLY_PAIR = 50.0
# With a costly or precomputed measure the linear model is the lesser cost, so it takes all
# samples: as many as give this many values, within these bounds.
COSTLY_VALUES = 2**24
COSTLY_LANDMARKS = (1024, 4096)
# Fewer are taken where comparing would last over a minute, but never under the least.
AFFORDABLE_NANOSECONDS = 6e10
FEWEST_LANDMARKS = 64
# For each binary problem, drawn from twice as many landmarks. Accuracy has levelled off by then.
USUAL_PAIRS = 256

# ---- Transfers ----

# From nearly linear to local. The first is taken without validation.
EXPONENTIAL_RATES = (1, 2, 4, 9, 20)
# From the whole difference to its sign, as in Kar & Jain (2011).
RAMP_SLOPES = (1, 5, 10, 50, 100, 1000)
# The diagonal is heavy if self-similarities lie this many times as far above the mean as the
# second highest do. Capped exponentials are then tried too.
HEAVY_DIAGONAL = 1.5
CAPPED_QUANTILES = (0.5, 0.8)
CAPPED_RATES = (1, 2, 4)
# So many rows tell a transfer's constants well enough.
TRANSFER_ROWS = 100_000
# So many of the pilot's best get a full validation. An automatic measure was chosen to suit the
# pilot's favourite, so it gets one.
FINALISTS = 3
# If most samples are landmarks, sharper transfers do well, which fewer landmarks would hide.
WIDE_SCREENING_LANDMARKS = 1024
# KernelRegressor's rates, the first being the fallback, and the rows that choose among them.
KERNEL_RATES = (10, 1, 3, 30, 100, 300)
KERNEL_HELD_OUT_ROWS = 300

# ---- Every sample a landmark, in closed form ----

# A factorisation grows with the cube. Up to here a search takes no longer than one by epochs.
CLOSED_FORM_ROWS = 4000
# A text shares its rare n-grams with few others, so no few landmarks stand in for the rest.
SPARSE_CLOSED_FORM_ROWS = 7000
# For each pair of samples: the value, its transfer, and the factors of a few folds.
CLOSED_FORM_BYTES = 40
# With a heavy diagonal a margin loss does a little better, so it is kept until the number of
# classes times the number of pairs makes its epochs slow.
SLOW_EPOCH_WORK = 1e8
# Past so many rows classes of tables and texts are trained in float32, which halves the memory.
SINGLE_PRECISION_ROWS = 1000
# The mildest stands in for the identity, and the second is where a search starts.
KERNEL_EXPONENTIAL_RATES = (0.25, 1, 2, 4, 9, 20)
# Transfers are screened on so many samples, and so many of them go on to all.
KERNEL_SCREENING_ROWS = 800
KERNEL_FINALISTS = 2
# Sharper ones are not screened once one has this many times the least loss so far.
KERNEL_HOPELESS = 1.25
# alpha times the number of rows, in units of the kernel's variance, as so many rows tell it.
KERNEL_RIDGES = 4.0 ** -np.arange(-6, 12)
KERNEL_VARIANCE_ROWS = 256
# The search starts at this position among them, and goes on while a step gains this share.
KERNEL_FIRST_RIDGE = 8
PATH_GAIN = 0.003
# The squared hinge takes about so many factorisations of the samples within a margin, for each
# problem. It is taken only where those cost less than one of all, which many classes rule out.
HINGE_ROUNDS = 3
HINGE_PROBLEMS = 4
# Judged on some of the samples, it may lose by this share. It gains more from the rest.
HINGE_MARGIN = 0.1
# Two classes in a table try the logistic loss in its place. That gains more from further samples
# too. Its ridge is this many steps from that of least squares, whose curvature is greater.
LOGISTIC_MARGIN = 0.02
LOGISTIC_STEPS = 1
# Past so many of the ridges, its fit takes longer, and its held-out scores flatter it.
LOGISTIC_RIDGES = 10

# ---- Cells ----

# The rows of a cell. Small ones lose little where few dimensions matter locally. Where the pilot
# wants more landmarks than a single model gets, cells are larger, as far as the work allows.
CELL_ROWS = (1100, 8000)
# There every border costs accuracy, so they have so many rows, and more until they are this few.
LARGE_CELL_ROWS = 3000
FEW_CELLS = 8
# A cell's rows over those whose best cell it is, at these sizes.
CELL_OVERLAPS = (1.3, 2.0)
OVERLAP_ROWS = (1300, 4000)
# Cells are often this much larger than planned.
UNEVEN_CELLS = 1.25
# With a costly measure and fewer rows, a single model has a good part of them as landmarks, and
# trying cells would double its time.
COSTLY_CELL_ROWS = 10_000
# Beyond this, a cell draws its landmarks from its rows.
MOST_CELL_LANDMARKS = 12_000
# For each pair in a cell: the value and its transfer in float64, and a factor in float32.
CELL_PAIR_BYTES = 20
# Nanoseconds for each pair and row of a Cholesky factor, and how much dearer eigenvectors are.
FACTORING_COST = 0.0035
SPECTRUM_COST = 30
# With fewer prototypes a cell's mean is noisy, and more add nothing.
CELL_PROTOTYPES = (4, 128)
# Enough to even out the cells' sizes, in rounds after which k-means moves little.
PARTITION_ROWS_PER_CELL = 40
PARTITION_ROUNDS = 6
# The smallest cell makes way for half of one that is this many times as large.
UNEQUAL_CELLS = 3
# Larger cells are searched on so many of their rows.
CELL_SEARCH_ROWS = 1500
# Another metric or round of factors must remove this share of the loss. A metric's other rates are
# tried if its loss is within this factor.
CELL_GAIN = 0.02
CLOSE_METRIC = 1.05
# A third round of factors gains nothing. Each comes from a nearly interpolating fit of at most so
# many rows, and its gradients at so many. In a round no factor falls below the last share.
CELL_FACTOR_RIDGE = 1e-3
CELL_FACTOR_ROWS = (600, 1100)
CELL_GRADIENT_ROWS = 400
LEAST_CELL_FACTOR = 1e-3
# The single model that small cells must beat is drawn from so many rows. Large cells that can't
# leave samples out are validated on so many. It would gain from the other rows and a margin loss,
# so it must lose by this share.
RIVAL_ROWS = 20_000
RIVAL_TESTS = 1500
RIVAL_MARGIN = 0.04
# From the logistic loss it would gain more: on a table's two classes, and most with a rare one.
LOGISTIC_RIVAL_MARGIN = 0.1
RARE_RIVAL_MARGIN = 0.3

# ---- Folds ----

FOLDS = 5
# With fewer, validation would choose by chance.
FEWEST_SAMPLES = 20
# More folds, or more rows in them, would sharpen the comparison too little for their cost.
HELD_OUT_ROWS = 2000
VALIDATION_ROWS = 25_000
# But the comparison rests on the rows outside the commonest class, so at least this many of those
# are held out, as far as there are any. The pilot takes as many, before any other rows.
MINORITY_ROWS = 200
# Equal samples share a fold, unless new samples will repeat them too. That is so if they have this
# many copies on average, or if their columns allow so few rows that each would come up twice.
NATURAL_COPIES = 30
# With this many rows for each weight, a model fits them hardly better than new ones. So many
# training scores then serve for calibration, in place of held-out ones.
ROWS_PER_WEIGHT = 10
CALIBRATION_ROWS = 4000
# Fewer of them tell the coverage and novelty, which would otherwise slow a quick fit by a quarter.
QUICK_TRUST_ROWS = 1000
# The intercept varies by about 1 / √n, which the factor on the scores must not blow up. So that
# factor has a normal prior, whose variance is this share of n.
TEMPERATURE_PRIOR = 0.25
# Below this many samples a fit with nothing to choose runs all folds for that, and else two.
FEW_TO_HOLD_OUT = 100
# The prior of each label's factor from scores to logits. Least squares on ±1 suggests about 2.
LABEL_SLOPE = 2.5
LABEL_SLOPE_DEVIATION = 2.0

# ---- Intervals and novelty ----

# Novelty goes by at most so many landmarks. Cells have to compare theirs anew, and take fewer:
# under a costly measure, this share of a cell's rows.
NOVELTY_LANDMARKS = 8192
CELL_NOVELTY_LANDMARKS = 4096
COSTLY_NOVELTY_SHARE = 0.3
# So many rows tell the landmarks' mean values, and whether the diagonal is level: within this share
# of its height above the mean.
NOVELTY_ROWS = 256
LEVEL_DIAGONAL = 0.02
# Added to each landmark's radius, as a share of the median, so that a knot of near twins has one.
LEAST_RADIUS = 0.2
# Added to each error, as a share of the mean, since levels are often predicted without any.
NOISE_FLOOR = 0.01
# The normal prior of the weights of `noise_terms`, which a few dozen samples hardly move.
NOISE_PRIOR = np.array([0, 0.5, 0.2, 0.2, 0, 0, 0])
NOISE_DEVIATIONS = np.array([10, 0.3, 0.2, 0.2, 0.2, 0.2, 0.2])
# Novelty and the local noise see each of a table's columns with at least this share of a usual
# factor, since one that says nothing about the mean may say much about those.
LEAST_NOVELTY_FACTOR = 0.5

# ---- The penalty and the solver ----

# A class is rare if it has under this share of an equal part, yet a member for each fold. The
# squared hinge is flat where such a class's members must be ranked, so "auto" takes the logistic
# loss, and the exact solver, since stochastic steps seldom meet them.
RARE_CLASS = 0.05
# Beyond this many for each row outside the commonest class, further rows add little. Whitening and
# the grid of alpha then go by that many.
ROWS_PER_MINORITY_ROW = 10
# Grids of alpha, in units that follow the features and y. Unwhitened features are nearly
# collinear, so their grids reach further; the squared loss has each further value almost free.
L1_ALPHAS = np.array([0.3, 0.1, 0.03, 0.01, 0.003])
WHITENED_ALPHAS = 10.0 ** -np.arange(5)
KERNEL_ALPHAS = 10.0 ** -np.arange(-2, 5)
SQUARED_ALPHAS = 10.0 ** -np.arange(1, 10)
OTHER_ALPHAS = 10.0 ** -np.arange(2, 8)
# Shares of the objective left to gain. Pegasos's held-out accuracy has settled by its one, and an
# alpha from a coarse grid deserves no fine optimum.
STOCHASTIC_TOLERANCE = 0.03
EXACT_TOLERANCE = 1e-6
SEARCHED_TOLERANCE = 1e-4
# Candidates fall into their order long before they converge. In validation Pegasos gets this many
# multiplications, about a twentieth of a second, and the exact solvers a loose limit.
VALIDATION_WORK = 400_000_000
VALIDATION_FEWEST_EPOCHS = 6
VALIDATION_ITERATIONS = 60
VALIDATION_TOLERANCE = 1e-3
# Few samples can't tell a weak direction's signal from its noise. Whitening's floor is the lesser
# of a share of the total variance, and a factor over the squared number of rows.
WHITENING_FLOOR = (0.02, 300)
# Likewise the ridge of greedy selection, in mean variances, with the cubed number of rows.
SELECTION_RIDGE = (3e-3, 3e7)
# `epsilon`, in robust deviations of y: errors count from a tenth, and are outliers from a half.
EPSILONS = {"epsilon_insensitive": 0.1, "huber": 0.5}

# ---- Conjugate gradients ----

# Up to this many features, a covariance and its factor in float64 take about a second.
MANY_COLUMNS = 2048
# Beyond this many, whitening's matrices take over 2 GB, and its products outlast Newton's passes.
MOST_COLUMNS_TO_WHITEN = 8192
# Pegasos whitens streamed rows anew in each epoch, but needs few. It gives way where that costs
# over this many times as much as making them.
COSTLY_WHITENING = 3
# With twice as many rows as columns, each step about halves what is left to gain. The sketch is
# taller, and the steps fewer, as far as its products cost no more than so many passes: for the
# squared loss, and for the others, whose sketches go stale.
SKETCH_ROWS_PER_COLUMN = 2
SKETCH_PASSES = (8, 2)
# Classes differ in the rows at which their losses are curved, and a shared preconditioner takes
# several times the passes. So each has its own, as long as all come to 256 MB.
PRECONDITIONER_CELLS = 2**25
# What the squared loss takes, which is weighed against the normal equations.
USUAL_PASSES = 20
# Shares of the objective left to gain, where each further tenth costs three passes. The first is a
# share of a regression's squared error, and by the second the classes' accuracy has settled.
WIDE_TOLERANCE = 1e-3
WIDE_CLASSES_TOLERANCE = 0.03
# Nanoseconds for each byte of a value: to read it in a pass, to apply it to one more problem in
# both directions, and to multiply it with another in BLAS.
READING_COST = 0.1
FUSED_COST = 0.02
PRODUCT_COST = 0.006

# ---- Elsewhere ----

# Whole numbers are classes, unless there are more than this, and than the root of their count.
MOST_GUESSED_CLASSES = 20
# Rows that a Dask fit fetches: enough for the search, or for constants if nothing is open.
DASK_SEARCH_ROWS = 4000
DASK_FEWEST_ROWS = 64
# `goodness` compares all pairs of as many samples as take this long, within these bounds.
GOODNESS_NANOSECONDS = 2e10
GOODNESS_SAMPLES = (100, 1000)
# Its verdict goes by the share of a constant's errors that a model removes, if that is so many
# standard errors.
VERDICT_FOLDS = 4
VERDICT_ERRORS = 2
VERDICTS = (
    (0.8, "is very good for"),
    (0.5, "is good for"),
    (0.2, "is fair for"),
    (0, "is weak for"),
)
