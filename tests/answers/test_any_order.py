"""Whatever the team does, in whatever order: the lead's last word stands, and no reply strays."""

import random

import pytest

from caselore import Caselore, CaseloreError

from support.homes import write_files
from support.seeds import seeds

pytestmark = pytest.mark.slow

ARTICLES = {
    "refunds.md": "# Refunds\n\nYou get a full refund within 14 days of paying.",
    "billing.md": "# Pause or cancel\n\nOpen Billing to pause or cancel your subscription.",
    "errors.md": "# Sync errors\n\nFW-4021 means a lost link. FW-4023 means a full disk.",
    "support.md": "# Contact us\n\nWrite to us about a payment, a subscription or a sync.",
}
DOC_IDS = [f"help/{name}" for name in ARTICLES]
# In pairs that an encoder can hardly tell apart.
QUESTIONS = [
    "I paid 3 days ago. Can I get a refund?",
    "I paid 7 months ago. Can I get a refund?",
    "How do I pause my subscription?",
    "How do I cancel my subscription?",
    "Sync stops with FW-4021",
    "Sync stops with FW-4023",
]
MOVES = [
    *["vote"] * 5,
    *["teach", "offer"] * 2,
    "undo",
    "confirm",
    "unteach",
    "approve",
    "hold",
    "sync",
    "roll_back",
] * 4


class Team:
    """Does things at random, and notes only what the lead has said."""

    def __init__(self, lore, kb, seed):
        self.lore, self.kb, self.chance = lore, kb, random.Random(seed)
        self.votes, self.snapshots, self.clock = [], [dict(ARTICLES)], 0
        self.rulings = {question: [] for question in QUESTIONS}  # (when, lesson), oldest first
        self.replies = {}  # by their words: the question, the id, and any approval

    def vote(self, question):
        user = self.chance.choice(["ana", "ben", "cy"])
        answer = self.lore.ask(question, user=user)
        wrong = self.chance.choice([None, "article", "part", "wording", "not_covered"])
        vote = self.chance.choice(
            [{"helpful": True}, {"wrong": wrong}, {"doc_id": self.chance.choice(DOC_IDS)}]
        )
        self.lore.feedback(answer.id, **{"helpful": False, **vote}, user=user)
        self.votes.append((answer.id, user))

    def undo(self, _):
        if self.votes:
            answer_id, user = self.chance.choice(self.votes)
            self.lore.withdraw_feedback(answer_id, user=user)

    def teach(self, question):
        lesson = self.lore.lessons.add(question, self.chance.choice(DOC_IDS), user="lead")
        self.rulings[question].append((self.clock, lesson))

    def confirm(self, question):
        own = [x for x in self.lore.lessons.list(limit=500) if x.question == question]
        if votes := [x for x in own if x.helpful and not (x.wrong or x.confirmed_at)]:
            self.rulings[question].append((self.clock, self.lore.lessons.confirm(votes[0].id)))

    def unteach(self, question):
        if self.rulings[question]:
            self.lore.lessons.delete([self.rulings[question].pop()[1].id])

    def offer(self, question):
        words = f"these are words {self.clock} of ours."
        draft = self.lore.ask(question, reply=True, user="ana")
        reply = self.lore.replies.offer(draft.id, words, user="ana")
        self.replies[words] = {"question": question, "reply": reply, "approved": None}
        if self.chance.random() < 0.7:
            self.approve(question, self.replies[words])

    def approve(self, _, saved=None):
        if saved := saved or self._any_reply():
            self.lore.replies.approve(saved["reply"].id, user="lead")
            saved["approved"] = (self.clock, self._texts(saved))

    def hold(self, _):
        if saved := self._any_reply():
            self.lore.replies.hold(saved["reply"].id)
            saved["approved"] = None

    def sync(self, _):
        name, articles = self.chance.choice([*ARTICLES]), dict(self.snapshots[-1])
        articles[name] = f"{ARTICLES[name]} This is edition {self.clock}."
        write_files(self.kb, articles)
        self.lore.ingest(skip_gate=True)
        self.snapshots = [*self.snapshots[-1:], articles]

    def roll_back(self, _):
        if self.snapshots[1:]:
            self.lore.rollback()
            self.snapshots.pop()

    def check(self, question):
        answer, ruled_at, ruling = self.lore.ask(question), -1, None
        if self.rulings[question]:
            ruled_at, ruling = self.rulings[question][-1]
            assert answer.answered and answer.sources[0].doc_id == ruling.doc_id
        live = {
            words: saved
            for words, saved in self.replies.items()
            if saved["approved"] and saved["approved"][1] == self._texts(saved)
        }
        own = [words for words, saved in live.items() if saved["question"] == question]
        last = max(own, key=lambda words: live[words]["approved"][0], default=None)
        draft, outside = (self.lore.ask(question, reply=True, public_only=p) for p in (False, True))
        for words in self.replies.keys() - {last}:
            assert words not in draft.answer + outside.answer + answer.answer
        assert {hit.text for hit in draft.saved_replies} <= live.keys()
        if last and live[last]["approved"][0] > ruled_at:
            assert last in draft.answer
        elif last and ruling.doc_id not in live[last]["reply"].doc_ids:
            assert last not in draft.answer
        return bool(ruling), bool(last)

    def _any_reply(self):
        return self.chance.choice([*self.replies.values()]) if self.replies else None

    def _texts(self, saved):
        return [self.snapshots[-1][d.removeprefix("help/")] for d in saved["reply"].doc_ids]


@pytest.mark.parametrize("seed", seeds(range(3)))
def test_the_leads_last_word_stands_and_no_reply_reaches_another_request(home, kb, seed):
    lore = Caselore(home)
    lore.ingest(write_files(kb, ARTICLES), name="help", audience="public")
    team, done, seen = Team(lore, kb, seed), [], set()
    for step, move in enumerate(team.chance.sample(MOVES, len(MOVES))):
        team.clock, n = step, team.chance.randrange(len(QUESTIONS))
        done.append((move, n))
        try:
            getattr(team, move)(QUESTIONS[n])
            seen |= {team.check(QUESTIONS[each]) for each in (n, n ^ 1)}
        except (AssertionError, CaseloreError) as error:
            error.add_note(f"After {done}")
            raise
    assert (True, True) in seen
