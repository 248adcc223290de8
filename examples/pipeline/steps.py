#!/usr/bin/env python3
"""The steps of a small variant-calling pipeline, on a made-up genome. Each is STEP ARGUMENT... OUTPUT."""
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

BASES = "ACGT"
READ_LENGTH = 100
SEED_LENGTH = 16
VARIANTS = 5


def genome(length: str) -> list[str]:
    return ["".join(random.Random(0).choices(BASES, k=int(length)))]


def sequence(reference: str, sample: str, count: str) -> list[str]:
    """Reads of a sample that differs from the reference in a few places, with errors in one base of 500."""
    bases, dice = list(Path(reference).read_text().strip()), random.Random(sample)
    for place in dice.sample(range(READ_LENGTH, len(bases) - READ_LENGTH), VARIANTS):
        bases[place] = dice.choice(BASES.replace(bases[place], ""))
    reads = []
    for _ in range(int(count)):
        start = dice.randrange(len(bases) - READ_LENGTH)
        read = bases[start:start + READ_LENGTH]
        if dice.random() < READ_LENGTH / 500:
            read[dice.randrange(READ_LENGTH)] = dice.choice(BASES)
        reads.append("".join(read))
    return reads


def align(reference: str, reads: str) -> list[str]:
    """Each read goes where most of its seeds say."""
    bases, places = Path(reference).read_text().strip(), defaultdict(list)
    for place in range(len(bases) - SEED_LENGTH):
        places[bases[place:place + SEED_LENGTH]].append(place)
    aligned = []
    for read in Path(reads).read_text().split():
        votes = Counter(place - offset for offset in range(len(read) - SEED_LENGTH)
                        for place in places.get(read[offset:offset + SEED_LENGTH], ()))
        aligned += [f"{start} {read}" for start, _ in votes.most_common(1)]
    return aligned


def order(alignments: str) -> list[str]:
    return sorted(Path(alignments).read_text().splitlines(), key=lambda line: int(line.split()[0]))


def call(reference: str, alignments: str) -> list[str]:
    """The places where most reads disagree with the reference."""
    bases = Path(reference).read_text().strip()
    piles: dict[int, Counter[str]] = defaultdict(Counter)
    for line in Path(alignments).read_text().splitlines():
        start, read = line.split()
        for place, base in enumerate(read, int(start)):
            piles[place][base] += 1
    commonest = {place: pile.most_common(1)[0] for place, pile in sorted(piles.items())}
    return [f"{place} {bases[place]}>{base}" for place, (base, count) in commonest.items()
            if count > 2 and base != bases[place]]


def merge(*calls: str) -> list[str]:
    return [f"{Path(name).stem} {line}" for name in calls for line in Path(name).read_text().splitlines()]


if __name__ == "__main__":
    step, *arguments, output = sys.argv[1:]
    steps = {"genome": genome, "sequence": sequence, "align": align, "sort": order, "call": call, "merge": merge}
    Path(output).write_text("".join(line + "\n" for line in steps[step](*arguments)))
