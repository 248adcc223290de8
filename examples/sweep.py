"""Fits a curve with many settings at once, and then fits it at length with the best."""
import math
import random
from dataclasses import dataclass

import evenkeel

POINTS = [(x / 50 - 1, math.sin(3 * (x / 50 - 1))) for x in range(101)]


@dataclass
class Config:
    degree: int
    rate: float
    epochs: int = 50


def train(config: Config) -> list[float]:
    weights, dice = [0.0] * (config.degree + 1), random.Random(0)
    for x, y in dice.choices(POINTS, k=config.epochs * len(POINTS)):
        miss = sum(weight * x ** power for power, weight in enumerate(weights)) - y
        weights = [weight - config.rate * miss * x ** power for power, weight in enumerate(weights)]
    return weights


def evaluate(weights: list[float]) -> float:
    misses = [sum(weight * x ** power for power, weight in enumerate(weights)) - y for x, y in POINTS]
    return math.sqrt(sum(miss ** 2 for miss in misses) / len(misses))


def main() -> None:
    configs = [Config(degree, rate) for degree in (1, 3, 5) for rate in (0.001, 0.1)]
    with evenkeel.Executor() as pool:
        # Each evaluation waits for its own model alone.
        errors = list(pool.map(evaluate, [pool.submit(train, config) for config in configs]))
        best = configs[errors.index(min(errors))]
        error = pool.submit(evaluate, pool.submit(train, Config(best.degree, best.rate, epochs=500)))
        date = pool.command(["date", "+%F"], after=[error])
    print(f"degree {best.degree} at rate {best.rate}: error {error.result():.2f}, on {date.result().stdout}", end="")


if __name__ == "__main__":
    main()
