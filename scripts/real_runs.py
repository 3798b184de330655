"""Cells that train with real libraries. Each ends by saying what the library itself holds to be best.

`curve(metric, values, goal, first)` is one model's history, whose steps count from `first`.
`search(metric, pairs, goal)` has each candidate's value, after some words that must be in its name.
"""

SETUP = """
import os, tempfile
os.environ.update(KERAS_BACKEND="torch", OMP_NUM_THREADS="1")
os.chdir(tempfile.mkdtemp())
import numpy as np
from sklearn.datasets import make_classification
X, y = make_classification(500, 12, n_informative=5, flip_y=0.15, random_state=0)
X = X.astype("float32"); Xt, yt, Xv, yv = X[:320], y[:320], X[320:], y[320:]

def curve(metric, values, goal=min, first=1):
    values = [float(value) for value in values]
    steps = {first + at: value for at, value in enumerate(values)}
    ANSWER.update(metric=metric, ranks=[[[], goal(values)]], steps=steps)

def search(metric, pairs, goal=max):
    ranks = [[list(words), float(value)] for words, value in pairs]
    ANSWER.update(metric=metric, ranks=sorted(ranks, key=lambda x: x[1], reverse=goal is max))

def settings(results, column):
    words = ([f"{name}={value}" for name, value in own.items()] for own in results["params"])
    return zip(words, results[column])
"""

KERAS = """
import keras
from keras.callbacks import *
def fit(width=64, epochs=60, metrics=("accuracy",), **options):
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(width, "relu"), keras.layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input((12,)), *layers])
    model.compile(keras.optimizers.Adam(0.004), "binary_crossentropy", metrics=list(metrics))
    return model.fit(Xt, yt, 64, epochs, validation_data=(Xv, yv), **options).history
"""

TORCH = """
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
torch.manual_seed(0)
sets = (TensorDataset(*map(torch.tensor, own)) for own in ((Xt, yt), (Xv, yv)))
train, valid = (DataLoader(own, 64) for own in sets)
def fresh(width=64):
    global net, adam
    net = nn.Sequential(nn.Linear(12, width), nn.ReLU(), nn.Linear(width, 2))
    adam = torch.optim.Adam(net.parameters(), 0.004)
def step(a, b, learns=True):
    loss = nn.functional.cross_entropy(net(a), b)
    if learns: adam.zero_grad(); loss.backward(); adam.step()
    return loss.item()
def mean(data, learns): return float(np.mean([step(a, b, learns) for a, b in data]))
fresh(); history = []
"""

LIGHTNING = f"""{TORCH}
import lightning as L
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, RichProgressBar, TQDMProgressBar
class Model(L.LightningModule):
    def __init__(self): super().__init__(); self.net = net
    def configure_optimizers(self): return adam
    def training_step(self, batch):
        loss = nn.functional.cross_entropy(self.net(batch[0]), batch[1])
        self.log("train_loss", loss, prog_bar=True); return loss
    def validation_step(self, batch):
        self.log("val_loss", nn.functional.cross_entropy(self.net(batch[0]), batch[1]), prog_bar=True)
    def on_train_epoch_end(self): history.append(self.trainer.callback_metrics["val_loss"])
def fit(*callbacks, **options):
    L.Trainer(max_epochs=40, callbacks=list(callbacks), **options).fit(Model(), train, valid)
    curve("val_loss", history, first=0)
"""

TRAINER = f"""{TORCH}
from transformers import Trainer, TrainingArguments
class Model(nn.Module):
    def __init__(self): super().__init__(); self.net = net
    def forward(self, x, labels):
        return dict(loss=nn.functional.cross_entropy(self.net(x), labels), logits=self.net(x))
def fit(evaluates=True, **options):
    data = [[dict(x=a, labels=int(b)) for a, b in zip(*own)] for own in ((Xt, yt), (Xv, yv))]
    arguments = TrainingArguments("out", per_device_train_batch_size=64, learning_rate=0.006,
        save_strategy="no", num_train_epochs=40, report_to=[], dataloader_pin_memory=False, **options)
    scores = lambda p: dict(accuracy=(p.predictions.argmax(1) == p.label_ids).mean())
    trainer = Trainer(Model(), arguments, train_dataset=data[0], eval_dataset=data[1], compute_metrics=scores)
    trainer.train()
    name = "eval_loss" if evaluates else "loss"
    return [each[name] for each in trainer.state.log_history if name in each]
"""

