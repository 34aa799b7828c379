"""Choosing what to quote of an article: one section, or as much of it as answers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from caselore.answer.question import Asked, overlap, term_weights
from caselore.answer.quoting import wording
from caselore.answer.quoting.passages import CALLOUT, Line, Passage, passages_of
from caselore.answer.ranking import destructive
from caselore.answer.ranking.rank import chunks_to_read
from caselore.answer.ranking.suitability import UNSUITED, Customer
from caselore.answer.ranking.weights import logits, softmax
from caselore.answer.verify.literals import codes_in
from caselore.core.text.markup import stray_syntax
from caselore.core.text.ticket import point_of
from caselore.core.vectors import Floats
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge

_REMEDY = re.compile(
    r"(?i)\b(?:fix|solution|resolution|resolving|workaround|answer|what to do|remediation)"
)
_STAGE = re.compile(r"(?i)step \w{1,5}\b|\d{1,2}[.)] ")
_NUMBER = re.compile(r"(?m)(?<=[^\n\d])\d")  # and not the number of a step
# Limits in words. A procedure is never cut to meet one.
_FACT_WORDS, _SECTION_WORDS, _TASK_WORDS = 75, 130, 300
_WORTH_ADDING = 0.3  # of the likeliest passage's chance
_RIVAL = 0.6  # of the likeliest section's chance

Chances = dict[Passage, float]


@dataclass(frozen=True)
class Excerpt:
    passages: list[Passage] = field(default_factory=list)  # none, if no part can be quoted
    chance: float = 0.0  # that it has the part that answers, if the article is right
    is_destructive: bool = False  # its steps delete, cancel or refund, which was not asked for


class Reading:
    """An article's passages, as they bear on one request."""

    def __init__(self, knowledge: Knowledge, asked: Asked, number: int) -> None:
        self.snapshot, self.asked = knowledge.snapshot, asked
        self.customer, self.point = Customer(asked.whole.text), point_of(asked.point.text)
        span, rows = self.snapshot.rows_of(number), chunks_to_read(knowledge, asked, number)
        # With their neighbours, so that no procedure is cut.
        near = {row + step for row in rows.tolist() for step in (-1, 0, 1)} | {span.start}
        self.passages = passages_of(knowledge, sorted(near.intersection(span)), self.customer)
        self.sections = {n: list(own) for n, own in groupby(self.passages, lambda p: p.section)}
        # A term that is all over this article says nothing of which part to quote.
        spread = Counter(term for p in self.passages for term in set(analyse(p.text)))
        self.whole_terms, self.point_terms = (
            {t: idf / math.sqrt(1 + spread[t]) for t, idf in term_weights(q, bm25).items()}
            for bm25 in [self.snapshot.bm25]
            for q in (asked.whole, asked.point.narrowed(self.point))
        )
        self.wants_a_fact = wording.asks_for_a_fact(self.point)
        self.most_words = _FACT_WORDS if self.wants_a_fact else _SECTION_WORDS

    def features(self) -> dict[str, Floats]:
        """What speaks for quoting each passage. None of it needs a model to be run."""
        vectors, asked, passages = self.snapshot.vectors, self.asked, self.passages
        scale, sections = similarity_scale(self.snapshot.encoder), self.sections.values()
        rows, sizes = np.array([p.lines[-1].row for p in passages]), list(map(len, sections))
        headings, texts = [own[0].heading for own in sections], [p.text for p in passages]
        procedures = np.array([p.is_procedure and not self.wants_a_fact for p in passages])
        title = set(analyse(passages[0].hit.title))

        def held(terms: dict[str, float], texts: Sequence[str]) -> Floats:
            found = np.array([overlap(terms, text) for text in texts], np.float32)
            return np.asarray(found / max(found.max(), 0.15))

        def named(heading: str) -> float:
            return overlap(dict.fromkeys(set(analyse(heading)) - title, 1), asked.whole.text)

        features = {
            "cosine": scale(vectors.cosines((asked.whole.vector + asked.point.vector) / 2, rows)),
            "overlap": held(self.whole_terms, texts),
            "kind_asked_for": list(map(self._is_kind_asked_for, passages)),
            "heading": np.repeat(list(map(named, headings)), sizes),
            "heading_overlap": np.repeat(held(self.point_terms, headings), sizes),
            "remedy": np.repeat([bool(_REMEDY.search(heading)) for heading in headings], sizes),
            "section_size": np.repeat(np.log(sizes), sizes),
            "place": np.log1p(np.concatenate([np.arange(size) for size in sizes])),
            "procedure": procedures,
            "first_procedure": procedures & (procedures.cumsum() == 1),
        }
        return {name: np.asarray(values, np.float32) for name, values in features.items()}

    def _is_kind_asked_for(self, passage: Passage) -> bool:
        if wording.asks_for_a_number(self.point):
            return bool(_NUMBER.search(passage.text))
        return wording.asks_who_may(self.point) and wording.is_condition(passage.text)

    def penalties(self) -> Floats:
        """Log odds against what is for another platform, version or error code, or destroys."""
        found = {
            n: self.customer.penalty(f"{own[0].hit.section} {own[0].heading}", own[0].heading)
            for n, own in self.sections.items()
        }
        penalties, codes = [found[p.section] for p in self.passages], self.asked.codes
        named = [codes_in(f"{p.heading} {p.text}") for p in self.passages] if codes else []
        for n, own in enumerate(named if any(codes & own for own in named) else ()):
            if not (codes & own or _REMEDY.search(self.passages[n].heading)):
                penalties[n] += 10 * UNSUITED if own else UNSUITED
        return np.array(penalties, np.float32)


