"""Checking a generated answer against its sources, sentence by sentence, with no LLM as judge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from caselore.answer.verify.conditions import drops_condition, has_condition, with_provisos
from caselore.answer.verify.literals import Literals, literals_in, without_addresses
from caselore.answer.verify.numbers import Figure, figures_in, misplaced_number
from caselore.answer.verify.parse import CELL_BREAK, MARKER, NUMBERED, parse_sentences, row_in_words
from caselore.answer.verify.polarity import (
    as_statement,
    content_terms,
    disagree,
    is_negated,
    split_verdict,
)
from caselore.core.errors import ModelError
from caselore.core.records import Hit, Sentence
from caselore.core.text import split_sentences
from caselore.models.cross_encoder import CrossEncoder
from caselore.retrieval.analyser import analyse

SUPPORTED = 0.5
_EVIDENCE_SENTENCES = 3
_EVIDENCE_CHARACTERS = 600
_STEP_COVERED = 0.3  # of a step's terms; with fewer in the answer, the step was left out

_COURTESY = re.compile(
    r"(?i)(?:(?:hi|hello|dear)(?: \w+){0,2}|thanks?(?: you)?(?: for (?:\w+ ?){1,4})?|sure"
    r"|certainly|(?:yes, )?of course|(?:i )?hope (?:this|that) helps|(?:best|kind) regards"
    r"|(?:please )?let (?:me|us) know if you (?:need|have) (?:any|more|further)(?: \w+){0,3}"
    r"|(?:please )?(?:follow|here are) (?:these|the) steps(?: below)?)\W*"
)
_SOURCES = r"(?:the|these) (?:provided |given |numbered )?(?:document|source|passage|article)s?"
_ADMISSION = re.compile(
    r"(?i)(?:(?:i'm |i am )?sorry|i apologi[sz]e|unfortunately|however|but|[, ])*"
    r"(?:i (?:do not|don't|cannot|can't|could not|couldn't) (?:have|know|find|answer|say|tell)"
    r"|i have no|i(?:'m| am) (?:not sure|unsure|not able to|unable to) ?(?:find|answer|tell)?"
    r"|there is no (?:\w+ )?(?:information|mention)"
    rf"|{_SOURCES}(?: provided)? (?:do|does)(?: not|n't)"
    rf"|[^.]{{0,80}} (?:not|n't) (?:mentioned|covered|specified|stated) (?:in|by) {_SOURCES})"
    r"(?:(?!\b(?:but|however|so|and|therefore|instead|because)\b)[^;])*$"
)
# The words with which a list is introduced.
_FRAMING = content_terms(
    "here some following follow steps ways options include offer provide key main try use consider "
    "best common example below need please also places reasons things"
)


@dataclass(frozen=True)
class Passage:
    """A source, taken apart once for all the sentences that are checked against it."""

    heading: str
    sentences: list[str]
    sentence_terms: list[set[str]]
    terms: set[str]
    pairs: set[tuple[str, str]]
    literals: Literals
    figures: list[Figure]
    statements: list[str]  # each sentence in plain words, with the conditions around it
    warnings: list[str]

    @classmethod
    def of(cls, hit: Hit) -> "Passage":
        heading = ". ".join(filter(None, (hit.title, hit.section)))
        # Lines of lists and tables stand alone; other line breaks are only wrapping.
        pieces = re.split(r"\n(?=\s*(?:[-*•]|\d+[.)])\s)|\n(?=.* \| )", hit.text)
        sentences = [" ".join(s.split()) for piece in pieces for s in split_sentences(piece)]
        whole = f"{heading}\n{hit.text}"
        addresses = " ".join([hit.url or "", *(link.url for link in hit.links)])
        return cls(
            heading,
            sentences,
            [content_terms(sentence) for sentence in sentences],
            content_terms(whole),
            set(pairwise(analyse(whole))),
            literals_in(f"{whole}\n{addresses}"),
            figures_in(hit.text, sentences),
            with_provisos(list(_rows_in_words(sentences))),
            re.findall(r"(?m)^Warning: .*[^:\s]$", hit.text),
        )


@dataclass(frozen=True)
class Support:
    overlap: float  # the share of the sentence's terms and term pairs that the passages hold
    entailment: float
    contradiction: float
    fault: str | None  # a changed literal or a flipped negation

    @property
    def score(self) -> float:
        """From 0 to 1; SUPPORTED and above counts as borne out."""
        # A small model misses many true entailments, so its yes counts for more than its silence.
        nli_weight = 0.5 if self.entailment > self.overlap else 0.15
        blended = (1 - nli_weight) * self.overlap + nli_weight * self.entailment
        refuted = self.fault is not None or (self.contradiction > 0.99 and self.overlap < 1)
        return min(blended, SUPPORTED * 0.8) if refuted else blended


@dataclass(frozen=True)
class Verdict:
    sentences: tuple[Sentence, ...]
    score: float  # the claims' support, weighted by their length; neutral if nothing is claimed
    holds: bool  # whether the answer may be used
    unsure: bool = False  # the model says that it does not know
    restored: int = 0  # sentences put in the source's own words, because they dropped a condition


def verify(text: str, question: str, sources: Sequence[Hit], model: CrossEncoder | None) -> Verdict:
    """The answer's sentences with mended citations and conditions, and whether it may be used."""
    passages = [Passage.of(hit) for hit in sources]
    figures = [figure for passage in passages for figure in passage.figures]
    written = [s for s in parse_sentences(text) if not _is_courtesy(s.text, question)]
    sentences, claims, misplaced = list[Sentence](), [], False
    for place, sentence in enumerate(written):
        claim = MARKER.sub("", sentence.text)
        if is_admission(claim, question):
            sentences.append(replace(sentence, citations=()))
            continue
        cited = tuple(n for n in _citations_of(written, place) if 1 <= n <= len(passages))
        score, cited = _best_support(claim, question, cited, passages, model)
        context = [*(earlier.text for earlier in sentences[::-1][:2]), question]
        if misplaced_number(claim, context, figures):
            score, misplaced = min(score, SUPPORTED * 0.8), True
        supported = score >= SUPPORTED
        if not supported and _is_lead_in(claim, question):
            sentences.append(
                Sentence(sentence.text, (), _is_framing(claim, question), sentence.kind)
            )
            continue
        sentences.append(Sentence(sentence.text, cited * supported, supported, sentence.kind))
        claims.append((score, max(1, len(content_terms(claim)))))
    unsure = bool(written) and is_admission(written[0].text, question)
    total = sum(weight for _, weight in claims)
    if not total:
        return Verdict(tuple(sentences), SUPPORTED, holds=False, unsure=unsure)
    supported_weight = sum(weight for score, weight in claims if score >= SUPPORTED)
    is_supported = claims[0][0] >= SUPPORTED and supported_weight >= 2 / 3 * total
    mended = _with_conditions(sentences, question, passages)
    return Verdict(
        _with_warnings(mended, passages),
        sum(score * weight for score, weight in claims) / total,
        holds=is_supported and not (unsure or misplaced or _stops_short(sentences, passages)),
        unsure=unsure,
        restored=sum(sentence not in sentences for sentence in mended),
    )


