"""Gaps in the help centre. They are worked out anew each time, so a closed gap drops off."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain, zip_longest
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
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
from caselore.eval.wording import counted, excerpt
from caselore.learning.matching import Lessons
from caselore.learning.rulings import Rulings, key_of
from caselore.learning.tickets import PastTicket, past_tickets
from caselore.models.meter import Meter
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.retrieval.catalogue import Catalogue, Reference, catalogue_of, is_article
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Redact
from caselore.retrieval.snapshot import Snapshot
from caselore.state.query_log import LogEntry

Action = Literal["write", "teach", "mend", "check"]

_ACTIONS: dict[GapKind, Action] = {
    "no_article": "write",
    "not_found": "teach",
    "unhelpful": "mend",
    "undecided": "check",
}
_NEWEST = 1000  # of each kind of ticket and question
_LEAST_VOTES = 2
_SAME_TOPIC = 0.8
_TERM_WEIGHT = 2
_WITHOUT_RESOLUTION = 0.05  # a bare question has less to share with the others of its topic
_SAME_DEAD_LINK = 0.3
_EXAMPLES = 5
_KEYWORDS = 4
_MOST_IDS = 200
_MOST_CHECKED, _AT_ONCE = 40, 4  # questions, by the language model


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
    ids: list[str]  # of its tickets and answers, to dismiss it or draft its article by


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
    undecided: list[Topic]  # there was no good answer, and nothing shows why
    voted_down: list[VotedDown]
    duplicates: list[Duplicate]
    notes: list[str]

    def entry(self, id: str) -> Topic:
        """The entry that holds this ticket or answer."""
        for topic in (*self.topics, *self.not_found, *self.unhelpful, *self.undecided):
            if id in topic.ids:
                return topic
        raise NotFoundError(f"No entry has the id {id!r}; see `caselore gaps`.")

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
    meter: Meter | None = None,
) -> Gaps:
    """With a meter, the language model checks the first entries of each list."""
    catalogue, ruled = catalogue_of(knowledge), Rulings(home)
    entries = ruled.entries(logged_questions(home, settings))
    tickets = ruled.tickets(past_tickets(knowledge, catalogue))
    checker = Checker(knowledge, catalogue, settings, redact, lessons, ruled.wrong)
    needs, notes = _check(checker, tickets, entries, settings, progress)
    dismissed = {
        need.id for need in needs if ruled.dismissed and key_of(need.text) in ruled.dismissed
    }
    groups = _entries(needs, knowledge.snapshot, dismissed)
    if meter:
        needs, unchecked = _with_verdicts(
            needs, groups, partial(checker.by_model, meter=meter), progress
        )
        notes += [f"The language model did not check {counted(unchecked, 'question')}."] * bool(
            unchecked
        )
        groups = _entries(needs, knowledge.snapshot, dismissed)
    votes = (e for e in entries if not (e.outsider or e.id in dismissed))
    disliked = voted_down(
        [e for e in votes if ruled.wrong.get(e.id) not in ("article", "not_covered")], catalogue
    )
    topics, not_found, unhelpful, undecided = (
        [_topic(kind, members, knowledge.snapshot, catalogue) for members in groups[kind]]
        for kind in _ACTIONS
    )
    duplicates = near_duplicates(knowledge, catalogue)
    lists = {
        "topics": len(topics),
        "articles to teach": len(not_found),
        "articles to mend": len(unhelpful),
        "questions to look into": len(undecided),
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
        undecided=undecided[:limit],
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


def _entries(
    needs: Sequence[Need], snapshot: Snapshot, dismissed: set[str]
) -> dict[GapKind, list[list[Need]]]:
    """The needs of each list's entries. The most frequent entry is first, as is its typical need.

    A question that seems to lack an article is in doubt if one article covers half of its topic.
    """
    lists: dict[GapKind, list[list[Need]]] = {kind: [] for kind in _ACTIONS}
    if not needs:
        return lists
    # One unexplained vote does not say that the article was the right one.
    votes = Counter(need.article for need in needs if need.gap == "unhelpful")
    needs = [
        replace(need, gap="undecided", article=None)
        if need.gap == "unhelpful" and not need.is_checked and votes[need.article] < _LEAST_VOTES
        else need
        for need in needs
    ]
    similarity = _similarities(needs, snapshot)
    for cluster in _clusters(similarity):
        places = [place for place in cluster if needs[place].gap in ("no_article", "undecided")]
        if not places:
            continue
        # An article that reps vote down vouches for nothing.
        vouching = (needs[place] for place in cluster if needs[place].gap != "unhelpful")
        covering = Counter(need.article for need in vouching if need.article)
        is_covered = 2 * max(covering.values(), default=0) >= len(cluster)
        is_covered |= 2 * len(places) < len(cluster)
        for members in _topics([needs[p] for p in places], similarity[np.ix_(places, places)]):
            if dismissed.intersection(need.id for need in members):
                continue
            lacking = (need for need in members if need.gap == "no_article")
            missing = [need for need in lacking if need.is_checked or not is_covered]
            if missing and not _is_stray(missing):
                lists["no_article"].append(missing if is_covered else members)
            elif members := [need for need in members if need.origin != "ticket" or not is_covered]:
                lists["undecided"] += [] if _is_stray(members) else [members]
    # Between equals, first the topic whose replies still point to an article that has gone.
    for kind in ("no_article", "undecided"):
        lists[kind].sort(
            key=lambda of: (len(of), sum(bool(n.dead_links) for n in of), max(n.date for n in of)),
            reverse=True,
        )
    kept = [need for need in needs if need.id not in dismissed]
    lists["not_found"] = _by_article(kept, "not_found")
    lists["unhelpful"] = _by_article(kept, "unhelpful")
    return lists


def _with_verdicts(
    needs: Sequence[Need],
    lists: dict[GapKind, list[list[Need]]],
    check: Callable[[Need], Need | None],
    progress: Progress,
) -> tuple[list[Need], int]:
    """The needs once the model has checked the entries, and how many it did not get to.

    It checks each question that would be taught, and a topic by its most typical question.
    """
    topics = [members for kind in ("no_article", "undecided") for members in lists[kind]]
    taught = [[need] for members in lists["not_found"] for need in members[:_EXAMPLES]]
    in_turn = filter(None, chain.from_iterable(zip_longest(topics, taught)))
    waiting = [members for members in in_turn if not any(need.is_checked for need in members)]
    checked, by_id = 0, {need.id: need for need in needs}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for start in range(0, min(len(waiting), _MOST_CHECKED), _AT_ONCE):
            batch = waiting[start : start + _AT_ONCE]
            verdicts = list(pool.map(check, [members[0] for members in batch]))
            for members, verdict in zip(batch, verdicts, strict=True):
                if verdict:
                    rest = "no_article" if verdict.gap == "no_article" else "undecided"
                    by_id |= {need.id: replace(need, gap=rest) for need in members[1:]}
                    by_id[verdict.id], checked = verdict, checked + 1
            progress(
                "Checking with the model", start + len(batch), min(len(waiting), _MOST_CHECKED)
            )
            if not any(verdicts):  # it is down, or the day's tokens are spent
                break
    return list(by_id.values()), len(waiting) - checked


def _is_stray(members: Sequence[Need]) -> bool:
    """Whether a topic is only one unsolved ticket, or one guess that nobody complained of."""
    return (
        len(members) == 1
        and members[0].origin in ("ticket", "guessed")
        and not (members[0].resolution or members[0].is_checked)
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
        ids=[need.id for need in members[:_MOST_IDS]],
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


def _topics(alike: Sequence[Need], similarity: Floats) -> Iterator[list[Need]]:
    """A cluster, split where no more than one word joins its parts. The most typical come first.

    Short questions are alike by one word: "Is there a dark mode?" and "Is there an offline mode?".
    """
    own = [(set(need.subjects), need.dead_links) for need in alike]
    links = [[len(a & b) > 1 or a == b or bool(x & y) for b, y in own] for a, x in own]
    count, labels = connected_components(np.array(links), directed=False)
    for places in (np.flatnonzero(labels == label) for label in range(count)):
        typical = np.argsort(-similarity[np.ix_(places, places)].sum(axis=1), kind="stable")
        yield [alike[place] for place in places[typical]]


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
