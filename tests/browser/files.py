"""Small files for the playground to open."""

import numpy as np

from tests.browser.playground import MARKUP

KINDS = [MARKUP, "it's"]
FRUIT = "weight;width, cm;skin;kind\n" + "".join(
    f"{100 + 7 * row % 23};{row % 5 + 6 * (row % 2)},5;{'smooth' if row % 3 else 'rough'};"
    f"{KINDS[row % 2]}\n"
    for row in range(40)
)


def flowers(rows=90):
    """Three species. Only the last two of its four measures tell them apart."""
    species = np.arange(rows) % 3
    measures = np.random.default_rng(0).normal(size=(rows, 4))
    measures[:, 2:] += np.array([[0, 0], [6, 0], [0, 6]])[species]
    lines = (
        f"F{1000 + row},{','.join(f'{value:.3f}' for value in measures[row])},"
        f"{['rose', 'iris', 'lily'][species[row]]}\n"
        for row in range(rows)
    )
    return "tag,stem,leaf,petal,sepal,species\n" + "".join(lines)


def corners(classes=16):
    """Each class is far out along a column of its own, so no plane can show them all."""
    labels = np.arange(12 * classes) % classes
    table = (
        np.random.default_rng(0).normal(size=(len(labels), classes)) + 4 * np.eye(classes)[labels]
    )
    lines = (
        ",".join([*(f"{value:.2f}" for value in row), f"kind {label}\n"])
        for row, label in zip(table, labels, strict=True)
    )
    return "".join(f"c{column}," for column in range(classes)) + "label\n" + "".join(lines)


def messages():
    words = {
        "card": ["card", "lost", "stolen", "pin", "blocked", "wallet"],
        "loan": ["loan", "interest", "borrow", "repay", "mortgage", "rate"],
    }
    common = ["please", "help", "me", "with", "my", "the", "today", "about", "is", "why"]
    random = np.random.default_rng(0)
    lines = (
        f"{' '.join([*random.choice(common, 6), *random.choice(words[topic], 3)])},{topic}\n"
        for topic in [*words] * 40
    )
    return "text,topic\n" + "".join(lines)


def noise(rows):
    table = np.random.default_rng(0).normal(size=(rows, 3))
    return "u,v,label\n" + "".join(f"{u:.4f},{v:.4f},{int(w > 0)}\n" for u, v, w in table)
