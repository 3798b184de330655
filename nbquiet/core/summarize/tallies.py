"""What a closed row says of its slots: how often each of a few values came, and how many were far off."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from operator import attrgetter

from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import FEW, WILD, Key, Record
from nbquiet.core.fold.surprise import MOST_ODD, slots_of, tally_of
from nbquiet.core.log.outliers import Watch
from nbquiet.core.summary import KindCount
from nbquiet.text.numbers.fields import Role
from nbquiet.text.terminal import plain_text
from nbquiet.text.word_boundaries import whole_words

_MOST_VALUES, _LONGEST_VALUE = 6, 40

Tally = Counter[str]  # Each value is here as the words by which a search finds its lines.


def tally_for(
    groups: list[Group], counts: Mapping[Key, int], watches: list[Watch], shown: list[Record]
) -> tuple[KindCount, ...]:
    """The first of a row's slots that has a few values, with the hidden records of each."""
    keys = {key for group in groups for key in group.keys}
    texts = [plain_text(record.lines[0]).lower() for record in shown if record.key in keys]
    for tally in (*_of_numbers(groups, counts, watches), *_of_words(groups, counts)):
        if len(tally) <= _MOST_VALUES:
            tally -= Counter(
                x for x in tally for text in texts if whole_words(x.lower()).search(text)
            )
            if len(tally) > 1:
                return tuple(KindCount(n, x.lstrip(" \"':=,"), x) for x, n in tally.most_common())
    return ()


def notes_for(groups: list[Group], watches: list[Watch], shown: list[Record]) -> Iterator[str]:
    """Counts of the news that there was no room for."""
    keys = {key for group in groups for key in group.keys}
    own = (each.ended() for each in watches if each.key in keys and each.codes is None)
    worst = max(own, key=attrgetter("spike_count"), default=None)
    if worst and worst.spike_count > MOST_ODD:
        value = max(worst.spikes).value
        yield f"{worst.spike_count:,} spikes in {worst.title}, the worst {value:.6g}"
    wordings = {key.words for key in keys if key.line.is_problem and not key.is_catch_all}
    if len(unseen := wordings - {record.key.words for record in shown}) > 1:
        is_exact = not any(WILD in each for each in unseen)
        yield f"{'' if is_exact else 'at least '}{len(unseen):,} more that differ"


def _of_numbers(
    groups: list[Group], counts: Mapping[Key, int], watches: list[Watch]
) -> Iterator[Tally]:
    """Messages that begin alike share a slot, as `200 OK` does with `404 Not Found`."""
    group_of = {key: group for group in groups for key in group.keys}
    slots: dict[object, list[Watch]] = defaultdict(list)
    for watch in watches:
        form = watch.key.numbers  # Beside a result, a whole number is a count or an index.
        if (group := group_of.get(watch.key)) and not (form.metrics or Role.BEST in form.roles):
            slots[group.words[0], watch.slot].append(watch)
    for own in slots.values():
        tally: Tally = Counter()
        for watch in own:
            (word, signs, after), keys = watch.quote, group_of[watch.key].keys
            fixed = set(watch.key.words).intersection(*(x.words for x in keys if len(keys) > FEW))
            before = word * (word in fixed) + signs
            after = after * fixed.issuperset(re.findall(r"\w+", after))
            codes = (watch.codes or {}).items()
            tally.update({f"{before}{value:.0f}{after}".lstrip(): x.lines for value, x in codes})
        # A message's first few lines may have gone unread, and a count must be exact.
        members = {group_of[watch.key] for watch in own}
        values = {value for watch in own for value in watch.codes or ()}
        if len(tally) == len(values) and tally.total() == sum(
            counts[key] for group in members for key in group.keys
        ):
            yield tally


def _of_words(groups: list[Group], counts: Mapping[Key, int]) -> Iterator[Tally]:
    """A value that another slot has too is given with the word before it."""
    for keys in ([key for key in group.keys if counts[key]] for group in groups):
        for slot in slots_of(keys, attrgetter("words")):
            if len(set(slot.values())) <= _MOST_VALUES and all(slot.values()):
                for start in ("", r"[^\W\d]+\W{1,4}"):
                    if quotes := _telling_quotes(slot, start):
                        yield tally_of(quotes, counts)
                        break


def _telling_quotes(slot: Mapping[Key, str], start: str) -> dict[Key, str]:
    """For each key, its value after this start, in words that only the lines with that value have."""
    quotes = {}
    for value, model in {value: key for key, value in slot.items()}.items():
        found = re.findall(rf"(?<!\w){start}{re.escape(value)}(?!\w)", model.line.text)
        for quote in (each for each in found if len(each) <= _LONGEST_VALUE and "0" not in each):
            search = whole_words(quote.lower()).search
            if all(bool(search(x.line.text.lower())) == (own == value) for x, own in slot.items()):
                quotes[value] = quote
    return (
        {key: quotes[value] for key, value in slot.items()}
        if len(quotes) == len(set(slot.values()))
        else {}
    )
