"""Learned fuzzy systems beside a random forest and ex-fuzzy, on scikit-learn's bundled tables.

    python benchmarks/fuzzy_induction.py [PYTHON_WITH_EX_FUZZY]

All three get the same five shuffled folds, and their own defaults but for the limit of 20 rules.
Times are the CPU time of `fit`, on one thread, after a fit that loads or compiles the code.
linnerud is left out: it has 20 rows and three outputs.
"""

import json
import subprocess
import sys
import time

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold, StratifiedKFold

TABLES = ("iris", "wine", "breast_cancer", "digits", "diabetes")


def learners(name):
    """Functions that make the classifier and the regressor."""
    if name == "forest":
        return (
            lambda f=f: f(random_state=0) for f in (RandomForestClassifier, RandomForestRegressor)
        )
    if name == "ours":
        from kosumi.learner.fuzzy import FuzzyClassifier, FuzzyRegressor

        return FuzzyClassifier, FuzzyRegressor
    from ex_fuzzy import BaseFuzzyRulesClassifier, BaseFuzzyRulesRegressor

    return (lambda f=f: f(nRules=20) for f in (BaseFuzzyRulesClassifier, BaseFuzzyRulesRegressor))


def measure(name):
    """For each table, the mean score, seconds, rules and conditions in a rule."""
    classifier, regressor = learners(name)
    classifier().fit(*datasets.make_classification(60, 4, flip_y=0.3, random_state=0))
    for table in TABLES:
        inputs, wanted = getattr(datasets, f"load_{table}")(return_X_y=True)
        is_number, rows = table == "diabetes", []
        folds = (KFold if is_number else StratifiedKFold)(5, shuffle=True, random_state=0)
        for training, test in folds.split(inputs, wanted):
            learner, start = regressor() if is_number else classifier(), time.process_time()
            learner.fit(inputs[training], wanted[training])
            seconds, given = time.process_time() - start, learner.predict(inputs[test])
            score = np.mean((given - wanted[test]) ** 2 if is_number else given == wanted[test])
            lengths = [
                rule.count(" is ") - 1 for rule in getattr(learner, "rules_", "") if name == "ours"
            ]
            rows.append((score, seconds, len(lengths), np.mean(lengths or 0)))
        score, *others = np.mean(rows, axis=0).tolist()
        yield [score**0.5 if is_number else 100 * score, *others]


if sys.argv[1:] == ["--peer"]:
    print(json.dumps(list(measure("ex-fuzzy"))))
    sys.exit()
python = sys.argv[1] if sys.argv[1:] else sys.executable
ours, forest = list(measure("ours")), list(measure("forest"))
peer = subprocess.run([python, __file__, "--peer"], stdout=subprocess.PIPE, text=True, check=True)
print("Accuracy in percent, or for diabetes the root of the mean squared error")
print(f"{'':14}  ours forest ex-fuzzy  rules conditions  our s  ex-fuzzy's s  ratio")
for table, a, b, c in zip(
    TABLES, ours, forest, json.loads(peer.stdout.splitlines()[-1]), strict=True
):
    scores = f"{a[0]:5.1f} {b[0]:6.1f} {c[0]:8.1f} {a[2]:6.1f} {a[3]:10.1f}"
    print(f"{table:14} {scores} {a[1]:6.3f} {c[1]:13.2f} {c[1] / a[1]:6.1f}")
