"""Checks that nbquiet names the winner that each real library reports.

Run it in an environment with scikit-learn, xgboost, lightgbm, catboost and optuna.
"""

import contextlib
import io
import logging
import sys
import tempfile

import catboost
import lightgbm
import optuna
import xgboost
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.svm import SVC

import nbquiet

DATA = make_classification(900, 20, flip_y=0.15, random_state=0)
X, HELD_X, Y, HELD_Y = train_test_split(*DATA, random_state=0)


def grid_search(**options):
    grid = {"C": [0.01, 0.1, 1, 10], "kernel": ["rbf", "poly", "linear"], "gamma": ["scale", 0.01]}
    search = GridSearchCV(SVC(), grid, **options).fit(X, Y)
    return (
        [f"{name}={value}" for name, value in search.best_params_.items()],
        search.best_score_,
        None,
    )


def xgboost_sweep():
    results = []
    for depth in (6, 2, 4):
        print(f"max_depth={depth}")
        model = xgboost.XGBClassifier(max_depth=depth, learning_rate=0.05, early_stopping_rounds=20)
        model.fit(X, Y, eval_set=[(X, Y), (HELD_X, HELD_Y)])
        results.append(([f"max_depth={depth}"], model.best_score, model.best_iteration))
    return min(results, key=lambda result: result[1])


def lightgbm_sweep():
    results = []
    for leaves in (31, 4, 8):
        print(f"Fitting with {leaves} leaves")
        callbacks = [lightgbm.early_stopping(20), lightgbm.log_evaluation(10)]
        model = lightgbm.LGBMClassifier(num_leaves=leaves, n_estimators=300, learning_rate=0.03)
        model.fit(X, Y, eval_set=[(HELD_X, HELD_Y)], callbacks=callbacks)
        loss = model.best_score_["valid_0"]["binary_logloss"]
        results.append(([str(leaves)], loss, model.best_iteration_))
    return min(results, key=lambda result: result[1])


def catboost_fit():
    with tempfile.TemporaryDirectory() as folder:
        model = catboost.CatBoostClassifier(200, eval_metric="AUC", train_dir=folder)
        model.fit(X, Y, eval_set=(HELD_X, HELD_Y), log_cout=sys.stdout)
    return [], model.best_score_["validation"]["AUC"], model.best_iteration_


def optuna_study(direction):
    def objective(trial):
        settings = {"C": trial.suggest_float("C", 0.01, 99, log=True)}
        settings["kernel"] = trial.suggest_categorical("kernel", ["rbf", "poly"])
        return cross_val_score(SVC(**settings), X, Y, cv=3).mean()

    logging.getLogger("optuna").handlers[0].setStream(sys.stdout)
    study = optuna.create_study(direction=direction, sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=40)
    return [str(study.best_params["C"])], study.best_value, study.best_trial.number


RUNS = {
    "GridSearchCV": lambda: grid_search(verbose=3),
    "GridSearchCV, with candidates' numbers": lambda: grid_search(
        verbose=10, return_train_score=True
    ),
    "XGBoost": xgboost_sweep,
    "LightGBM": lightgbm_sweep,
    "CatBoost": catboost_fit,
    "Optuna, maximising": lambda: optuna_study("maximize"),
    "Optuna, minimising": lambda: optuna_study("minimize"),
}

wrong = 0
for library, run in RUNS.items():
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        words, value, step = run()
    best = nbquiet.fold(printed.getvalue()).best().head(1).to_dict("records")
    is_right = any(
        all(word in row["name"] for word in words)
        and abs(row["value"] - value) < 1e-3
        and row["step"] == step
        for row in best
    )
    wrong += not is_right
    print(f"{library}: {'right' if is_right else f'WRONG, not {words, value, step}'}", *best)
sys.exit(wrong)