def excerpt(knowledge: Knowledge, asked: Asked, number: int) -> Excerpt:
    """The passages of one article that serve a request, in the order of a reply."""
    reading = Reading(knowledge, asked, number)
    if not reading.passages:
        return Excerpt()
    return select(reading, softmax(logits("passage", reading.features()) - reading.penalties()))


def select(reading: Reading, likelihoods: Floats) -> Excerpt:
    """The likeliest section, or its likely stretch, with all that it needs."""
    chances = dict(zip(reading.passages, likelihoods.tolist(), strict=True))
    totals = {n: sum(chances[p] for p in own) for n, own in reading.sections.items()}
    first, *others = sorted(totals, key=lambda n: -totals[n])
    chosen = _stretch(reading, reading.sections[first], chances)
    chosen += _rest_of_task(reading, chosen, chances)
    if others and totals[others[0]] >= _RIVAL * totals[first]:
        more = _stretch(reading, reading.sections[others[0]], chances)
        competes = all(any(p.steps for p in own) for own in (chosen, more))
        if not competes and _words({*chosen, *more}) <= 1.5 * reading.most_words:
            chosen += more
    quoted = _with_caveats(reading, chosen)
    broken = [p for p in quoted if any(x.kind != "code" and stray_syntax(x.text) for x in p.lines)]
    if any(p.steps or p.lines[0] in chosen[0].lines for p in broken):
        return Excerpt()
    quoted = [_without_other_verdict(reading, p) for p in quoted if p not in broken]
    return Excerpt(
        [passage for passage in quoted if passage.lines],
        sum(totals[n] for n in {passage.section for passage in chosen}),
        any(_is_destructive(reading, passage) for passage in quoted),
    )


def _words(passages: Iterable[Passage]) -> int:
    return sum(passage.words for passage in passages)


def _stretch(reading: Reading, section: list[Passage], chances: Chances) -> list[Passage]:
    """A section's likeliest passage, then its procedure, then as many neighbours as fit."""
    best = max(section, key=chances.__getitem__)
    chosen, place = [best], section.index(best)
    if not (reading.wants_a_fact or best.is_procedure):
        chosen += [p for p in section[place:] if p.is_procedure][:1]
    for side in (section[:place][::-1], section[place + 1 :]):
        for passage in (p for p in side if p not in chosen):
            is_likely = chances[passage] >= _WORTH_ADDING * chances[best]
            if CALLOUT.match(passage.text) and not is_likely:
                continue
            is_other_task = passage.is_procedure and (
                reading.wants_a_fact or any(p.is_procedure for p in chosen)
            )
            is_referred_to = side[0] is passage and section.index(passage) < place
            is_needed = is_referred_to and wording.leans_back(best.text)
            if not is_needed and (is_other_task or _words([*chosen, passage]) > reading.most_words):
                break
            chosen.append(passage)
    return chosen


