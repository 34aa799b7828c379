"""Choosing what to quote of an article: the passage that answers, and what that passage needs."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from caselore.answer.question import Asked, overlap, term_weights
from caselore.answer.quoting import wording
from caselore.answer.quoting.passages import Line, Passage, passages_of
from caselore.answer.ranking import destructive
from caselore.answer.ranking.rank import chunks_to_read
from caselore.answer.ranking.suitability import UNSUITED, Customer, editions_of, platforms_in
from caselore.answer.ranking.weights import logits, softmax
from caselore.answer.verify.literals import codes_in
from caselore.core.text import first_words
from caselore.core.text.ticket import point_of
from caselore.core.vectors import Floats, top_rows
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge

_REMEDY = re.compile(r"(?i)\b(?:fix|solution|resolution|resolving|workaround|answer|what to do)")
_STAGE = re.compile(r"(?i)step \w{1,5}\b|\d{1,2}[.)] ")
_NUMBER = re.compile(r"(?m)(?<=[^\n\d])\d")  # and not the number of a step
_LACKING = re.compile(r"(?i)\b(?:not?|without|cannot)\b|n['’]t\b")
_FOOTNOTE_MARK = re.compile(r"(?<=.)\[\d{1,3}\]")
_REREAD, _REREAD_WORDS, _CLEAR_LEAD = 4, 45, 0.85
_SHORT = 30  # words; a longer question describes a problem, and needs the whole remedy
_PASSAGE_WORDS, _EXCERPT_WORDS, _TASK_WORDS = 75, 150, 300  # a procedure is never cut to fit
_WORTH_ADDING, _WORTH_ADDING_NEARBY = 0.6, 0.25  # of the likeliest passage's chance
_SECTIONS = 2


@dataclass(frozen=True)
class Excerpt:
    passages: list[Passage] = field(default_factory=list)  # none, if no part can be quoted
    chance: float = 0.0  # that it has the part that answers, if the article is right
    objection: str = ""  # why it should not be sent, unless a rep chooses it
    is_named: bool = True  # the headings of its steps have a word of the request


class Reading:
    """An article's passages, as they bear on one request. Those that were `tried` are left out."""

    def __init__(self, knowledge: Knowledge, asked: Asked, number: int, tried: str = "") -> None:
        self.snapshot, self.asked, self.number = knowledge.snapshot, asked, number
        self.customer, self.point = Customer(asked.whole.text), point_of(asked.point.text)
        span, rows = self.snapshot.rows_of(number), chunks_to_read(knowledge, asked, number)
        # With their neighbours, so that no procedure is cut.
        near = {row + step for row in rows.tolist() for step in (-1, 0, 1)}.intersection(span)
        found, sent = passages_of(knowledge, sorted(near), self.customer), _pairs(tried)
        found = [passage for passage in found if passage.is_under(asked.section)] or found
        spent = {p.section for p in found if sent and len(_pairs(p.text) - sent) < p.words / 5}
        self.passages = [passage for passage in found if passage.section not in spent]
        # A term that is all over this article says nothing of which part to quote.
        spread = Counter(term for p in self.passages for term in set(analyse(p.text)))
        whole, point = (
            term_weights(query, self.snapshot.bm25)
            for query in (asked.whole, asked.point.narrowed(self.point))
        )
        self.whole_terms, self.point_terms = (
            {t: idf / math.sqrt(1 + spread[t]) for t, idf in own.items()} for own in (whole, point)
        )
        asks = wording.ASKS_FOR_A_FACT.search(self.point)
        asks = None if wording.ASKS_HOW.search(self.point) else asks
        self.wants_a_fact = bool(asks and len(self.point.split()) <= _SHORT and not asked.codes)
        self.vector = (asked.whole.vector + asked.point.vector) / 2

    @cached_property
    def features(self) -> dict[str, Floats]:
        """What speaks for quoting each passage."""
        passages, scale = self.passages, similarity_scale(self.snapshot.encoder)
        sections, rows = [p.section for p in passages], [p.lines[-1].row for p in passages]

        def held(terms: dict[str, float], texts: Iterable[str]) -> Floats:
            found = np.array([overlap(terms, text) for text in texts], np.float32)
            return np.asarray(found / max(found.max(), 0.15))

        columns = {
            "cosine": scale(self.snapshot.vectors.cosines(self.vector, np.array(rows))),
            "overlap": held(self.whole_terms, (p.text for p in passages)),
            "heading": held(self.point_terms, (p.heading for p in passages)),
            "kind_asked_for": [self.is_kind_asked_for(p.text) for p in passages],
            "remedy": [bool(_REMEDY.search(p.heading)) for p in passages],
            "section_size": np.log([sections.count(section) for section in sections]),
            "place": np.log1p([n - sections.index(section) for n, section in enumerate(sections)]),
            "procedure": [(-1 if self.wants_a_fact else 1) * p.is_procedure for p in passages],
        }
        return {name: np.asarray(values, np.float32) for name, values in columns.items()}

    def reread(self, odds: Floats) -> dict[str, Floats]:
        """The encoder reads the likeliest few passages, and the rest count as their worst."""
        few, encoder, cosines = top_rows(odds, _REREAD), self.snapshot.encoder, np.zeros_like(odds)
        if softmax(odds).max() < _CLEAR_LEAD:
            passages = (self.passages[n] for n in few)
            texts = (f"{p.heading}\n{_text(self.answering(p))}" for p in passages)
            own = encoder.embed_documents([first_words(text, _REREAD_WORDS) for text in texts])
            cosines[few] = similarity_scale(encoder)(own @ self.vector)
            cosines[few] -= cosines[few].min()
        return {"logit": odds, "cosine": cosines}

    def is_kind_asked_for(self, text: str) -> bool:
        if wording.ASKS_FOR_A_NUMBER.search(self.point):
            return bool(_NUMBER.search(text))
        return bool(wording.ASKS_WHO_MAY.search(self.point) and wording.CONDITION.search(text))

    @cached_property
    def penalties(self) -> Floats:
        """Log odds against what is for another platform, version or error code, or destroys."""
        passages, codes = self.passages, self.asked.codes
        found = [self.customer.penalty(f"{p.hit.section} {p.heading}", p.heading) for p in passages]
        named = [codes_in(f"{p.heading} {p.text}") for p in passages] if codes else []
        for n, own in enumerate(named if any(codes & own for own in named) else ()):
            if not (codes & own or _REMEDY.search(passages[n].heading)):
                found[n] += 10 * UNSUITED if own else UNSUITED
        return np.array(found, np.float32)

    def answering(self, passage: Passage) -> list[Line]:
        """A passage's lines; of a long one that is no procedure, those around the best."""
        lines, is_exact = passage.lines, self.wants_a_fact or self.asked.codes
        is_short = passage.words <= (_PASSAGE_WORDS if self.wants_a_fact else 2 * _PASSAGE_WORDS)
        if passage.is_procedure or (is_short and not (is_exact and lines[-1].kind != "text")):
            return lines
        held = [
            overlap(self.point_terms, x.text) + bool(self.asked.codes & codes_in(x.text))
            for x in lines
        ]
        start = end = int(np.argmax(held))
        if (kind := lines[start].kind) in ("item", "table"):
            rows = [x for n, x in enumerate(lines) if x.kind == kind and held[n] >= 0.8 * max(held)]
            return [*[x for x in lines[:start] if x.kind == "text"][-1:], *rows[:6]]
        while start and (
            wording.LEANS_BACK.match(lines[start].text) or lines[start].kind != "text"
        ):
            start -= 1
        for line in lines[end + 1 :]:
            is_announced = lines[end].text.endswith(":") or line.kind != "text"
            fits = len(_text(lines[start : end + 2]).split()) <= _PASSAGE_WORDS
            goes_on = held[end + 1] or wording.LEANS_BACK.match(line.text) or not self.wants_a_fact
            if not (is_announced or (fits and goes_on)):
                break
            end += 1
        return lines[start : end + 1]


