import sqlite3
from contextlib import closing

import pytest

from caselore import Caselore, CaseloreError
from caselore.core.home import Home
from caselore.datasets.labelled.questions import FEEDBACK_PREFIX
from caselore.erasure import records
from caselore.erasure.inventory import STORES
from caselore.erasure.trace import trace
from caselore.eval.report import store
from caselore.memory.records import Memory
from caselore.memory.retention import prune
from caselore.memory.stores.sqlite import SqliteStore
from caselore.server.keys import Keys
from caselore.state.store import Erasure

from support.homes import files_holding
from support.memories import CHROMEBOOKS, KEYWORDS_ONLY, LAPTOPS, days_ago, texts
from support.serving import serving

PRINTING = "How do I print the rota?"


def logged(lore):
    return [entry.question for entry in lore._context.storage.log.entries()]


def forget_in_memory(lore, doc_id):
    """As `forget` does, without the time that rewriting the demo's snapshots takes."""
    storage, tables = lore._context.storage, [store for store in STORES if store.tables]
    erasure = trace(storage, Erasure(documents=frozenset({doc_id})))
    for table in tables:
        table.erase(storage, erasure)
    storage.scrub()


def age(home, days):
    """Move every conversation and log entry back in time."""
    with closing(sqlite3.connect(home / "state.sqlite")) as db, db:
        for table, column in (
            ("turns", "said_at"),
            ("conversations", "updated_at"),
            ("query_log", "asked_at"),
        ):
            db.execute(f"UPDATE {table} SET {column} = ?", [days_ago(days)[:19] + "Z"])


def test_deleting_a_namespace_leaves_the_customer_in_no_file(lore, demo_home):
    acme = ["quillfeather", "team"]
    lore.memory.add("team", "Be brief on Fridays")
    lore.memory.add("quillfeather", "Their mascot is a zorilla", user="ben")
    lore.ask(CHROMEBOOKS, conversation="ended", user="ana", namespaces=acme)
    lore.ask("We sell xylophones", conversation="ended", user="ana")
    lore.end_conversation("ended", user="ana", namespace="quillfeather")
    lore.ask("We keep axolotls", conversation="open", user="ben")
    lore.ask(LAPTOPS, conversation="open", user="ben", namespaces=acme)
    lore.ask("Is a quokka billable?", namespaces=acme)
    # An answer that quotes the customer's memory is stored in another namespace.
    lore.ask(LAPTOPS, conversation="copied", namespaces=acme)
    lore.end_conversation("copied", namespace="team")
    lore.ask(PRINTING, conversation="unrelated", user="ben", namespaces=["team"])
    words = ("quillfeather", "Chromebooks", "zorilla", "xylophones", "axolotls", "quokka")
    assert all(files_holding(demo_home, word) for word in words)

    assert Caselore(demo_home).memory.delete("quillfeather") == 4

    assert [word for word in words if files_holding(demo_home, word)] == []
    assert lore.memory.search("quillfeather", LAPTOPS, user="ben") == []
    assert texts(lore.memory.list("team")) == ["Be brief on Fridays"]
    assert [conversation.id for conversation in lore.conversations(user="ben")] == ["unrelated"]
    assert logged(lore) == [PRINTING]


def test_deleting_one_memory_reaches_its_summary_and_the_answers_that_quoted_it(lore, demo_home):
    lore.ask(f"{CHROMEBOOKS}. We sell xylophones.", conversation="1", namespaces=["acme"])
    fact, other, _ = lore.end_conversation("1")
    lore.ask(LAPTOPS, conversation="2", user="ben", namespaces=["acme"])

    assert lore.memory.delete("acme", ids=[fact.id]) == 1
    assert files_holding(demo_home, "Chromebooks") == []
    assert texts(lore.memory.list("acme")) == [other.text]
    assert texts(lore.conversation("2", user="ben").turns) == [LAPTOPS]


