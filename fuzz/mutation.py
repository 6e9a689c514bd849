"""Damages bytes."""

import numpy as np


def pick(random: np.random.Generator, items: list) -> object:
    return items[random.integers(len(items))]


def mutated(content: bytes, random: np.random.Generator, words: list[bytes]) -> bytes:
    for _ in range(random.integers(1, 4)):
        at, length = random.integers(len(content) + 1), int(random.geometric(0.3))
        head, middle, tail = content[:at], content[at : at + length], content[at + length :]
        options = [b"", 2 * middle, random.bytes(len(middle)), pick(random, words)]
        content = head if random.random() < 0.05 else head + pick(random, options) + tail
    return content
