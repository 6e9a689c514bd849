"""A test asks an oracle the same question at each SIMD level."""

import functools
import hashlib
import pickle


def remembered(oracle):
    answers = {}

    @functools.wraps(oracle)
    def ask(*arguments, **options):
        key = hashlib.sha256(pickle.dumps((arguments, options))).digest()
        if key not in answers:
            answers[key] = oracle(*arguments, **options)
        return answers[key].copy()

    return ask