def test_deleting_a_conversation_spares_another_users_of_the_same_id(lore, demo_home):
    for user, said in (("ana", "We keep axolotls"), ("ben", "We sell xylophones")):
        lore.ask(said, conversation="1", user=user, namespaces=["acme"])
        lore.end_conversation("1", user=user)
    lore.ask("We ride quokkas", conversation="2", user="ana")
    lore.ask("We farm zorillas", conversation="3", user="ana", namespaces=["globex"])

    assert [lore.memory.delete("acme", user="ana", conversation=c) for c in "123"] == [2, 0, 0]
    assert files_holding(demo_home, "axolotls") == files_holding(demo_home, "quokkas") == []
    assert set(texts(lore.memory.list("acme"))) == {"We sell xylophones"}
    assert logged(lore) == ["We sell xylophones", "We farm zorillas"]


def test_deleting_a_namespace_reaches_the_reports_that_quote_its_questions(lore, demo_home):
    answer = lore.ask(f"Axolotls ate it. {PRINTING}", namespaces=["acme"])
    lore.feedback(answer.id, helpful=True, doc_id="help/rota/print.md")
    folder = demo_home / "reports" / "1"
    folder.mkdir(parents=True)
    store.write_contents(folder, store.Contents([FEEDBACK_PREFIX + answer.id], ""))
    (folder / store.PAGE_FILE).write_text("Axolotls ate it.")
    lore.memory.delete("acme")
    assert files_holding(demo_home, "Axolotls") == []


def test_deleting_a_memory_spares_what_was_said_after_its_conversation_reopened(lore, demo_home):
    lore.ask("We keep axolotls", conversation="1", user="ana", namespaces=["acme"])
    age(demo_home, 5)
    fact, _ = lore.end_conversation("1", user="ana")
    lore.ask(PRINTING, conversation="1", user="ana", namespaces=["acme"])
    lore.memory.import_records(
        "acme", [fact.to_dict() | {"id": "x", "created_at": None}], user="ben"
    )

    assert lore.memory.delete("acme", user="ben", shared=True, ids=["x"]) == 1
    assert lore.memory.delete("acme", ids=[fact.id]) == 1
    assert files_holding(demo_home, "axolotls") == []
    assert [lore.conversation("1", user="ana").turns[0].text] == logged(lore) == [PRINTING]


def test_a_discarded_conversation_is_in_no_file(lore, demo_home):
    lore.ask("We keep axolotls", conversation="1", user="ana")
    with pytest.raises(CaseloreError):
        lore.delete_conversation("1", user="ben")
    lore.delete_conversation("1", user="ana")
    assert files_holding(demo_home, "axolotls") == []


def test_deleting_by_date_takes_the_earlier_turns_and_log_entries(lore, demo_home):
    lore.ask("We keep axolotls", conversation="1", namespaces=["acme"])
    age(demo_home, 20)
    lore.ask(PRINTING, conversation="1", namespaces=["acme"])
    lore.memory.delete("acme", before=days_ago(10))
    assert files_holding(demo_home, "axolotls") == []
    assert [lore.conversation("1").turns[0].text] == logged(lore) == [PRINTING]


@pytest.mark.parametrize(
    ("filters", "left"),
    [
        ({"user": "ana"}, "sb"),
        ({"user": "ana", "ids": ["s", "b"]}, "sab"),
        ({"user": "ana", "shared": True, "ids": ["s", "b"]}, "ab"),
        ({"conversation": "7"}, "a"),
        ({"before": "2025-06-01"}, "ab"),
        ({"before": "2025-06-01", "user": "ben"}, "sab"),
        ({"ids": []}, "sab"),
        ({}, ""),
    ],
)
def test_delete_takes_what_meets_every_filter(home, filters, left):
    memory = Caselore(home, settings=KEYWORDS_ONLY).memory
    rows = [
        {"id": "s", "text": "shared", "conversation": "7", "created_at": "2025-01-01"},
        {"id": "a", "text": "Ana's", "user": "ana"},
        {"id": "b", "text": "Ben's", "user": "ben", "conversation": "7"},
    ]
    for namespace in ("acme", "globex"):
        memory.import_records(namespace, rows)
    assert memory.delete("acme", **filters) == 3 - len(left)
    assert "".join(record.id for record in memory.export("acme")) == left
    assert len(memory.export("globex")) == 3


