"""Tells spam from other messages by their raw text.

    python spam.py [messages.tsv]

Each line has a label, a tab and a message, as in the SMS Spam Collection of T. Almeida and
J. M. Gómez Hidalgo. Without a file, it makes up some messages.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

import csim

WORDS = {
    "spam": "WIN FREE prize claim now txt STOP cash offer 150p urgent call your to you",
    "ham": "see home later dinner sorry late ok love tonight going call your to you",
}

if sys.argv[1:]:
    lines = Path(sys.argv[1]).read_text("utf-8").strip().split("\n")
    labels, messages = zip(*(line.split("\t", 1) for line in lines), strict=True)
else:
    random = np.random.default_rng(0)
    labels = random.choice(["spam", "ham"], 600, p=[0.2, 0.8])
    messages = [
        " ".join(random.choice(WORDS[each].split(), random.integers(4, 15))) for each in labels
    ]

train, test, y_train, y_test = train_test_split(messages, labels, stratify=labels, random_state=0)
model = csim.LandmarkClassifier(random_state=0)
print(f"accuracy {model.fit(train, y_train).score(test, y_test):.3f}")