def is_admission(sentence: str, question: str) -> bool:
    """Whether the sentence only says that the model does not know."""
    return bool(_ADMISSION.match(sentence.replace("’", "'"))) and _adds_no_literal(
        sentence, question
    )


def _is_courtesy(sentence: str, question: str) -> bool:
    return bool(_COURTESY.fullmatch(sentence)) and _adds_no_literal(sentence, question)


def _adds_no_literal(sentence: str, question: str) -> bool:
    return not literals_in(sentence).missing_from(literals_in(question))


def _is_lead_in(sentence: str, question: str) -> bool:
    """Whether it introduces a list that would mean the same without it."""
    limits = is_negated(sentence) or has_condition(sentence) or split_verdict(sentence)[0] is False
    return sentence.endswith(":") and not limits and _adds_no_literal(sentence, question)


def _is_framing(lead_in: str, question: str) -> bool:
    """Whether it only repeats the question, as "To reset your PIN, follow these steps:" does."""
    promises = re.search(r"(?i)\b(?:yes|we|i|been|will)\b(?! recommend| suggest)", lead_in)
    return not promises and content_terms(lead_in) <= _FRAMING | content_terms(question)


def _citations_of(written: Sequence[Sentence], place: int) -> tuple[int, ...]:
    """A sentence's citations, else the next ones: a model often cites once, at the end."""
    nearest = (*written[place:], *written[:place][::-1])
    return next((sentence.citations for sentence in nearest if sentence.citations), ())


def _with_conditions(
    sentences: Sequence[Sentence], question: str, passages: Sequence[Passage]
) -> list[Sentence]:
    """The sentences, with the source's own words for each statement whose condition was dropped.

    The answer is mended and not turned down, so that this check can afford to be strict.
    """
    answer, mended = " ".join(s.text for s in sentences if s.supported), list[Sentence]()
    for sentence in sentences:
        claim = MARKER.sub("", sentence.text)
        cited = [passages[number - 1] for number in sentence.citations if sentence.kind != "code"]
        statements = [statement for passage in cited for statement in passage.statements]
        restated = [statements[n] for n in _restated(claim, cited)]
        limited = [s for s in restated if drops_condition(s, claim, answer, question)]
        if not limited:
            mended.append(sentence)
            continue
        if mended and not content_terms(split_verdict(mended[-1].text)[1]):
            mended.pop()  # a bare "Yes." no longer holds
        said = " ".join(earlier.text for earlier in mended if earlier.supported)
        # A sentence that also says something else stays, and the source's words follow it.
        known = set[str]().union(*(passage.terms for passage in cited))
        stays = (
            len(content_terms(claim) & known - content_terms(" ".join((*restated, question)))) > 1
        )
        restored = " ".join(s for s in (limited if stays else restated) if s not in said)
        kept = f"{sentence.text} " if stays else sentence.text.removesuffix(claim)
        if restored or stays:
            mended.append(replace(sentence, text=(kept + restored).strip()))
    return mended