@pytest.mark.parametrize("filters", [{"user": ""}, {"conversation": ""}, {"before": ""}])
def test_an_empty_filter_is_refused_rather_than_ignored(home, filters):
    memory = Caselore(home, settings=KEYWORDS_ONLY).memory
    memory.add("acme", CHROMEBOOKS)
    with pytest.raises(CaseloreError):
        memory.delete("acme", **filters)
    assert memory.count("acme") == 1


def test_an_answer_in_flight_does_not_bring_a_deleted_memory_back(lore, demo_home):
    fact = lore.memory.add("acme", CHROMEBOOKS)
    events = lore.ask_stream(LAPTOPS, conversation="1", namespaces=["acme"])
    assert CHROMEBOOKS in texts(next(events))
    lore.memory.delete("acme", ids=[fact.id])
    list(events)
    assert files_holding(demo_home, "Chromebooks") == []


@pytest.mark.parametrize(
    ("erase", "is_kept"),
    [
        (lambda lore: lore.memory.delete("Acme"), False),
        (lambda lore: lore.memory.erase_user("ana"), False),
        (lambda lore: lore.delete_conversation("desk:ticket:1", user="ana"), False),
        (lambda lore: lore.forget("desk:ticket:1"), False),
        (lambda lore: lore.memory.delete("other"), True),
        (lambda lore: lore.memory.delete("acme", before="2020-01-01"), True),
    ],
    ids=["customer", "user", "conversation", "ticket", "another customer", "older records"],
)
def test_an_erasure_reaches_a_question_that_is_still_being_answered(lore, erase, is_kept):
    asker = {"conversation": "desk:ticket:1", "user": "ana", "namespaces": ["acme"]}
    lore.ask(PRINTING, **asker)
    events = lore.ask_stream(f"We keep axolotls. {PRINTING}", **asker)
    next(events)

    erase(lore)
    assert list(events)[-1].answered

    assert bool(files_holding(lore.home, "axolotls")) == is_kept
    lore.ask(f"We keep quokkas. {PRINTING}", user="ana", namespaces=["acme"])
    assert "quokkas" in " ".join(logged(lore))


def test_forgetting_a_document_removes_the_answers_drawn_from_it(lore, demo_home):
    for name in ("open", "ended"):
        answer = lore.ask(f"We keep axolotls. {PRINTING}", conversation=name, namespaces=["acme"])
    doc_id = answer.sources[answer.sentences[0].citations[0] - 1].doc_id
    lore.feedback(answer.id, helpful=True, doc_id=doc_id)
    lore.end_conversation("ended")

    def in_state(text):
        return [f for f in files_holding(demo_home, text) if f.name.startswith("state")]

    quoted = answer.sentences[-1].text[-25:]
    assert in_state(quoted)
    forget_in_memory(lore, doc_id)
    assert in_state(quoted) == in_state(doc_id) == []
    assert texts(lore.memory.list("acme")) == ["We keep axolotls."]
    assert len(lore.conversation("open").turns) == 1
    assert len(logged(lore)) == 2


def test_a_new_redaction_pattern_reaches_what_is_stored_and_what_old_servers_add(lore, demo_home):
    stricter = Caselore(demo_home, settings={"redaction": {"patterns": {"badge": r"QZ\d{5}"}}})
    for name in "12":
        lore.memory.add("acme", "The badge is QZ12345")
        lore.ask("My badge is QZ12345", conversation=name, namespaces=["acme"])
        assert files_holding(demo_home, "QZ12345")
        records.redact_again(stricter._context.storage)
        assert files_holding(demo_home, "QZ12345") == []
    assert stricter.memory.search("acme", "badge")[0].text == "The badge is [BADGE]"


