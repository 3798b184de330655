"""*Readings* are what is left of overwritten text: lines that have only a step and a metric's value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nbquiet.series.curves import Curve, Gaps, curves_in
from nbquiet.series.ranking import main_curve, settle_goals
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.reader import NumberReader, ReadLine, Source
from nbquiet.text.numbers.vocabulary import ChosenMetric


class Readings(NamedTuple):
    """A journal stores them by the order of these fields."""

    lines: Sequence[str] = ()
    is_thinned: bool = False
    is_inexact: bool = False

    def curves(self) -> list[Curve]:
        """The lines are none of the log's, so their numbers are negative."""
        groups: dict[str, int] = {}  # The lines of each metric are one.
        sources = [
            Source(number, groups.setdefault(text.split()[-1].partition("=")[0], len(groups)), text)
            for number, text in enumerate(self.lines, -len(self.lines))
        ]
        thinned, inexact = (
            {*groups.values()} if is_so else set() for is_so in (self.is_thinned, self.is_inexact)
        )
        return curves_in(list(NumberReader().read_all(sources)), Gaps(thinned, inexact))


def settled_curves(log: list[ReadLine], gaps: Gaps, readings: Readings, metric: str) -> list[Curve]:
    """A run's curves, with their goals. What it has overwritten counts if it has printed no better."""
    curves, chosen = curves_in(log, gaps), ChosenMetric.parse(metric)
    settle_goals(curves, chosen)
    main = main_curve(curves)
    if main and len(main.lines) > 2 and (main.is_chosen or not chosen):
        return curves
    others = readings.curves()
    settle_goals(others, chosen)
    return curves + others


def readings_in(texts: list[str], metric: str, *, are_frames: bool) -> list[str]:
    """A bar shows a value until the next one comes, so there only a change is a reading."""
    chosen, found, latest = ChosenMetric.parse(metric), [], dict[str, str]()
    for line in NumberReader().read_all(Source(at, 0, text) for at, text in enumerate(texts)):
        text, form = line.text, line.form
        steps = [f"{f.name}={text[f.span]}" for f in form.steps if f.role is Role.STEP]
        counts = [f"{text[f.span]}:" for f in form.steps]
        # Other frames, such as those of Keras, have the means of the batches so far.
        for field in form.fields if steps or form.is_bar else ():
            is_wanted = (field.goal and not form.is_of_a_batch(field)) or (
                chosen and chosen.name == field.name
            )
            if is_wanted and not (are_frames and latest.get(field.name) == text[field.span]):
                latest[field.name] = text[field.span]
                found.append(" ".join([*(steps or counts[:1]), f"{field.name}={text[field.span]}"]))
    return found
