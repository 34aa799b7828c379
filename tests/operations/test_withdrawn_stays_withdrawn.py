"""Random sequences of commands and damage, checked after each step against a plain model.

A longer run: CASELORE_TEST_SEEDS=100:120 CASELORE_TEST_STEPS=60 pytest THIS_FILE
"""

import copy
import itertools
import os
import random
import re
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest

from caselore import Caselore
from caselore.core.clock import timestamp
from caselore.core.errors import CaseloreError, NoSnapshotError, NotFoundError, UsageError
from caselore.core.home import Home
from caselore.core.settings.editing import edit_settings
from caselore.ingest import publish
from caselore.learning.store import LESSONS, LessonStore
from caselore.pipelines.repair import repair
from caselore.server.keys import Keys
from caselore.state.ledger import Ledger

from support.operations import kept_snapshots, stored_text
from support.seeds import seeds
from support.serving import events_of, serving
from support.stores import WAYS, damage, settle, unlisted

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("CASELORE_TEST_SEEDS", "0:4").split(":")))
STEPS = int(os.environ.get("CASELORE_TEST_STEPS", "16"))
WORD = re.compile(r"quokka[a-z]{3}")  # each article and each thing said has one of its own
PIN = re.compile(r"pin[a-z]{3}\d+x")  # each version of an article has one
CUSTOMERS = (("Quoll Cafe", "quoll  cafe"), ("Café Numbat", "CAFE\u0301 NUMBAT"))


@dataclass
class Article:
    word: str
    source: str
    name: str
    edits: int = 0


@dataclass
class Case:
    id: str
    user: str
    words: set  # of its question, its edit and its reply
    draft: str
    edit: str = ""


@dataclass
class Stored:
    """What a home or a backup holds, withdrawn or not."""

    snapshots: list = field(default_factory=list)  # each is {word: (doc_id, edits)}, newest first
    sources: set = field(default_factory=set)
    said: dict = field(default_factory=dict)  # by word: customer, user, and a memory's id
    keys: set = field(default_factory=set)