def test_retention_drops_old_episodes_conversations_and_log_entries_but_no_facts(lore, demo_home):
    lore.ask("We keep axolotls", conversation="1")
    age(demo_home, 100)
    old = {"created_at": days_ago(100)}
    rows = [old | {"text": "We farm zorillas"}, old | {"text": "A fact", "kind": "semantic"}]
    lore.memory.import_records("acme", rows)
    brief = Caselore(demo_home, settings={"memory": {"episode_days": 30}})

    dropped = prune(*brief._configured)
    assert dropped == {"memories": 1, "conversations": 1, "log_entries": 1}
    assert texts(lore.memory.list("acme")) == ["A fact"]
    assert files_holding(demo_home, "axolotls") == files_holding(demo_home, "zorillas") == []


def test_idle_conversations_with_one_namespace_are_stored_when_that_is_set(lore, demo_home):
    lore.ask(CHROMEBOOKS, conversation="clear", namespaces=["acme"])
    lore.ask(CHROMEBOOKS, conversation="unclear", namespaces=["team", "acme"])
    age(demo_home, 8)
    Caselore(demo_home, settings={"memory": {"end_idle_days": 7}}).memory.apply_retention()
    assert [conversation.id for conversation in lore.conversations()] == ["unclear"]
    assert lore.memory.search("acme", LAPTOPS)[0].conversation == "clear"


def test_upkeep_creates_no_home(home):
    lore = Caselore(home)
    forget_in_memory(lore, "x")
    records.redact_again(lore._context.storage)
    prune(*lore._configured)
    assert not home.exists()


def test_erasing_a_customer_reaches_drafts_and_accounts_for_each_store(lore, demo_home):
    question = f"Numbatsson here. {PRINTING}"
    lore.ask(question, conversation="c1", namespaces=["Quoll Cafe"], reply=True)
    lore.ask(question, reply=True)  # as the first release's console logged a draft
    lore.ask(PRINTING)
    lore.memory.add("quoll cafe", "They keep axolotls")
    expected = {"query_log": 2, "conversation_turns": 2, "memories": 1}

    held = lore.memory.export_customer("QUOLL CAFE")["stores"]
    assert {name: len(records) for name, records in held.items()} == expected
    assert held["conversation_turns"][0]["text"] == question
    assert lore.memory.erase("Quoll Cafe", dry_run=True).stores == expected
    assert files_holding(demo_home, "Numbatsson")

    account = lore.memory.erase("Quoll Cafe")
    assert (account.deleted, account.stores) == (1, expected)
    assert "backups" in account.out_of_reach[0]
    assert [w for w in ("Numbatsson", "axolotls", "uoll") if files_holding(demo_home, w)] == []
    assert logged(lore) == [PRINTING]


def test_a_name_that_several_customers_have_is_refused_until_one_is_left(home):
    lore = Caselore(home, settings=KEYWORDS_ONLY)
    memory, first, second = lore.memory, "Sam Roe (Zendesk 1)", "Sam Roe (Zendesk 2)"
    pets = {first: "axolotls", second: "quokkas", "Sam Roe": "zorillas", "Team (Zendesk 3)": "emus"}
    for name, pet in pets.items():
        memory.add(name, f"They keep {pet}")

    def kept():
        return [pet for pet in pets.values() if files_holding(home, pet)]

    for by_name in memory.export_customer, memory.erase:
        with pytest.raises(CaseloreError, match=r"several.*\(no id\).*Zendesk 1.*Zendesk 2"):
            by_name("sam roe")
    assert "axolotls" not in str(memory.export_customer(second))
    assert [memory.delete(name) for name in (second, "Sam Roe (no id)", "team")] == [1, 1, 0]
    assert kept() == ["axolotls", "emus"]
    assert memory.export_customer("SAM ROE")["customer"] == first
    assert (memory.delete("Sam Roe"), kept()) == (1, ["emus"])


