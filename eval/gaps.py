"""Gaps in the help centre. They are worked out anew each time, so a closed gap drops off."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer

from caselore.core.errors import NotFoundError
from caselore.core.home import Home
from caselore.core.progress import Progress
from caselore.core.settings import Settings
from caselore.core.vectors import Floats
from caselore.eval.duplicates import Duplicate, near_duplicates
from caselore.eval.labels.mine import logged_questions, with_histories
from caselore.eval.needs import DOUBTFUL, Checker, GapKind, Need, Origin, changed_since, was_served
from caselore.eval.results import Record
from caselore.eval.wording import excerpt
from caselore.learning.matching import Lessons
from caselore.learning.rulings import Rulings
from caselore.learning.tickets import PastTicket, past_tickets
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.retrieval.catalogue import Catalogue, Reference, catalogue_of, is_article
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Redact
from caselore.retrieval.snapshot import Snapshot
from caselore.state.query_log import LogEntry

Action = Literal["write", "teach", "mend"]

_ACTIONS: dict[GapKind, Action] = {"no_article": "write", "not_found": "teach", "unhelpful": "mend"}
_NEWEST = 1000  # of each kind of ticket and question
_LEAST_VOTES = 2
_SAME_TOPIC = 0.8
_TERM_WEIGHT = 2
_WITHOUT_RESOLUTION = 0.05  # a bare question has less to share with the others of its topic
_SAME_DEAD_LINK = 0.3
_EXAMPLES = 5
_KEYWORDS = 4


@dataclass(frozen=True)
class Example:
    text: str
    kind: Origin
    id: str  # of the ticket, or of the answer


@dataclass(frozen=True)
class Resolution:
    """How a rep solved a ticket, as a start for the missing article."""

    ticket: str
    title: str
    url: str | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """The arguments of a lesson that would close a gap. It goes with its ticket or answer."""

    question: str
    doc_id: str
    ticket: str | None
    answer_id: str | None


@dataclass(frozen=True, kw_only=True)
class Topic:
    """One gap: its questions, and what to do about them."""

    kind: GapKind
    action: Action
    title: str
    keywords: list[str]
    count: int
    declined: int
    voted_down: int
    guessed: int
    tickets: int
    last_seen: str | None
    examples: list[Example]
    nearest: Reference | None  # the article to teach or to mend; else only the closest one
    resolutions: list[Resolution]
    lessons: list[Suggestion]


@dataclass(frozen=True, kw_only=True)
class VotedDown(Reference):
    retrieved: int
    down: int
    up: int


@dataclass(frozen=True, kw_only=True)
class Gaps(Record):
    """`to_dict` is the public, stable form."""

    snapshot: str
    topics: list[Topic]  # no article exists
    not_found: list[Topic]  # one for each article that exists and was not found
    unhelpful: list[Topic]  # one for each article that was found and did not help
    voted_down: list[VotedDown]
    duplicates: list[Duplicate]
    notes: list[str]

    def lessons_for(self, doc_ids: Sequence[str]) -> list[Suggestion]:
        """The lessons that would get these articles found."""
        lessons = [lesson for topic in self.not_found for lesson in topic.lessons]
        if unlisted := set(doc_ids) - {lesson.doc_id for lesson in lessons}:
            raise NotFoundError(
                f"There is nothing to teach for {min(unlisted)}; see `caselore gaps`."
            )
        return [lesson for lesson in lessons if lesson.doc_id in doc_ids]


def find_gaps(
    home: Home,
    settings: Settings,
    knowledge: Knowledge,
    redact: Redact,
    lessons: Lessons,
    *,
    limit: int,
    progress: Progress,
) -> Gaps:
    catalogue, ruled = catalogue_of(knowledge), Rulings(home)
    entries = ruled.entries(logged_questions(home, settings))
    tickets = ruled.tickets(past_tickets(knowledge, catalogue))
    checker = Checker(knowledge, catalogue, settings, redact, lessons)
    needs, notes = _check(checker, tickets, entries, settings, progress)
    missing, others = _sort_out(needs, knowledge.snapshot)
    disliked = voted_down([entry for entry in entries if not entry.outsider], catalogue)
    describe = partial(_topic, snapshot=knowledge.snapshot, catalogue=catalogue)
    topics = [describe("no_article", members) for members in missing]
    not_found = [describe("not_found", members) for members in _by_article(others, "not_found")]
    unhelpful = [describe("unhelpful", members) for members in _by_article(others, "unhelpful")]
    duplicates = near_duplicates(knowledge, catalogue)
    lists = {
        "topics": len(topics),
        "articles to teach": len(not_found),
        "articles to mend": len(unhelpful),
        "articles with votes against them": len(disliked),
        "pairs": len(duplicates),
    }
    notes += [f"{limit} of {n:,} {what} are shown." for what, n in lists.items() if n > limit]
    if not needs:
        notes.append("Topics come from past tickets, and from declined or down-voted questions.")
    if not_found and not settings.learning.enabled:
        notes.append("Lessons take effect only once learning.enabled is true.")
    return Gaps(
        snapshot=knowledge.snapshot.id,
        topics=topics[:limit],
        not_found=not_found[:limit],
        unhelpful=unhelpful[:limit],
        voted_down=disliked[:limit],
        duplicates=duplicates[:limit],
        notes=notes,
    )


def _check(
    checker: Checker,
    tickets: Sequence[PastTicket],
    entries: Sequence[LogEntry],
    settings: Settings,
    progress: Progress,
) -> tuple[list[Need], list[str]]:
    """The newest needs, and notes on what was left out.

    Served needs are among them, because they show which topics an article covers.
    """
    kinds: dict[str, list[Callable[[], Need]]] = defaultdict(list)
    for ticket in (ticket for ticket in tickets if ticket.question):
        kind = "tickets " + ("with" if ticket.articles else "without") + " a link to an article"
        kinds[kind].append(partial(checker.ticket, ticket))
    for entry, history in list(with_histories(entries))[::-1]:
        is_open = not entry.answered or entry.helpful is False or entry.confidence < DOUBTFUL
        is_served = was_served(entry, settings)
        if entry.question.strip() and (is_open or is_served):
            kind = "answered questions" if is_served else "unanswered questions"
            kinds[kind].append(partial(checker.question, entry, history))
    checks, needs = [check for found in kinds.values() for check in found[:_NEWEST]], []
    for check in checks:
        needs.append(check())
        progress("Checking coverage", len(needs), len(checks))
    notes = [
        f"Only the newest {_NEWEST:,} of {len(found):,} {kind} were checked."
        for kind, found in kinds.items()
        if len(found) > _NEWEST
    ]
    return needs, notes


def _sort_out(needs: Sequence[Need], snapshot: Snapshot) -> tuple[list[list[Need]], list[Need]]:
    """The topics that lack an article, the most frequent first, and all the other needs.

    A question that seems to lack one does not, if one article covers half of its topic.
    """
    if not needs:
        return [], []
    similarity, missing = _similarities(needs, snapshot), []
    others = [need for need in needs if need.gap != "no_article"]
    for cluster in _clusters(similarity):
        places = [place for place in cluster if needs[place].gap == "no_article"]
        typical = np.argsort(-similarity[np.ix_(places, places)].sum(axis=1), kind="stable")
        members = [needs[places[n]] for n in typical]
        # An article that reps vote down vouches for nothing.
        vouching = (needs[place] for place in cluster if needs[place].gap != "unhelpful")
        covering = Counter(need.article for need in vouching if need.article).most_common(1)
        if covering and 2 * covering[0][1] >= len(cluster):
            others += [_with_article(need, covering[0][0]) for need in members]
        elif 2 * len(members) >= len(cluster) and not _is_stray(members):
            missing.append(members)
    # Between equals, first the topic whose replies still point to an article that has gone.
    missing.sort(
        key=lambda of: (len(of), sum(bool(n.dead_links) for n in of), max(n.date for n in of)),
        reverse=True,
    )
    return missing, others


def _with_article(need: Need, article: str) -> Need:
    """The need, marked as covered by the article that answers others of its topic."""
    if need.origin == "voted_down" and need.rejected == article:
        return replace(need, gap="unhelpful", article=article)
    return need.covered_by(article)


def _is_stray(members: Sequence[Need]) -> bool:
    """Whether a topic is only one unsolved ticket, or one guess that nobody complained of."""
    return (
        len(members) == 1
        and members[0].origin in ("ticket", "guessed")
        and not members[0].resolution
    )


def _by_article(needs: Sequence[Need], gap: GapKind) -> list[list[Need]]:
    """The needs with this gap for each article, the article with the most first."""
    groups = defaultdict(list)
    for need in needs:
        if need.gap == gap:
            groups[need.article].append(need)
    return sorted(groups.values(), key=lambda of: (len(of), max(n.date for n in of)), reverse=True)


def _topic(
    kind: GapKind, members: Sequence[Need], snapshot: Snapshot, catalogue: Catalogue
) -> Topic:
    """The gap of these needs, which come most typical first."""
    keywords, origins = _keywords(members, snapshot), Counter(need.origin for need in members)

    def keyword_score(need: Need) -> float:
        terms = set(analyse(excerpt(need.title, 80)))
        return sum(1 / place for place, term in enumerate(keywords, 2) if term in terms)

    articles = Counter(filter(None, (need.article or need.nearest for need in members)))
    nearest = catalogue[articles.most_common(1)[0][0]].reference if articles else None
    distinct = list({need.text.casefold(): need for need in members}.values())
    solved = {need.resolution: need for need in members if need.resolution}
    return Topic(
        kind=kind,
        action=_ACTIONS[kind],
        title=excerpt(max(members, key=keyword_score).title, 80),
        keywords=list(keywords.values()),
        count=len(members),
        declined=origins["declined"],
        voted_down=origins["voted_down"],
        guessed=origins["guessed"],
        tickets=origins["ticket"],
        last_seen=max(need.date for need in members) or None,
        examples=[Example(excerpt(n.text, 300), n.origin, n.id) for n in distinct[:_EXAMPLES]],
        nearest=nearest,
        resolutions=[
            Resolution(need.id, need.title, catalogue[need.id].url, need.resolution)
            for need in list(solved.values())[:_EXAMPLES]
            if kind == "no_article"
        ],
        # Only what is shown as an example is taught, so that a person has read it.
        lessons=[
            Suggestion(
                question=need.question,
                doc_id=need.article,
                ticket=need.id if need.origin == "ticket" else None,
                answer_id=None if need.origin == "ticket" else need.id,
            )
            for need in distinct[:_EXAMPLES]
            if kind == "not_found" and need.article
        ],
    )


def _similarities(needs: Sequence[Need], snapshot: Snapshot) -> Floats:
    vectors = np.array([need.vector for need in needs])
    similarity = similarity_scale(snapshot.encoder)(vectors @ vectors.T)
    if any(need.terms for need in needs):
        weigher = TfidfVectorizer(analyzer=list, sublinear_tf=True)
        words = weigher.fit_transform([need.terms for need in needs])
        similarity = similarity + _TERM_WEIGHT * (words @ words.T).toarray()
    for page in {page for need in needs for page in need.dead_links}:
        pointing = [place for place, need in enumerate(needs) if page in need.dead_links]
        similarity[np.ix_(pointing, pointing)] += _SAME_DEAD_LINK
    bare = _WITHOUT_RESOLUTION * np.array([not need.resolution for need in needs])
    return np.asarray(similarity + bare + bare[:, None], np.float32)


def _clusters(similarity: Floats) -> list[list[int]]:
    """Average-link clustering, cut where groups are no longer alike enough."""
    if len(similarity) == 1:
        return [[0]]
    top = float(similarity.max())
    tree = linkage(squareform(top - similarity, checks=False), "average")
    groups = defaultdict(list)
    for place, label in enumerate(fcluster(tree, top - _SAME_TOPIC, "distance")):
        groups[label].append(place)
    return list(groups.values())


def _keywords(members: Sequence[Need], snapshot: Snapshot) -> dict[str, str]:
    """The terms that the members share and others lack, each with a spelling of it."""
    spellings: dict[str, str] = {}
    for need in members:
        for word in re.findall(r"(?<!\[)\b\w[\w-]{2,}", need.text if members[1:] else need.title):
            for term in analyse(word)[:1]:
                spellings.setdefault(term, word.lower() if word.isalpha() else word)
    holders = Counter(term for need in members for term in set(need.terms) if term in spellings)
    shared = [term for term in spellings if holders[term] >= min(2, len(members))]
    shared.sort(key=lambda term: -holders[term] * snapshot.bm25.idf(term))
    return {term: spellings[term] for term in shared[:_KEYWORDS]}


def voted_down(entries: Sequence[LogEntry], catalogue: Catalogue) -> list[VotedDown]:
    """The articles cited in unhelpful answers since they last changed, the worst first."""
    retrieved: Counter[str] = Counter()
    votes: Counter[tuple[str, bool]] = Counter()
    for entry in entries:
        for doc_id in entry.retrieved:
            if is_article(catalogue, doc_id) and not changed_since(catalogue, doc_id, entry):
                retrieved[doc_id] += 1
                if entry.helpful is not None and doc_id in entry.cited:
                    votes[doc_id, entry.helpful] += 1
    found = [
        VotedDown(
            **asdict(catalogue[doc_id].reference),
            retrieved=count,
            down=votes[doc_id, False],
            up=votes[doc_id, True],
        )
        for doc_id, count in retrieved.items()
        if votes[doc_id, False] >= max(_LEAST_VOTES, votes[doc_id, True] / 2)
    ]
    return sorted(found, key=lambda article: (-article.down, -article.retrieved))