def _restated(claim: str, passages: Sequence[Passage]) -> list[int]:
    """The places of the sentences that a claim says again: the best, and any that add much."""
    terms = [terms for passage in passages for terms in passage.sentence_terms]
    wanted, chosen = content_terms(claim), _evidence(claim, passages)
    more = (n for n in chosen[1:] if len(wanted & terms[n] - terms[chosen[0]]) > 1)
    return sorted([*chosen[:1], *more])


def _with_warnings(
    sentences: Sequence[Sentence], passages: Sequence[Passage]
) -> tuple[Sentence, ...]:
    """The sentences, and after steps any warning of their source that they leave out."""
    said = content_terms(" ".join(sentence.text for sentence in sentences if sentence.supported))
    used = dict.fromkeys(n for s in sentences if NUMBERED.match(s.text) for n in s.citations)
    warnings = [
        Sentence(warning, (number,))
        for number in used
        for warning in passages[number - 1].warnings
        if len(content_terms(warning) - said) > len(content_terms(warning)) / 2
    ]
    return (*sentences, *warnings)


def _stops_short(sentences: Sequence[Sentence], passages: Sequence[Passage]) -> bool:
    """Whether it ends on a lead-in, or retells a source's procedure without one of its steps."""
    if sentences[-1].text.endswith(":") or (
        sentences[-1].kind == "item" and not content_terms(MARKER.sub("", sentences[-1].text))
    ):
        return True
    steps = [s for s in sentences if NUMBERED.match(s.text) and s.supported]
    said = content_terms(" ".join(MARKER.sub("", s.text) for s in sentences if s.supported))
    for number in {number for step in steps for number in step.citations}:
        for procedure in _procedures(passages[number - 1]):
            ours = [content_terms(MARKER.sub("", step.text)) for step in steps]
            retold = sum(any(len(o & t) > len(o | t) / 2 for t in procedure) for o in ours)
            left_out = any(len(terms & said) < _STEP_COVERED * len(terms) for terms in procedure)
            if left_out and retold >= max(2, len(steps) * 2 / 3):
                return True
    return False


def _procedures(passage: Passage) -> list[list[set[str]]]:
    """The terms of each step of each numbered list."""
    procedures: list[list[set[str]]] = [[]]
    for sentence in filter(NUMBERED.match, passage.sentences):
        if re.match(r"1\D", sentence):
            procedures.append([])
        procedures[-1].append(content_terms(MARKER.sub("", sentence)))
    return procedures


def _rows_in_words(sentences: Sequence[str]) -> Iterator[str]:
    header: list[str] = []
    for sentence in sentences:
        cells = sentence.split(CELL_BREAK)
        yield row_in_words(header, cells) + "." if cells[1:] else sentence
        header = (header or cells) if cells[1:] else []


def _best_support(
    claim: str,
    question: str,
    cited: tuple[int, ...],
    passages: Sequence[Passage],
    model: CrossEncoder | None,
) -> tuple[float, tuple[int, ...]]:
    """The best score and its citations, of the cited passages and the likeliest one or two."""
    if not passages:
        return 0.0, ()
    terms = content_terms(split_verdict(claim)[1]) or content_terms(question)
    numbers = range(1, len(passages) + 1)
    first = max(numbers, key=lambda n: len(terms & passages[n - 1].terms))
    rest = terms - passages[first - 1].terms
    second = max(numbers, key=lambda n: len(rest & passages[n - 1].terms))
    both = tuple(sorted({first, second})) if rest & passages[second - 1].terms else ()
    best = (0.0, cited)
    for attempt in filter(None, dict.fromkeys((cited, (first,), both))):
        score = _score(claim, question, [passages[n - 1] for n in attempt], model)
        best = max(best, (score, attempt), key=lambda scored: scored[0])
        if score >= SUPPORTED:
            break
    return best