def test_spellings_of_one_customer_share_their_records(home):
    memory = Caselore(home, settings=KEYWORDS_ONLY).memory
    spellings = ["Café Straße", "cafe\u0301 strasse", " CAFÉ\u00a0 STRASSE"]
    # The first release kept each spelling apart, so one id could be in all of them.
    SqliteStore(home / "state.sqlite").put(
        [
            Memory(
                id="1", namespace=name, text=f"invoice {n}", created_at=f"2026-01-0{n}T00:00:00Z"
            )
            for n, name in enumerate(spellings[:2], 1)
        ]
    )
    memory.add(spellings[2], "invoice 3")
    memory.add("Cafe Strasse", "invoice of another customer")

    assert memory.namespaces() == {"Cafe Strasse": 1, "Café Straße": 3}
    for name in spellings:
        assert texts(memory.list(name, offset=1, limit=2)) == ["invoice 2", "invoice 1"]
        assert len(memory.search(name, "invoice")) == 3
    assert memory.delete(spellings[2]) == 3
    assert memory.namespaces() == {"Cafe Strasse": 1}


def test_erasing_a_user_reaches_all_they_said_and_their_keys(lore, demo_home):
    keys = Keys(Home(demo_home))
    secret = keys.create("quillfeather")[0]
    lore.ask("We keep axolotls", conversation="1", user="quillfeather", namespaces=["acme"])
    lore.end_conversation("1", user="quillfeather")
    lore.ask("We farm zorillas", conversation="2", user="quillfeather")
    lore.memory.add("globex", "Their mascot is a quokka", user="quillfeather")
    lore.ask(PRINTING, conversation="1", user="ben", namespaces=["acme"])
    lore.memory.add("acme", CHROMEBOOKS)

    assert lore.memory.erase_user("quillfeather").stores["access_keys"] == 1
    words = ("quillfeather", "axolotls", "zorillas", "quokka")
    assert [word for word in words if files_holding(demo_home, word)] == []
    assert keys.find(secret) is None and keys.ever_created()
    assert (texts(lore.memory.list("acme")), logged(lore)) == ([CHROMEBOOKS], [PRINTING])


def test_an_erasure_that_was_cut_off_is_finished_by_the_next_command(home, monkeypatch):
    memory = Caselore(home, settings=KEYWORDS_ONLY).memory
    memory.add("acme", "They keep axolotls")
    (home / "work" / "killed-backup").mkdir(parents=True)
    (home / "work" / "killed-backup" / "0").write_text("They keep axolotls")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(records, "erase_from_stores", lambda *_: 1 / 0)
        memory.delete("acme")

    assert Caselore(home, settings=KEYWORDS_ONLY).memory.count("acme") == 0
    assert files_holding(home, "axolotls") == []


def test_only_an_admin_erases_or_exports_over_http(demo_home):
    Caselore(demo_home, settings=KEYWORDS_ONLY).memory.add("acme", CHROMEBOOKS, user="ana")
    with serving(demo_home, ready=False) as server:
        rep, admin = server.user("ana"), server.user("lee", role="admin")
        for route in ("erase-customer", "export-customer"):
            assert rep.call(f"memory/{route}", namespace="acme").status_code == 403
        assert rep.call("memory/erase-user", user="lee").status_code == 403
        assert admin.call("memory/erase-user", user="lee").status_code == 403

        held = admin.ok("memory/export-customer", namespace="ACME")["stores"]
        assert held["memories"][0]["text"] == CHROMEBOOKS
        assert admin.ok("memory/erase-customer", namespace="acme", dry_run=True)["deleted"] == 1
        assert admin.ok("memory/erase-user", user="ana")["deleted"] == 1
        assert rep.get("/v1/me").status_code == 401


def test_erasure_reaches_what_was_left_in_the_default_store_after_a_move(home):
    Caselore(home, settings=KEYWORDS_ONLY).memory.add("acme", "They keep axolotls")
    moved = Caselore(home, settings={"memory": {"mode": "bm25", "store": "in-memory"}})
    moved.memory.delete("acme")
    assert files_holding(home, "axolotls") == []
