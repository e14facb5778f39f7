"""Seeded noise through the parsers: a result or a message, never another exception."""

import random
from collections import Counter

import pytest

from fourfold import InputError
from fourfold.analyse.rules import parse_rule
from fourfold.config import KEYS, read_jobs
from fourfold.job import GRAINS
from fourfold.periods import Clock

NOISE = ["", " ", "\n", "\0", "'", '"', "(", ")", "[", "]", "*", "%", "-", "+", ".", "9" * 400, "e999", "猫", "٣", "\\"]


def mangled(rng, samples):
    text = rng.choice(samples)
    for _ in range(rng.randrange(3)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(NOISE) + text[start + rng.randrange(3) :]
    return text


def rule(rng, _):
    return parse_rule(mangled(rng, ["macro_f1 >= 0.8", "low(recall[a b]) > previous - 1e-2", "fp[*] <= 5%"]))


def window(rng, _):
    moments = [
        "14d",
        "36h",
        "3mo",
        "999999y",
        "0w",
        "2026-12-01",
        "0001-01-01T00:00+09:00",
        "9999-12-31",
        "2026-03-29T02:30",
    ]
    clock = Clock(mangled(rng, ["UTC", "Europe/Paris"]), rng.choice([None, mangled(rng, moments)]))
    return clock.window(mangled(rng, moments), rng.choice([None, mangled(rng, moments)]), rng.choice(GRAINS))


def config(rng, folder):
    values = [
        '"x"',
        '"${A}"',
        "1",
        "-1.5",
        "nan",
        "true",
        "[1, [2]]",
        '["a", "b"]',
        "[]",
        "2026-12-01",
        "10:00:00",
        "{a = 1}",
    ]
    lines = [f"{rng.choice([*KEYS, 'models'])} = {rng.choice(values)}" for _ in range(2)]
    (folder / "f.toml").write_text(mangled(rng, ["\n".join(lines), f"[models.m]\n{lines[0]}"]), "utf-8")
    return read_jobs(folder / "f.toml", {})


@pytest.mark.parametrize(("parse", "rounds"), [(rule, 5000), (window, 400), (config, 2000)])
@pytest.mark.slow
def test_a_message_never_a_traceback(folder, parse, rounds):
    rng, outcomes = random.Random(0), Counter()
    for _ in range(rounds):
        try:
            parse(rng, folder)
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
    assert outcomes.keys() == {"read", "refused"}
