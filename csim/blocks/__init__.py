"""The Python face of the core's chain of blocks, with its storage, threads and memory."""

from csim.blocks.chain import CHUNK_CELLS, Blocks, Selection, Summary, row_numbers
from csim.blocks.memory import Array, DType, allocate, require_memory
from csim.blocks.work import Work

__all__ = [
    "CHUNK_CELLS",
    "Array",
    "Blocks",
    "DType",
    "Selection",
    "Summary",
    "Work",
    "allocate",
    "require_memory",
    "row_numbers",
]
