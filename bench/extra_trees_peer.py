"""scikit-learn's extra trees on TRAIN.csv; prints the mean absolute error of log time on TEST.csv."""
import csv
import math
import sys

from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import mean_absolute_error


def value(cell: str) -> float | str:
    try:
        return math.log1p(float(cell))
    except ValueError:
        return cell


def read(path: str) -> tuple[list[dict], list[float]]:
    with open(path, newline="") as file:
        rows = list(csv.DictReader(file))
    targets = [math.log(float(row.pop("seconds"))) for row in rows]
    return [{name: value(cell) for name, cell in row.items()} for row in rows], targets


(training, known), (test, actual) = map(read, sys.argv[1:])
encoder = DictVectorizer(sparse=False).fit(training)
forest = ExtraTreesRegressor(200, random_state=0, n_jobs=-1).fit(encoder.transform(training), known)
print(mean_absolute_error(actual, forest.predict(encoder.transform(test))))
