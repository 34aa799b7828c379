"""Doubts that come from comparing words: a claim, a "not", a condition or a step out of place.

A good paraphrase can raise most, so the language model's review may clear those. They read only a
reply in its sources' language, and those about "not" and conditions read only English.
"""

from collections.abc import Iterator, Sequence

from caselore.answer.verify.conditions import drops_condition
from caselore.answer.verify.facts import Fault, Grounds
from caselore.answer.verify.figures import misplaced_number
from caselore.answer.verify.literals import without_addresses
from caselore.answer.verify.parse import NUMBERED, Statement
from caselore.answer.verify.polarity import as_statement, content_terms, disagree, split_verdict
from caselore.answer.verify.reference import Reference

# Words that join or hedge a claim, and are no part of any.
_LINKING = content_terms(
    "also already still just only once until while because since whether though however instead "
    "probably likely perhaps maybe might may seems sounds worth sure first next now here yours own "
    "everything anything something other both way need make keep please"
)
_LEAST_KNOWN = 0.5  # of a claim's terms
_RESTATED = 0.75  # of a claim's terms in one sentence of a source
_STEP_COVERED = 0.3  # of a step's terms; with fewer in the reply, the step was left out


def doubts(statements: Sequence[Statement], grounds: Grounds) -> Iterator[Fault]:
    if grounds.is_translated:
        return
    references = (*grounds.sources, grounds.ticket, grounds.team)
    known = set[str]().union(*(reference.terms for reference in references))
    reply = " ".join(statement.text for statement in statements)
    for place, statement in enumerate(statements):
        if statement.kind == "code" or statement.is_courtesy:
            continue
        claim, cited = without_addresses(statement.claim), grounds.cited(statements, place)
        context = [*(earlier.text for earlier in statements[:place][::-1][:2]), grounds.ticket.text]
        figures = [figure for source in cited for figure in source.figures]
        if number := misplaced_number(claim, context, figures):
            # It is proven if the statement itself names the other thing.
            is_proven = misplaced_number(claim, (), figures) is not None
            yield Fault(place, f'the source gives "{number}" for something else', is_proven)
        elif problem := _unknown(claim, known) or _changed(statement, cited, reply, grounds.ticket):
            yield Fault(place, problem, is_proven=False)
    if step := _skipped_step(statements, grounds.sources, content_terms(reply)):
        yield Fault(None, f'it leaves out the step "{step}"', is_proven=False)


def _unknown(claim: str, known: set[str]) -> str | None:
    terms = content_terms(split_verdict(claim)[1]) - _LINKING
    is_new = len(terms & known) < _LEAST_KNOWN * len(terms) and not claim.endswith(":")
    return "the sources do not say this" if is_new and len(terms) > 1 else None


def _changed(
    statement: Statement, cited: Sequence[Reference], reply: str, ticket: Reference
) -> str | None:
    """How the claim differs from the sentence of a source that it restates."""
    says_yes, rest = split_verdict(without_addresses(statement.claim))
    if says_yes is not None and (asked := as_statement(ticket.text)):
        answers = [source.sentences[n] for source, n in _restated(asked, cited)]
        if answers and all(disagree(asked, answer) == says_yes for answer in answers):
            return f'the source says "{answers[0]}"'
    restated = _restated(rest, cited)
    sentences = [source.sentences[n] for source, n in restated]
    if sentences and all(disagree(rest, sentence) for sentence in sentences):
        return f'the source says "{sentences[0]}"'
    limited = [source.statements[n] for source, n in restated]
    if limited and all(drops_condition(s, statement.text, reply, ticket.text) for s in limited):
        return f'it drops a condition of "{limited[0]}"'
    return None


def _restated(claim: str, cited: Sequence[Reference]) -> list[tuple[Reference, int]]:
    """The sentences that hold most of a claim's terms, if they hold enough."""
    words = content_terms(claim)
    shared = [
        (len(words & terms), source, n)
        for source in cited
        for n, terms in enumerate(source.sentence_terms)
    ]
    most = max((count for count, _, _ in shared), default=0)
    # One word of a short claim may be the opposite of the source's.
    if not most or most < (2 if len(words) == 3 else _RESTATED * len(words)):
        return []
    return [(source, n) for count, source, n in shared if count == most]


def _skipped_step(
    statements: Sequence[Statement], sources: Sequence[Reference], said: set[str]
) -> str | None:
    """A step that the reply lacks, of a procedure that it otherwise retells."""
    ours = [content_terms(s.claim) for s in statements if NUMBERED.match(s.text)]
    skipped = []
    for steps in (procedure for source in sources for procedure in source.procedures):
        theirs = list(map(content_terms, steps))
        retold = sum(any(len(o & t) > len(o | t) / 2 for t in theirs) for o in ours)
        if retold >= max(2, len(ours) * 2 / 3):
            pairs = zip(steps, theirs, strict=True)
            skipped.append(
                [s for s, terms in pairs if len(terms & said) < _STEP_COVERED * len(terms)]
            )
    # An article can give one procedure for each platform, and the reply needs only one whole.
    return skipped[0][0] if skipped and all(skipped) else None
