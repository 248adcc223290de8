"""The least time in which like-sized machines supply what the jobs need, if jobs could be divided among them.

It reads JSON: `supply`, a machine's amount of each resource; and for each job `needs`, and `seconds` on each machine.
"""
import json
import sys

from scipy.optimize import linprog
from scipy.sparse import eye, hstack, kron


def least_time(supply: list[float], needs: list[list[float]], seconds: list[list[float]]) -> float:
    """The unknowns are each job's share on each machine, and then the time."""
    machines = range(len(seconds[0]))
    within_supply = [[need[resource] * times[other] * (other == machine)
                      for need, times in zip(needs, seconds) for other in machines] + [-amount]
                     for machine in machines for resource, amount in enumerate(supply)]
    wholly_run = hstack([kron(eye(len(needs)), [[1] * len(machines)]), [[0]] * len(needs)])
    cost = [0] * (len(needs) * len(machines)) + [1]
    return float(linprog(cost, within_supply, [0] * len(within_supply), wholly_run, [1] * len(needs)).fun)


if __name__ == "__main__":
    print(least_time(**json.load(sys.stdin)))
