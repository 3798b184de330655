"""What the name of a number says: whether it is a metric, which way is better, and on which data.

A name is in lower case, with `_` between its words. It is read whole, so `neg_log_loss` is no loss
and `loss_scale` is no metric. A name in another language is read as its English words are.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from nbquiet.text.numbers.finding import as_name

LOWEST, HIGHEST = "lowest", "highest"

# Each English word in Chinese and Japanese, and then in Russian, Portuguese and Spanish.
_TRANSLATIONS = {
    "lr": ("学习率|學習率|学習率", "скорость_обучения"),
    "train": ("[训訓][练練]集?|学習|トレーニング", "(?:обуч|трениров)[а-я]+|trein[a-z]*o|entrenamiento"),
    "val": ("验证集?|驗證集?|検証", "валидац[а-я]+|validação|validacao|validaci[oó]n"),
    "test": ("测试集?|測試集?|テスト|评估|評価", "тест[а-я]*|teste|prueba|avaliação|evaluaci[oó]n"),
    "loss": ("损失|損失|ロス", "потер[иья]|лосс|perdas?|p[eé]rdidas?|custo|costo|coste"),
    "error": ("误差|誤差|错误率|誤り率", "ошибка|erro"),
    "accuracy": ("[准準][确確][率度]|正[确解答]率|精度", "точность|acur[aá]cia|exatidão|exactitud"),
    "precision": ("精确率|適合率", "precisão|precisi[oó]n"),
    "recall": ("召回率|再現率", "полнота|revocação|exhaustividad"),
    "reward": ("奖励|回报|報酬", "награда|вознаграждение|recompensa"),
    "profit": ("利润|收益|利益", "прибыль|lucro|ganancia|beneficio"),
    "mean": ("平均|[值値为是]$", "средн[а-я]+|médi[ao]|medi[ao]|promedio"),
    "best": ("最佳|最优|最好|最良|ベスト", "лучш[а-я]+|melhor|mejor"),
    "epoch": ("轮次?|輪次?|周期|エポック", "эпох[аие]|[eé]poca|époque|epoche"),
    "step": ("步数?|迭代|ステップ|反復", "шаг|итерация|passo|paso|iteração|iteraci[oó]n"),
    "batch": ("批次?|バッチ", "батч|lote"),
    "episode": ("回合|エピソード", "эпизод|epis[oó]dio"),
    "fold": ("折", "фолд|dobra|pliegue"),
    "time": ("用时|耗时|时间|時間", "время|tempo|tiempo"),
}  # fmt: skip
_FOREIGN = re.compile(
    "|".join(
        rf"(?P<{word}>{unspaced}|(?<![^\W_])(?:{spaced})(?![^\W_]))"
        for word, (unspaced, spaced) in _TRANSLATIONS.items()
    )
)
_FOREIGN_SPLITS = "|".join("|".join(_TRANSLATIONS[word]) for word in ("train", "val", "test"))

_TRAINING, _VALIDATION = "train|training|learn", "val|valid|validation|validating|validate|dev"
_TEST = "test|testing|eval|evaluation|evaluating|holdout|oof"
SPLIT = re.compile(rf"(?i)\b(?:{_TRAINING}|{_VALIDATION}|{_TEST}|{_FOREIGN_SPLITS})(?:_\d+)?\b")
_SPLIT_PART = re.compile(rf"(?:^|_)(?:{_TRAINING}|{_VALIDATION}|{_TEST})(?:_\d+)?(?=_|$)")
_SPLIT_RANKS = [re.compile(rf"(?:^|_)(?:{words})(?:_|$)") for words in (_TEST, _VALIDATION)]

_LOW = re.compile(
    r"\w*loss(?:es)?|cost|err|m?error|n?r?msl?e|mae|mase|[sw]?mape|aicc?|bic|perplexity|ppl|nll|wer"
    r"|cer|deviance|residual|crossentropy|fid|brier|lpips|bpc|bpd|regret"
)
_HIGH = re.compile(
    r"acc|accuracy|auc|auroc|auprc|aucpr|f1|r2|precision|recall|m?iou|dice|m?ap\d*|bleu\d?|rouge\w?"
    r"|psnr|ssim|top\d|ndcg|mrr|elbo|fitness|mcc|kappa|pearson|spearman|silhouette|success|win"
    r"|profit|pnl|sharpe|sortino"
)
_REWARD = re.compile(r"rew|rewards?|returns?")
# One side's loss falls as the other's rises, so neither has a best.
_ADVERSARY = re.compile(r"[dg]|gen|generator|disc?|discriminator|critic|actor|policy|adv|gan")
ONE_SIDED = ("precision", "recall")  # Either is easily won at the cost of the other.
_NORMS = ("l1", "l2")  # These are metrics only on a split. Elsewhere they are penalties.
# After a metric, these words make a number something else, as in loss_scale.
_NO_METRIC = frozenset(
    "scale scaler weight weights coef coefficient factor threshold tol tolerance std stdev sd var "
    "variance count time gap diff delta change drop decay len length size id idx code norm fn type "
    "bar bars".split()
)
_NEUTRAL = frozenset(
    "mean avg average sum total rate ratio pct percent epoch step score last ema".split()
)
_LIMITS = frozenset("lambda reg target patience tol std stdev delta diff min".split())

STEP = re.compile(
    r"(?!(?:max|min|n|num|warmup)_)(?:\w+_)?"
    r"(?:epoch|step|iter|iteration|batch|episode|round|generation|timestep|update)s?"
    r"|it|ep|gen|i|t"
)
FOLD = re.compile(r"(?:k_?|cv_)?fold|cv|split|seed|repeat|repetition")
TRIAL = re.compile(r"trial|model|run|config|candidate|experiment|exp|variant")
SETTING = re.compile(
    r"(?:max|min|n|num|warmup|lambda|reg)_\w+|[ck]|(?:\w+_)?(?:lr|learning_rate|lambda|alpha|gamma|eta0"
    r"|dropout|momentum|wd|decay|eps|epsilon|tol|temperature|depth|width|layers|units|hidden|dim|leaves"
    r"|estimators|neighbors|subsample|batch_size|bs|hidden_size|weight|coef|l[12]|l1_ratio"
    r"|threshold|thresh|cutoff|window|period)(?:_?\d)?"
)
ID = re.compile(
    r"(?:^|_)(?:id|index|idx|pid|rank|worker|gpu|shard|port|line|version|v_num)(?:_\d+)?$"
)
TIMING = re.compile(
    r"(?:^|_)(?:time|took|elapsed|eta|remaining|duration|speed|latency|secs?)(?:_|$)"
)


class ChosenMetric(NamedTuple):
    """The number that the user has said matters."""

    name: str
    goal: str

    @classmethod
    def parse(cls, text: str) -> ChosenMetric | None:
        """NAME:min or NAME:max. A name that says which way is better may stand alone."""
        name, _, way = text.strip().rpartition(":")
        goal = {"min": LOWEST, "max": HIGHEST}.get(way.strip().lower())
        if not (goal or name):
            name, goal = way, goal_of(as_name(way))
        if text and not (goal and as_name(name)):
            raise ValueError(f"{text!r} is no metric; write NAME:min or NAME:max")
        return cls(as_name(name), goal) if goal else None


@lru_cache(2000)
def in_english(name: str) -> str:
    return as_name(_FOREIGN.sub(lambda word: f"_{word.lastgroup}_", name).replace("_", " "))


def is_an_adversarys(name: str) -> bool:
    """Whether a loss is that of one of two networks that train against each other."""
    return any(map(_ADVERSARY.fullmatch, re.split("_|loss|err", name)))


@lru_cache(2000)
def goal_of(name: str) -> str:
    """Which of a metric's values is best: LOWEST or HIGHEST. Other numbers have no goal."""
    words = [word for word in family_of(name).split("_") if not word.isdigit()]
    if not _LIMITS.isdisjoint(words):
        return ""
    for at in reversed(range(len(words))):
        word, rest = words[at], set(words[at + 1 :]) - _NEUTRAL
        is_low = _LOW.fullmatch(word) or (word in _NORMS and has_split(name))
        if not (is_low or _HIGH.fullmatch(word) or _REWARD.fullmatch(word)):
            continue
        # A loss or an accuracy may have a part's name after it, as in loss_box.
        if (rest and not ("loss" in word or word.startswith("acc"))) or rest & _NO_METRIC:
            return ""
        is_negated = bool({"neg", "negative"} & set(words[:at]))
        return LOWEST if bool(is_low) != is_negated else HIGHEST
    return HIGHEST if is_vague(name) else ""


def is_vague(name: str) -> bool:
    """Most scores are better when higher, but a log may show otherwise."""
    return set(family_of(name).split("_")) - {"best", "cv", "mean", "avg"} == {"score"}


def family_of(name: str) -> str:
    """A metric's name without its split, which `loss`, `train_loss` and `val_loss` share."""
    return _SPLIT_PART.sub("", in_english(name)).strip("_")


def has_split(name: str) -> bool:
    return family_of(name) != in_english(name)


def importance(name: str) -> tuple[bool, int, bool, bool]:
    """A reward matters most, then what is measured on held-out data, then a loss."""
    name = in_english(name)
    held_out = max((n for n, each in enumerate(_SPLIT_RANKS, 1) if each.search(name)), default=0)
    is_reward = bool(goal_of(name)) and any(map(_REWARD.fullmatch, name.split("_")))
    return is_reward, held_out, goal_of(name) == LOWEST, family_of(name) not in ONE_SIDED