def excerpt(reading: Reading) -> Excerpt:
    """The passages of one article that serve a request, in the order of a reply."""
    if not reading.passages:
        return Excerpt()
    odds = logits("passage", reading.features)
    found = select(reading, softmax(logits("reread", reading.reread(odds - reading.penalties))))
    # What is left when the best match is ruled out may be no answer at all.
    is_second_best = _is_destructive(reading, reading.passages[int(np.argmax(odds))])
    return replace(found, chance=0) if is_second_best else found


def select(reading: Reading, likelihoods: Floats) -> Excerpt:
    """The likeliest passage, and any that are nearly as likely. There is one procedure at most."""
    chances = dict(zip(reading.passages, likelihoods.tolist(), strict=True))
    best, *others = sorted(chances, key=lambda passage: -chances[passage])
    chosen = _completed(reading, best)
    if any(passage.is_unfit for passage in chosen):
        return Excerpt()
    for passage in others:
        is_near = passage.section == best.section
        least = chances[best] * (_WORTH_ADDING_NEARBY if is_near else _WORTH_ADDING)
        if chances[passage] < least:
            continue
        wider = list(dict.fromkeys([*chosen, *_completed(reading, passage)]))
        has_steps = reading.wants_a_fact or any(p.is_procedure for p in chosen)
        if (
            len(_text(x for p in wider for x in reading.answering(p)).split()) <= _EXCERPT_WORDS
            and len({p.section for p in wider}) <= _SECTIONS
            and not any(has_steps and p.is_procedure for p in wider[len(chosen) :])
            and not any(_is_destructive(reading, p) for p in wider)
        ):
            chosen = wider
    quoted = [_with_own_verdict(reading, p) for p in _with_caveats(reading, chosen)]
    quoted += _footnotes(reading, quoted)
    quoted = [passage for passage in quoted if passage.lines and not passage.is_unfit]
    # A request that only names the article wants its steps, whose rivals are other steps alone.
    wants_steps = best.is_procedure and reading.point_terms.keys() <= set(analyse(best.hit.title))
    served = {*chosen, *(p for p in chances if wants_steps and not p.is_procedure)}
    # Whether an "If you..." section applies to this customer is for the rep to say.
    chance = 0 if best.heading.startswith("If ") else sum(chances[p] for p in served)
    named = " ".join(f"{p.hit.title} {p.hit.section} {p.heading}" for p in chosen if p.is_procedure)
    is_named = not named or reading.asked.codes or overlap(reading.point_terms, named)
    return Excerpt(quoted, chance, _objection(reading, chosen), bool(is_named))