SEARCH = """
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.svm import SVC
grid = dict(C=[0.1, 0.3, 1, 3, 10, 30], gamma=[0.003, 0.01, 0.03, 0.1, 0.3])
"""

OPTUNA = """
import optuna
from sklearn.metrics import log_loss
from sklearn.linear_model import LogisticRegression
def study(direction, score):
    def objective(trial):
        model = LogisticRegression(C=trial.suggest_float("C", 1e-4, 1, log=True))
        n = trial.suggest_int("rows", 60, 320)
        return score(model.fit(Xt[:n], yt[:n]))
    own = optuna.create_study(direction=direction, sampler=optuna.samplers.TPESampler(seed=0))
    own.optimize(objective, n_trials=60)
    pairs = (([f"Trial {each.number}"], each.value) for each in own.trials)
    search("value", pairs, max if direction == "maximize" else min)
"""

RUNS = {
    "keras-bars": f'{KERAS}curve("val_loss", fit()["val_loss"])',
    "keras-lines": f'{KERAS}curve("val_loss", fit(verbose=2, epochs=50)["val_loss"])',
    "keras-checkpoints-alone": f"""{KERAS}
saver = ModelCheckpoint("m.keras", save_best_only=True, verbose=1)
curve("val_loss", fit(verbose=0, callbacks=[saver])["val_loss"])""",
    "keras-stops-on-auc": f"""{KERAS}
stop = EarlyStopping("val_auc", mode="max", patience=35, restore_best_weights=True, verbose=1)
history = fit(metrics=[keras.metrics.AUC(name="auc")], epochs=90, verbose=2, callbacks=[stop])
curve("val_auc", history["val_auc"], max)""",
    "keras-saves-on-accuracy": f"""{KERAS}
saver = ModelCheckpoint("m.keras", "val_accuracy", save_best_only=True, verbose=1)
curve("val_accuracy", fit(callbacks=[saver])["val_accuracy"], max)""",
    "keras-lowers-its-rate": f"""{KERAS}
curve("val_loss", fit(callbacks=[ReduceLROnPlateau(patience=8, verbose=1)])["val_loss"])""",
    "keras-sweep": f"""{KERAS}
pairs = []
for width in (8, 32, 128):
    print(f"Training with width={{width}}")
    pairs.append(([f"width={{width}}"], min(fit(width, 25, verbose=2)["val_loss"])))
search("val_loss", pairs, min)""",
    "torch-prints": f"""{TORCH}
for epoch in range(1, 81):
    loss = mean(train, True); history.append(mean(valid, False))
    print(f"Epoch [{{epoch}}/80], Train Loss: {{loss:.4f}}, Val Loss: {{history[-1]:.4f}}")
curve("val_loss", history)""",
    "torch-bars-and-prints": f"""{TORCH}
from tqdm import tqdm
for epoch in range(1, 51):
    means = []
    for name, data in (("train", train), ("val", valid)):
        losses = []
        for a, b in (bar := tqdm(data, desc=f"Epoch {{epoch}} [{{name}}]")):
            losses.append(step(a, b, name == "train")); bar.set_postfix(loss=losses[-1])
        means.append(np.mean(losses))
    print(f"Epoch {{epoch:02d}} | train loss {{means[0]:.4f}} | val loss {{means[1]:.4f}}")
    history.append(means[1])
curve("val_loss", history)""",
    **{
        f"torch-one-{name}": f"""{TORCH}
from {module} import trange
for epoch in (bar := trange(60, mininterval=0)):
    loss = mean(train, True); history.append(mean(valid, False))
    bar.set_postfix(epoch=epoch, loss=loss, val_loss=history[-1])
curve("val_loss", history, first=0)"""
        for name, module in (("bar", "tqdm"), ("widget", "tqdm.notebook"))
    },
    "torch-names-in-bars": f"""{TORCH}
from tqdm import tqdm
pairs = []
for name, width in (("tiny", 4), ("wide", 128), ("middle", 24)):
    fresh(width); history = []
    for epoch in range(1, 26):
        for a, b in tqdm(train, desc=f"{{name}} epoch {{epoch}}"): step(a, b)
        history.append(mean(valid, False)); print(f"val_loss={{history[-1]:.4f}}", flush=True)
    pairs.append(([name], min(history)))
search("val_loss", pairs, min)""",
    "torch-folds": f"""{TORCH}
pairs = []
for fold in range(1, 5):
    print(f"Fold {{fold}}"); print("-" * 20); fresh(); history = []
    for epoch in range(30):
        loss = mean(train, True); history.append(mean(valid, False))
        print(f"epoch {{epoch}}: train/val loss {{loss:.4f}}/{{history[-1]:.4f}}")
    pairs.append(([f"Fold {{fold}}"], min(history)))
search("val_loss", pairs, min)""",
    "trainer-table": f"""{TRAINER}
curve("validation_loss", fit(eval_strategy="epoch", logging_strategy="epoch"))""",
    "trainer-without-evaluation": f"""{TRAINER}
curve("training_loss", fit(False, logging_steps=1))""",
    "trainer-dicts": f"""{TRAINER}
curve("eval_loss", fit(eval_strategy="epoch", logging_strategy="epoch", disable_tqdm=True))""",
    "lightning-default": f"{LIGHTNING}fit()",
    "lightning-tqdm": f"{LIGHTNING}fit(TQDMProgressBar())",
    "lightning-stops-early": f"""{LIGHTNING}
fit(EarlyStopping("val_loss", patience=8, verbose=True), enable_progress_bar=False)""",
    "lightning-checkpoints": f"""{LIGHTNING}
fit(ModelCheckpoint(monitor="val_loss", verbose=True), enable_progress_bar=False)""",
    **{
        f"grid-search-{name}": f"""{SEARCH}
results = GridSearchCV(SVC(), grid, verbose=3, {options}).fit(X, y).cv_results_
search("{metric}", settings(results, "mean_test_{column}"))"""
        for name, options, metric, column in (
            ("plain", "", "score", "score"),
            ("two-workers", "n_jobs=2", "score", "score"),
            ("train-scores", "return_train_score=True", "test_score", "score"),
            (
                "two-scorers",
                "scoring=['precision', 'recall'], refit='recall'",
                "test_recall",
                "recall",
            ),
            ("negated-error", "scoring='neg_mean_absolute_error'", "score", "score"),
        )
    },
    "random-search": f"""{SEARCH}
searcher = RandomizedSearchCV(SVC(), grid, n_iter=25, verbose=3, n_jobs=2, random_state=0).fit(X, y)
search("score", settings(searcher.cv_results_, "mean_test_score"))""",
    "mlp": """
from sklearn.neural_network import MLPClassifier
curve("loss", MLPClassifier(max_iter=120, verbose=True, random_state=0).fit(X, y).loss_curve_)""",
    "xgboost": """
from xgboost import XGBClassifier
model = XGBClassifier().fit(Xt, yt, eval_set=[(Xt, yt), (Xv, yv)])
curve("validation_1_logloss", model.evals_result()["validation_1"]["logloss"], first=0)""",
    "xgboost-stops-on-auc": """
import xgboost as xgb
sets, seen = [(xgb.DMatrix(Xt, yt), "train"), (xgb.DMatrix(Xv, yv), "eval")], {}
xgb.train(dict(objective="binary:logistic", eta=0.03, eval_metric=["logloss", "auc"]), sets[0][0], 400,
    evals=sets, early_stopping_rounds=70, evals_result=seen)
curve("eval_auc", seen["eval"]["auc"], max, first=0)""",
    "lightgbm": """
import lightgbm as lgb
model = lgb.LGBMClassifier(n_estimators=300, learning_rate=0.03)
model.fit(Xt, yt, eval_set=[(Xv, yv)], callbacks=[lgb.log_evaluation(), lgb.early_stopping(40)])
curve("valid_0_binary_logloss", model.evals_result_["valid_0"]["binary_logloss"])""",
    **{
        f"catboost-{metric.lower()}": f"""
from catboost import CatBoostClassifier
model = CatBoostClassifier(150, 0.1, eval_metric="{metric}").fit(Xt, yt, eval_set=(Xv, yv))
curve("test", model.evals_result_["validation"]["{metric}"], {goal}, first=0)"""
        for metric, goal in (("Logloss", "min"), ("AUC", "max"))
    },
    "optuna-maximizes": f'{OPTUNA}study("maximize", lambda model: model.score(Xv, yv))',
    "optuna-minimizes": f'{OPTUNA}study("minimize", lambda model: log_loss(yv, model.predict_proba(Xv)))',
    "stable-baselines": """
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
rewards = []
class Note(BaseCallback):
    def _on_step(self): return True
    def _on_rollout_end(self): rewards.append(np.mean([each["r"] for each in self.model.ep_info_buffer]))
PPO("MlpPolicy", "CartPole-v1", n_steps=128, n_epochs=3, verbose=1, seed=0).learn(2560, Note())
curve("ep_rew_mean", rewards, max)""",
}