def _rest_of_task(reading: Reading, chosen: list[Passage], chances: Chances) -> list[Passage]:
    """The steps that stand under other headings: earlier or later stages, or under this one."""
    first, passages = chosen[0], reading.passages
    path = first.hit.section
    if reading.wants_a_fact:
        return []
    if _STAGE.match(first.heading):
        parent = path.rpartition(" > ")[0]
        stages = [
            own
            for own in reading.sections.values()
            if own[0].hit.section.rpartition(" > ")[0] == parent and _STAGE.match(own[0].heading)
        ]
        task = [p for own in stages for p in own if p.steps or p is own[0]]
        is_task = wording.lead_in(stages[0][0].heading).startswith("To ")
        return task if is_task and _words(task) <= _TASK_WORDS else []
    if any(p.is_procedure for p in chosen):
        return []
    if any(wording.refers_to_earlier_steps(passage.text) for passage in chosen):
        return [p for p in passages[: passages.index(first)] if p.is_procedure][-1:]
    under = [
        p
        for p in passages
        if p.steps and (p.hit.section.startswith(f"{path} > ") if first.heading else p.heading)
    ]
    if not under or _words(chosen) > _FACT_WORDS:
        return []
    best = max(under, key=chances.__getitem__)
    rest = [best, *_rest_of_task(reading, [best], chances)]
    if first.heading and wording.is_instruction(first.text):  # its subsections carry the task on
        rest = [p for p in passages if p.hit.section.startswith(f"{path} > ")]
    return rest if _words(rest) <= _TASK_WORDS else []


def _with_caveats(reading: Reading, chosen: list[Passage]) -> list[Passage]:
    """The passages cut to what answers, with the warnings and conditions that apply to them."""
    kept = {passage: _answering(reading, passage) for passage in chosen}
    has_steps = any(passage.steps for passage in kept)
    sections, paths = {p.section for p in kept}, {p.hit.section for p in kept}
    last = set()
    for passage in reading.passages:
        is_above = not passage.heading or any(
            path.startswith(f"{passage.hit.section} > ") for path in paths
        )
        if not (is_above or passage.section in sections):
            continue
        prose = [line for line in passage.lines if line.kind == "text"]
        warnings = [line for line in prose if has_steps and wording.is_warning(line.text)]
        if warnings and warnings[0] is passage.lines[0] and not passage.is_procedure:
            warnings = passage.lines
        needed = {*warnings, *(line for line in prose if wording.is_condition(line.text))}
        if passage not in kept and not has_steps:
            last.add(passage)  # a reply opens with its answer
        if lines := [x for x in passage.lines if x in needed or x in kept.get(passage, ())]:
            kept[passage] = lines
    best = chosen[0]
    leads = reading.wants_a_fact and not (best.steps or wording.leans_back(kept[best][0].text))
    order = sorted(kept, key=reading.passages.index)
    order.sort(key=lambda p: (p in last, leads and p.section != best.section))
    return [replace(passage, lines=kept[passage]) for passage in order]


def _answering(reading: Reading, passage: Passage) -> list[Line]:
    """A passage's lines; of a long one that is no procedure, those around the one that answers."""
    lines = passage.lines
    is_table = lines[-1].kind == "table" and (reading.wants_a_fact or reading.asked.codes)
    if passage.is_procedure or (passage.words <= reading.most_words and not is_table):
        return lines
    held = [overlap(reading.point_terms, line.text) for line in lines]
    start = end = int(np.argmax(held))
    if (kind := lines[start].kind) in ("item", "table"):
        rows = [x for n, x in enumerate(lines) if x.kind == kind and held[n] >= 0.8 * held[start]]
        return [*[x for x in lines[:start] if x.kind == "text"][-1:], *rows[:6]]
    while start and (wording.leans_back(lines[start].text) or lines[start].kind == "code"):
        start -= 1
    for line in lines[end + 1 :]:
        is_announced = lines[end].text.endswith(":") or line.kind != "text"
        fits = sum(len(x.text.split()) for x in lines[start : end + 2]) <= reading.most_words
        goes_on = wording.leans_back(line.text) or not reading.wants_a_fact
        if not (is_announced or (fits and goes_on)):
            break
        end += 1
    return lines[start : end + 1]


def _without_other_verdict(reading: Reading, passage: Passage) -> Passage:
    """A "Yes." answers the article's own question, and stays only if the customer asked that."""
    first, *rest = passage.lines
    terms = dict.fromkeys(set(analyse(passage.heading)) - {"a", "i"}, 1.0)
    is_alike = ("not" in terms) == ("not" in reading.point_terms)
    if wording.asks_yes_or_no(reading.point) and is_alike and overlap(terms, reading.point) > 0.5:
        return passage
    text = wording.without_verdict(first.text)
    return replace(passage, lines=[replace(first, text=text), *rest] if text else rest)


def _is_destructive(reading: Reading, passage: Passage) -> bool:
    request, steps = reading.customer.text, [x.text for x in passage.lines if x.is_step]
    section = " ".join(own.text for own in reading.sections[passage.section])
    return bool(steps) and (
        destructive.is_unasked(passage.heading or passage.hit.title, request, is_heading=True)
        or any(destructive.is_unasked(step, request) for step in steps)
        or destructive.loses_data_unasked(section, request)
    )