def _completed(reading: Reading, passage: Passage) -> list[Passage]:
    """A passage, with the one that it leans on, and the steps that it introduces or is part of."""
    passages, place, path = reading.passages, reading.passages.index(passage), passage.hit.section
    before = [p for p in passages[:place] if p.section == passage.section][-1:]
    own, steps = [passage, *(before if wording.LEANS_BACK.match(passage.text) else ())], []
    if wording.EARLIER_STEPS.search(passage.text):
        steps = [p for p in passages[:place] if p.is_procedure][-1:]
    elif reading.wants_a_fact:
        return own
    elif _STAGE.match(passage.heading):  # "Step 2: Connect the account"
        stages = [p for p in passages if p.hit.section.startswith(path.rpartition(" > ")[0])]
        steps = [p for p in stages if _STAGE.match(p.heading) and p.steps]
    elif not passage.is_procedure:
        steps = [p for p in passages[place:] if p.section == passage.section and p.is_procedure][:1]
        if passage.steps and not steps:  # its subsections carry the task on
            steps = [p for p in passages[place:] if p.hit.section.startswith(f"{path} > ")]
        elif not steps and passage.heading.partition(" (")[0] in ("", passage.hit.title):
            # An introduction. Its heading can be the title again, with a badge.
            steps = [p for p in passages[place:] if p.steps][:1]
    fits = len(steps) == 1 or sum(p.words for p in steps) <= _TASK_WORDS
    return list(dict.fromkeys([*own, *steps])) if fits else own