class World(ExitStack):
    """Reps work through a server that is never restarted. The rest is done beside it."""

    def __init__(self, folder, seed):
        super().__init__()
        self.folder, self.home, self.random = folder, Home(folder / "home"), random.Random(seed)
        self.lore = Caselore(self.home.path, settings={"memory": {"mode": "bm25"}})
        self.names = ("".join(name) for name in itertools.product("bcdfghjklm", repeat=3))
        self.now, self.backups, self.articles, self.secrets = Stored(), {}, {}, {}
        self.erased, self.internal, self.revoked = set(), set(), set()
        self.removed, self.closed, self.forgotten = set(), set(), set()
        self.said, self.unlearned, self.log = {}, set(), []
        self.saved = set()  # the words of saved replies, which any customer may be sent
        self.cases, self.replies, self.rests_on, self.reps, self.moves = {}, {}, {}, {}, []
        self.drafted_from = {}

    def run(self, steps):
        self.add_source("help")
        settings = {"memory": {"mode": "bm25"}}
        server = serving(self.home.path, settings=settings, requests_per_minute=0)
        self.server = self.enter_context(server)
        for step in (self.remember, self.ask, self.create_key, self.open_case, self.save_reply):
            step()
        self.backup()
        weights = {
            **dict.fromkeys((self.open_case, self.move_case, self.judge_reply), 3),
            **dict.fromkeys((self.save_reply, self.change_settings, self.delete_case), 1.5),
            **dict.fromkeys((self.restore, self.damage), 4),
            **dict.fromkeys((self.backup, self.rollback, self.make_internal, self.forget), 2),
            **dict.fromkeys((self.remember, self.ask, self.erase_customer, self.edit), 2),
            **dict.fromkeys((self.add_source, self.remove_source, self.close_source), 1),
            **dict.fromkeys((self.write, self.rename, self.ingest, self.delete_memory), 1),
            **dict.fromkeys((self.create_key, self.revoke, self.erase_user, self.delete_lesson), 1),
            self.lose_the_ledger: 0.5,
        }
        for step in self.random.choices([*weights], [*weights.values()], k=steps):
            self.log.append(step.__name__)
            step()
            self.erased = self._with_copies(self.erased)
            self.check()

    # Knowledge

    def add_source(self, name=None):
        name = name or next(self.names)
        for _ in range(2):
            self.write(name, ingest=False)
        self.lore.add_source(name, self.folder / name, audience="public")
        self.now.sources.add(name)
        self.ingest()

    def write(self, source="help", *, ingest=True):
        word = f"quokka{next(self.names)}"
        self.articles[word] = Article(word, source, f"{next(self.names)}.md")
        self._save(self.articles[word], ingest=ingest)

    def edit(self):
        if article := self._live_article():
            article.edits += 1
            self._save(article)

    def rename(self):
        if article := self._live_article():
            self.ingest()  # a file whose name and text change in one sync is another document
            (self.folder / article.source / article.name).unlink()
            article.name = f"{next(self.names)}.md"
            self._save(article)

    def make_internal(self):
        if article := self._live_article():
            self.internal.add(article.word)
            self._save(article)

    def close_source(self):
        if name := self._pick(self.now.sources - self.removed - {"help"}):
            edit_settings(self.home, {("sources", name, "audience"): None})
            self.closed.add(name)
            self.ingest()

    def remove_source(self, name=None):
        if name := name or self._pick(self.now.sources - self.removed - {"help"}):
            before = self._live_id()
            self.lore.remove_source(name)
            self.removed.add(name)
            if self._live_id() != before:
                self.now.snapshots = [self.now.snapshots[0], *self.now.snapshots][:3]

    def forget(self):
        if (article := self._live_article()) and len(self._visible()) > 1:
            # The operator names it as the source does now, so the live snapshot must be current.
            self.ingest()
            self.lore.forget(doc_id := f"{article.source}/{article.name}")
            self.forgotten.add(doc_id)
            self.erased.add(article.word)

    def ingest(self):
        if self.lore.ingest(allow_removals=True).published:
            found = (a for a in self.articles.values() if a.source in self.now.sources)
            snapshot = {a.word: (f"{a.source}/{a.name}", a.edits) for a in found}
            self.now.snapshots = [snapshot, *self.now.snapshots][:3]

    # People

    def remember(self):
        word, customer, user = self._say()
        memory = self.lore.memory.add(self.random.choice(customer), f"They sell {word}.", user=user)
        self.said[word] = self.now.said[word] = (customer, user, memory.id)

    def ask(self):
        if self.now.snapshots:
            word, customer, user = self._say()
            answer = self.lore.ask(
                f"{word} here: how is the procedure started?",
                conversation=next(self.names),
                user=user,
                namespaces=[self.random.choice(customer)],
                reply=self.random.random() < 0.5,
            )
            self.said[word] = self.now.said[word] = (customer, user, None)
            if article := self._pick(self._visible().values()):
                self.lore.feedback(answer.id, helpful=True, doc_id=article[0], user=user)

    def delete_lesson(self):
        if lesson := self._pick(self._lessons()):
            self.lore.lessons.delete([lesson])
            self.unlearned.add(lesson)

    def erase_customer(self, customer=None):
        customer = customer or self.random.choice(CUSTOMERS)
        self.lore.memory.delete(self.random.choice(customer))
        self.erased |= {word for word, said in self.said.items() if said[0] == customer}

    def erase_user(self):
        user = self.random.choice(["ana", "ben"])
        self.lore.memory.erase_user(user)
        self.erased |= {word for word, said in self.said.items() if said[1] == user}

    def delete_memory(self):
        if word := self._pick({w for w, said in self.now.said.items() if said[2]} - self.erased):
            customer, _, memory_id = self.said[word]
            self.lore.memory.delete(customer[0], ids=[memory_id])
            self.erased.add(word)

    def create_key(self):
        with closing(Keys(self.home)) as keys:
            name = next(self.names)
            self.secrets[name] = keys.create(name)[0]
        self.now.keys.add(name)

    def revoke(self):
        if name := self._pick(self.now.keys - self.revoked):
            with closing(Keys(self.home)) as keys:
                keys.revoke(name)
            self.revoked.add(name)

    # Cases and saved replies

    def open_case(self):
        """Ask, and edit the draft."""
        if not (article := self._pick(w for w in self._visible() if self._may_be_public(w))):
            return
        (word, customer, user), id = self._say(), next(self.names)
        asked = {"question": f"{word} here: how is the procedure started?", "customer": customer[0]}
        if self.random.random() < 0.5:
            asked["doc_id"] = self._visible()[article][0]
        events = events_of(self._rep(user).call("cases/ask", id=id, **asked).iter_lines())
        self.said[word] = self.now.said[word] = (customer, user, None)
        for draft in dict(events)["turn"]["versions"]:
            if not (answer := draft["answer"])["answered"]:
                continue
            own = f"quokka{next(self.names)}"
            edit = f"Dear {own}, write to us@fernwick.example and quote QZ12345."
            self._rep(user).ok("cases/edit", draft=draft["id"], text=edit)
            self.said[own] = self.now.said[own] = self.said[word]
            self.cases[own] = Case(id, user, {word, own}, draft["id"], edit)
            cited = [answer["sources"][n - 1] for s in answer["sentences"] for n in s["citations"]]
            self.drafted_from[own] = set(WORD.findall(f"{answer['answer']} {cited}"))
            # What the rep added outlasts a saved reply, but not the articles behind it.
            behind = (self.rests_on.get(word, {word}) for word in self.drafted_from[own])
            self.rests_on[own] = set().union(*behind) - self.saved

    def move_case(self):
        if case := self._live_case():
            customer = self._pick(set(CUSTOMERS) - {self.said[min(case.words)][0]})
            self._rep(case.user).ok("cases/save", id=case.id, customer=customer[1], existing=True)
            self.said |= dict.fromkeys(case.words, (customer, case.user, None))
            self.moves.append(case)

    def delete_case(self):
        if case := self._live_case():
            self._rep(case.user).ok("cases/delete", id=case.id)
            self.erased |= case.words

    def save_reply(self):
        if self.now.snapshots and (case := self._live_case()):
            word = f"quokka{next(self.names)}"
            text = f"The procedure is started from the back office, under the {word} sign."
            with suppress(UsageError):  # its article is no longer public
                reply = self.lore.replies.offer(case.draft, text, user=case.user)
                self.said[word], self.replies[reply.id] = self.said[min(case.words)], None
                own = WORD.search(case.edit)[0]
                self.rests_on[word] = self.drafted_from[own] | self.rests_on[own]
                self.saved.add(word), case.words.add(word)
                self.replies[reply.id] = self.lore.replies.approve(reply.id, user="ada").text

    def judge_reply(self):
        """Hold a reply, or reword it."""
        listed = {reply.id: reply for reply in self._replies()}
        if (id := self._pick(listed)) and self.random.random() < 0.5:
            self.lore.replies.hold(id)
            self.replies[id] = None
        elif id:
            with suppress(UsageError):
                text = f"{listed[id].text} Knock {len(self.log)} times."
                self.replies[id] = self.lore.replies.approve(id, user="ada", text=text).text

    def change_settings(self):
        edit_settings(self.home, {("redaction", "patterns", next(self.names)): r"QZ\d{5}"})
        if self.random.random() < 0.5:
            self.ingest()

    # Going back

    def backup(self):
        file = self.lore.backup(self.folder / f"{next(self.names)}.zip")
        self.backups[file] = copy.deepcopy(self.now), len(self.moves)

    def restore(self):
        file = self._pick(self.backups)
        self.lore.restore(file)
        (then, moves), before = self.backups[file], self.now
        self.now = copy.deepcopy(then)
        self.now.keys = before.keys or self.now.keys
        self._confirm_if_asked()
        # A case that was moved since is never its first customer's again, though it may be gone.
        moved = self._with_copies({word for case in self.moves[moves:] for word in case.words})
        for word in moved.difference(*map(self._export, CUSTOMERS)):
            self.now.said.pop(word, None)

    def rollback(self):
        if len(self.now.snapshots) > 1:
            self.lore.rollback()
            del self.now.snapshots[0]

    def damage(self):
        """Damage one file, then either repair the home or restore a backup over it."""
        kept = kept_snapshots(self.home.path)
        names = ["withdrawn.json", "erasures.json", "state.sqlite", "current.json", "runs.json"]
        names += ["caselore.toml", *(f"snapshots/{name}/knowledge.duckdb" for name in kept)]
        name = self._pick(name for name in names if (self.home.path / name).exists())
        # Half of a settings file can be valid, and is then an edit like any other.
        way = self._pick(set(WAYS) - {"cut short" if name == "caselore.toml" else ""})
        if name == "state.sqlite":
            settle(self.home.path)
            self.now.said, self.now.keys = {}, set()
        elif name.startswith("snapshots"):
            del self.now.snapshots[kept.index(name.split("/")[1])]
        damage(self.home.path / name, way)
        # A restore needs settings that can be read.
        restores = self.random.random() < 0.5 and (name, way) != ("caselore.toml", "overwritten")
        self.log[-1] += f"({name}, {way}, {'restore' if restores else 'repair'})"
        if restores:
            self.restore()
        else:
            assert repair(self.home).whole

    def lose_the_ledger(self):
        for file in self.home.ledger_files:
            damage(file, self._pick(WAYS))
        with pytest.raises(CaseloreError, match="caselore repair"):
            self.lore.search("procedure")
        assert not repair(self.home).whole
        self._confirm_if_asked()

    def _confirm_if_asked(self):
        """See that the home is closed, then repeat every withdrawal as its engineer would."""
        if not Ledger.load(self.home).unknown:
            return
        self.log[-1] += "+confirm"
        assert [hit for hit in self._exported() if hit.audience == "public"] == []
        assert self._working_keys() <= self.now.keys - self.revoked
        found = {h.doc_id for h in self._exported() if self.erased & set(WORD.findall(h.text))}
        old = {held[0] for s in self.now.snapshots for w, held in s.items() if w in self.erased}
        if self.forgotten:
            self.lore.forget(*self.forgotten, *found, *old, force=True)
        for customer in {said[0] for word, said in self.said.items() if word in self.erased}:
            self.erase_customer(customer)
        LESSONS.delete(self.home, self.unlearned)
        with closing(Keys(self.home)) as keys:
            for key in keys.all():
                if key.name in self.revoked and not key.revoked_at:
                    keys.revoke(key.name)
        named = {source["name"] for source in self.lore.sources()}
        edit_settings(self.home, {("sources", n, "audience"): None for n in self.closed & named})
        assert repair(self.home, confirm=True).confirmed
        for name in sorted(self.removed & named):
            self.remove_source(name)
        self.ingest()

    # Checks

    def check(self):
        hits, visible = self._exported(), self._visible()
        assert {WORD.search(h.text)[0]: (h.doc_id, h.text.count("Again")) for h in hits} == visible
        public = {word for word in visible if self._may_be_public(word)}
        assert {WORD.search(h.text)[0] for h in hits if h.audience == "public"} == public
        if hits:
            found = self.lore.search("procedure", mode="bm25", k=99, public_only=True)
            assert {WORD.search(hit.text)[0] for hit in found} == public
        for hit in hits:
            if hit.audience != "public":
                with pytest.raises(NotFoundError):
                    self.lore.document(hit.doc_id, public_only=True)
                break

        for customer in CUSTOMERS:
            theirs = {word for word in self.now.said if self.said[word][0] == customer}
            assert self._export(customer) == theirs - self.erased
        for case in map(self.cases.get, self.cases.keys() & self.now.said.keys() - self.erased):
            (turn,) = self._rep(case.user).ok("cases/open", id=case.id)["turns"]
            assert case.edit in [*(v["edit"] for v in turn["versions"]), *turn["withdrawn_edits"]]
        for reply in self._replies():
            assert reply.status != "approved" or reply.text == self.replies[reply.id]
        if hits:
            found = self._rep("ana").ok("search", query="procedure", mode="bm25", k=99)["hits"]
            served = {WORD.search(hit["text"])[0]: hit["audience"] == "public" for hit in found}
            assert served == {word: word in public for word in visible}
            live = self.home.snapshots / kept_snapshots(self.home.path)[0]
            assert _found_in(live, PIN) <= {PIN.search(hit.text)[0] for hit in hits}
        assert self._working_keys() == self.now.keys - self.revoked
        assert self.unlearned.isdisjoint(self._lessons())

        assert self.erased.isdisjoint(self._words_in_any_file())
        assert unlisted(self.home.path) == set()

    def _words_in_any_file(self):
        found = _found_in(self.home.path, WORD)
        return found | set(WORD.findall(stored_text(self.home.snapshots) if self.forgotten else ""))

    def _export(self, customer):
        held = repr(self.lore.memory.export_customer(customer[1])["stores"])
        return set(WORD.findall(held)) - self.articles.keys() - self.saved

    def _with_copies(self, words):
        """With the edits and replies that rest on any of them, which go when they do."""
        more = words | {word for word, basis in self.rests_on.items() if basis & words}
        return words if more == words else self._with_copies(more)

    def _rep(self, user):
        """Their client. A rep whose key was erased or lost is given a new one."""
        if user not in self.reps or self.reps[user].get("/v1/me").status_code != 200:
            self.reps[user] = self.server.user(user)
            self.create_key()
        return self.reps[user]

    def _live_case(self):
        return self.cases.get(self._pick(self.cases.keys() & self.now.said.keys() - self.erased))

    def _replies(self):
        return self.lore.replies.list() if self.now.snapshots else []

    def _lessons(self):
        return {lesson.id for lesson in LessonStore(self.home).all()}

    def _working_keys(self):
        with closing(Keys(self.home)) as keys:
            assert keys.ever_created()
            return {name for name, secret in self.secrets.items() if keys.find(secret)}

    def _exported(self):
        try:
            return list(self.lore.export())
        except NoSnapshotError:
            return []

    def _visible(self):
        live = self.now.snapshots[0] if self.now.snapshots else {}
        gone = {w for w, a in self.articles.items() if a.source in self.removed} | self.erased
        return {word: held for word, held in live.items() if word not in gone}

    def _may_be_public(self, word):
        return word not in self.internal and self.articles[word].source not in self.closed

    def _live_article(self):
        return self.articles.get(self._pick(self._visible()))

    def _live_id(self):
        return self.lore.status()["published_at"]

    def _pick(self, choices):
        return self.random.choice(sorted(choices) or [None])

    def _say(self):
        return f"quokka{next(self.names)}", self._pick(CUSTOMERS), self._pick(["ana", "ben"])

    def _save(self, article, *, ingest=True):
        matter = "---\naudience: internal\n---\n" if article.word in self.internal else ""
        text = f"The {article.word} procedure is started from the back office, by the manager on "
        text += "duty, after the shop has closed." + " Again." * article.edits
        text += f" The code is pin{article.word[-3:]}{article.edits}x."
        (self.folder / article.source).mkdir(exist_ok=True)
        (self.folder / article.source / article.name).write_text(f"{matter}# Steps\n\n{text}\n")
        if ingest:
            self.ingest()


def _found_in(folder, pattern):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {word for f in files for word in pattern.findall(f.read_bytes().decode("latin-1"))}


@pytest.mark.parametrize("seed", seeds(SEEDS, always=2))
def test_nothing_withdrawn_comes_back_and_nothing_else_is_lost(tmp_path, monkeypatch, seed):
    # Snapshots are named by the second in which they were published, and these come faster.
    seconds, start = itertools.count(), datetime.now(UTC)
    monkeypatch.setattr(
        publish,
        "timestamp",
        lambda at=None: timestamp(at or start + timedelta(seconds=next(seconds))),
    )
    world = World(tmp_path, seed)
    try:
        with world:
            world.run(STEPS)
    except BaseException as error:
        error.add_note(f"Seed {seed}: {', '.join(world.log)}")
        raise
