"""Set one positive class against everything else."""

from collections.abc import Collection
from dataclasses import dataclass

from fourfold.definition import History, label_key, label_text
from fourfold.errors import InputError, listing, shown
from fourfold.fold.labels import Vocabulary
from fourfold.job import Job

# Positive, then negative. `true` and `false` have the keys of the first pair.
OBVIOUS_PAIRS = (("1", "0"), ("1", "-1"), ("yes", "no"))


@dataclass(frozen=True)
class Sides:
    positive: str
    negative: str

    def side_of(self, label: str) -> str:
        return self.positive if label == self.positive else self.negative


def everything_else(positive: str) -> str:
    return f"not {positive}"


def choose_sides(job: Job, vocabulary: Vocabulary, seen: Collection[str], history: History, windowed: bool) -> Sides:
    """`seen` holds the classes of this run. A window keeps to the negative class that its model has."""
    keys = {label_key(label) for label in seen}
    pair = next((pair for pair in OBVIOUS_PAIRS if keys <= set(pair)), None)
    if job.positive is not None:
        positive = vocabulary.spell(label_text(job.positive))
        if positive not in seen and len(seen) > 1 and not windowed and positive not in history.labels:
            raise InputError(f"--positive {shown(positive)} is not among the labels: {listing(sorted(seen))}.")
    elif pair and len(keys) == len(seen):
        positive = vocabulary.spell(spelled_like(pair[0], seen))
    else:
        raise InputError(f"which class do the scores stand for? Name it with --positive: {listing(sorted(seen))}.")

    others = set(seen) - {positive}
    if windowed and history.definition and history.definition.negative:
        others.add(history.definition.negative)
    elif not others:
        partners = [a if b == label_key(positive) else b for a, b in OBVIOUS_PAIRS if label_key(positive) in (a, b)]
        known = history.labels - {positive}
        others = set(known) if len(known) == 1 else {spelled_like(key, [positive]) for key in partners[:1]}
    return Sides(positive, others.pop() if len(others) == 1 else everything_else(positive))


def spelled_like(key: str, labels: Collection[str]) -> str:
    """The partner of `FALSE` is `TRUE`, and that of `No` is `Yes`."""
    model = min(labels, default=key)
    word = {"1": "true", "0": "false"}.get(key, key) if model.isalpha() else key
    return word.upper() if model.isupper() else word.title() if model.istitle() else word