def _with_caveats(reading: Reading, chosen: list[Passage]) -> list[Passage]:
    """The passages cut to what answers, with the warnings and conditions that apply to them."""
    kept = {passage: reading.answering(passage) for passage in chosen}
    has_steps = any(passage.steps for passage in chosen)
    for passage in reading.passages:
        if passage.heading and not any(
            p.section == passage.section or p.hit.section.startswith(f"{passage.hit.section} > ")
            for p in chosen
        ):
            continue
        warned = passage.text if passage.words <= _PASSAGE_WORDS else passage.lines[0].text
        if has_steps and wording.WARNING.search(warned) and not passage.is_procedure:
            kept[passage] = passage.lines
        elif lines := [
            line
            for line in passage.lines
            if line in kept.get(passage, ())
            or (line.kind == "text" and wording.CONDITION.search(line.text))
            or (line.kind == "text" and has_steps and wording.WARNING.search(line.text))
        ]:
            kept[passage] = lines
    best, order = chosen[0], sorted(kept, key=reading.passages.index)
    if not any(passage.is_procedure for passage in chosen):  # a reply opens with its answer
        leads = reading.wants_a_fact and not wording.LEANS_BACK.match(kept[best][0].text)
        order.sort(key=lambda p: (p not in chosen, p.section != best.section, leads and p != best))
    elif best.is_procedure and not _STAGE.match(best.heading):
        order.sort(key=lambda p: p in chosen and p.heading not in ("", best.heading))
    if wording.ASKS_WHO_MAY.search(reading.point):
        order.sort(key=lambda p: not reading.is_kind_asked_for(_text(kept[p])))
    return [replace(passage, lines=kept[passage]) for passage in order]


def _footnotes(reading: Reading, quoted: list[Passage]) -> list[Passage]:
    """The notes that marks such as [1] point to, wherever in the article they stand."""
    lines = [line for passage in quoted for line in passage.lines if line.kind != "code"]
    marks = tuple(f"{mark} " for line in lines for mark in _FOOTNOTE_MARK.findall(line.text))
    notes = [
        Line(" ".join(block.text.split()), "text", row, block)
        for row in (reading.snapshot.rows_of(reading.number) if marks else ())
        for block in reading.snapshot.blocks(row)
        if block.kind == "paragraph" and block.text.startswith(marks)
        if all(block != line.block for line in lines)
    ]
    return [replace(quoted[0], section=-1, heading="", lines=[note]) for note in notes]


def _with_own_verdict(reading: Reading, passage: Passage) -> Passage:
    """A "Yes." answers the article's own question, and stays only if the customer asked that."""
    first, *rest = passage.lines
    terms = dict.fromkeys(set(analyse(passage.heading)) - {"a", "i"}, 1.0)
    is_negated = bool(_LACKING.search(passage.heading)) != bool(_LACKING.search(reading.point))
    is_same = overlap(terms, reading.point) >= 0.8 and not is_negated
    verdict = wording.VERDICT.match(first.text)
    if not verdict or (is_same and wording.ASKS_WHETHER.search(reading.point)):
        return passage
    text = wording.capitalised(first.text[verdict.end() :])
    if wording.QUALIFIED.match(first.text) and passage.heading.endswith("?"):
        text = f"{passage.heading} {first.text.removeprefix('A: ')}"
    return replace(passage, lines=[replace(first, text=text), *rest] if text else rest)


def _objection(reading: Reading, chosen: list[Passage]) -> str:
    if any(_is_destructive(reading, passage) for passage in chosen):
        return "The nearest steps delete, cancel or refund, and the customer did not ask for that."
    if destructive.is_opposite(reading.customer.text, " ".join(p.text for p in chosen)):
        return "The nearest article tells how to do what the customer does not want."
    named = platforms_in(" ".join(f"{p.hit.title} {p.hit.section} {p.text}" for p in chosen))
    if named and reading.customer.platforms and named.isdisjoint(reading.customer.platforms):
        return "The nearest steps are for another platform than the customer's."
    is_old = editions_of(reading.snapshot)(reading.number).is_out_of_date
    return "The nearest article is marked as out of date." if is_old else ""


def _is_destructive(reading: Reading, passage: Passage) -> bool:
    steps = [line.text for line in passage.lines if line.is_step]
    section = " ".join(p.text for p in reading.passages if p.section == passage.section)
    heading = passage.heading or passage.hit.title
    return bool(steps) and destructive.is_unasked(reading.customer.text, heading, steps, section)


def _text(lines: Iterable[Line]) -> str:
    return " ".join(line.text for line in lines)


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(analyse(text)))