def _score(
    claim: str, question: str, passages: Sequence[Passage], model: CrossEncoder | None
) -> float:
    says_yes, rest = split_verdict(claim)
    statement = as_statement(question)
    truth = _truth_of(statement, passages, model) if statement and says_yes is not None else None
    if not content_terms(rest):
        return float(truth is not None and truth == says_yes)
    score = measure_support(rest, passages, model).score
    return score if truth in (None, says_yes) else min(score, SUPPORTED * 0.8)


def _truth_of(
    statement: str, passages: Sequence[Passage], model: CrossEncoder | None
) -> bool | None:
    """Whether the passages affirm a statement or deny it; None if they leave it open."""
    evidence, terms = evidence_for(statement, passages), content_terms(statement)
    shared = len(terms & content_terms(evidence)) / max(1, len(terms))
    if shared < 0.5:
        return None
    if any(disagree(statement, sentence) for sentence in split_sentences(evidence)):
        return False
    entailed, contradicted = infer(evidence, statement, model) if model else (float(shared == 1), 0)
    return True if entailed > 0.8 else False if contradicted > 0.95 else None


def measure_support(claim: str, passages: Sequence[Passage], model: CrossEncoder | None) -> Support:
    fault = _missing_literal(claim, passages)
    claim = without_addresses(claim) if content_terms(without_addresses(claim)) else claim
    terms, pairs = content_terms(claim), set(pairwise(analyse(claim)))
    known_terms = set().union(*(passage.terms for passage in passages))
    known_pairs = set().union(*(passage.pairs for passage in passages))
    term_share = len(terms & known_terms) / len(terms) if terms else 0.0
    pair_share = len(pairs & known_pairs) / len(pairs) if pairs else term_share
    overlap = (2 * term_share + pair_share) / 3
    fault = fault or _changed_fact(claim, passages)
    if model is None:
        return Support(overlap, overlap, 0.0, fault)
    return Support(overlap, *infer(evidence_for(claim, passages), claim, model), fault)


def infer(premise: str, claim: str, model: CrossEncoder) -> tuple[float, float]:
    """The chances that the premise entails the claim, and that it contradicts it."""
    if not {"entailment", "contradiction"} <= set(model.labels):
        raise ModelError(
            "answer.verifier must name an entailment (NLI) cross-encoder, such as "
            "cross-encoder/nli-deberta-v3-xsmall."
        )
    if not premise:
        return 0.0, 0.0
    logits = model.logits([(premise, claim)])[0]
    odds = np.exp(logits - logits.max())
    chances = dict(zip(model.labels, (odds / odds.sum()).tolist(), strict=True))
    return chances["entailment"], chances["contradiction"]


def evidence_for(claim: str, passages: Sequence[Passage]) -> str:
    """The few sentences that between them hold most of the claim's terms, in their own order."""
    sentences = [sentence for passage in passages for sentence in passage.sentences]
    return " ".join(sentences[n][:_EVIDENCE_CHARACTERS] for n in sorted(_evidence(claim, passages)))


def _evidence(claim: str, passages: Sequence[Passage]) -> list[int]:
    """The places of those sentences, the best first."""
    terms = [terms for passage in passages for terms in passage.sentence_terms]
    wanted, chosen = content_terms(claim), list[int]()
    while terms and len(chosen) < _EVIDENCE_SENTENCES:
        best = max(range(len(terms)), key=lambda n: (len(terms[n] & wanted), -len(terms[n])))
        if not terms[best] & wanted:
            break
        chosen.append(best)
        wanted -= terms[best]
    return chosen


def _missing_literal(claim: str, passages: Sequence[Passage]) -> str | None:
    known = Literals(
        frozenset().union(*(passage.literals.exact for passage in passages)),
        frozenset().union(*(passage.literals.numbers for passage in passages)),
    )
    return next(iter(literals_in(claim).missing_from(known)), None)


def _changed_fact(claim: str, passages: Sequence[Passage]) -> str | None:
    """The negation or number in which the claim differs from the sentence that it restates."""
    words = {term for term in content_terms(claim) if term.isalpha()}
    overlaps = [
        (len(words & terms), sentence)
        for passage in passages
        for sentence, terms in zip(passage.sentences, passage.sentence_terms, strict=True)
    ]
    most = max((shared for shared, _ in overlaps), default=0)
    restated = [sentence for shared, sentence in overlaps if shared == most]
    if most and most >= 0.6 * len(words) and all(disagree(claim, s) for s in restated):
        return "negation"
    # A number borrowed from another row or sentence passes the test against the whole passage.
    claimed = literals_in(claim).numbers
    stated = [literals_in(sentence).numbers for sentence in restated]
    for value, unit in claimed if most and most >= 0.5 * len(words) else ():
        rivals = [{v for v, its_unit in numbers if its_unit == unit} for numbers in stated]
        if unit and all(values and not values & {v for v, _ in claimed} for values in rivals):
            return f"{value} {unit}"
    return None
