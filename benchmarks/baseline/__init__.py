"""The same work in NumPy: BLAS where it applies, in place, and in chunks that fit cache.

With `threads` above 1 the chunks are shared among Python threads, each with a serial BLAS.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import ThreadpoolController

POOLS = ThreadpoolController()


def in_chunks(n_rows: int, size: int, threads: int, work: Callable[[slice], None]) -> None:
    chunks = [slice(first, first + size) for first in range(0, n_rows, size)]
    if threads == 1:
        for rows in chunks:
            work(rows)
        return
    with POOLS.limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, chunks))
