import csv
import json
import re

import pytest

from caselore import Caselore, CaseloreError
from caselore.datasets.labelled.sheet import read_sheet

from support.endpoints import chat_only, chat_stream, scripted_server
from support.homes import DEMO, files_holding, run
from support.quality import ARTICLES, SITE, small_home

SHOP = "https://help.shop.example/"


def wanted(labels):
    return {question.text: list(question.relevant) for question in labels.questions}


def add_tickets(lore, folder, *tickets):
    with (folder / "tickets.csv").open("w", newline="") as file:
        rows = [(number, *ticket) for number, ticket in enumerate(tickets, 1)]
        csv.writer(file).writerows(
            [("id", "subject", "description", "status", "resolution"), *rows]
        )
    lore.ingest(folder / "tickets.csv", name="desk")


def test_every_demo_ticket_that_links_to_an_article_becomes_a_label(lore):
    with (DEMO / "tickets.csv").open(newline="", encoding="utf-8") as file:
        linking = {row["id"]: row for row in csv.DictReader(file) if SITE in row["resolution"]}
    questions = lore.labels().questions
    assert len(questions) == len(linking) > 30
    for question in questions:
        resolution = linking[question.id.rpartition(":")[2]]["resolution"]
        for doc_id in question.relevant:
            assert SITE + re.sub(r"^help/|\.\w+$", "", doc_id) in resolution
        assert SITE not in question.text
        assert question.articles_only


@pytest.mark.parametrize("base_url", [SHOP, None])
def test_links_are_matched_however_they_are_spelt_and_leave_the_question(home, kb, base_url):
    lore = small_home(home, kb, base_url=base_url)
    add_tickets(
        lore,
        kb.parent,
        ("Money", f"I read {SHOP}refunds already", "solved", f"It takes five days: {SHOP}Refunds/"),
        ("Locked", "Cannot get in", "solved", f"Reset it. {SHOP}account/password.html?utm=x#top."),
        ("Slow", "Where is it", "open", f"Please wait two days, see {SHOP}shipping"),
        ("Post", "Who carries it", "solved", "The courier does: https://courier.example/shipping"),
    )
    assert wanted(lore.labels()) == {
        "Money\n\nI read  already": ["kb/refunds.md"],
        "Locked\n\nCannot get in": ["kb/account/password.md"],
    }


def test_a_link_in_every_signature_is_no_label(home, kb):
    lore = small_home(home, kb, base_url=SHOP)
    signed = [
        (f"Q{n}", "Help me", "solved", f"Restart the box. Ann, {SHOP}shipping") for n in range(20)
    ]
    add_tickets(
        lore, kb.parent, *signed, ("Money", "Back?", "solved", f"Yes, in a week. {SHOP}refunds")
    )
    assert list(wanted(lore.labels()).values()) == [["kb/refunds.md"]]


def test_reps_feedback_becomes_labels_and_outsiders_feedback_does_not(home, kb):
    lore = small_home(home, kb, audience="public")
    lore.feedback(lore.ask("Where is my money?").id, helpful=False, doc_id="kb/refunds.md")
    lore.feedback(lore.ask("How do I reset a forgotten password?").id, helpful=True)
    lore.feedback(lore.ask("When do parcels arrive?").id, helpful=False)
    lore.feedback(lore.ask("Spam", public_only=True).id, helpful=False, doc_id="kb/shipping.md")
    assert wanted(lore.labels()) == {
        "Where is my money?": ["kb/refunds.md"],
        "How do I reset a forgotten password?": ["kb/account/password.md"],
    }


def test_a_typed_sheet_names_articles_any_way_and_unmatched_rows_are_listed(home, kb, tmp_path):
    twins = {"a/faq.md": "# FAQ\n\nFirst.", "b/faq.md": "# FAQ\n\nSecond."}
    lore = small_home(home, kb, ARTICLES | twins, base_url=SHOP)
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(
        "Our test questions\n\nQuestion;Right article\n"
        "by id;kb/refunds.md\n"
        "by path;account\\password.md\n"
        f"by link;{SHOP}shipping#times\n"
        "by título;refunds, returns and credit\n"
        "two;shipping.md, Reset a password\n"
        "no answer;none\n"
        "typo;Delivery tmies\n"
        "twin;FAQ\n",
        encoding="cp1252",
    )
    labels = lore.labels(sheet)
    assert wanted(labels) == {
        "by id": ["kb/refunds.md"],
        "by path": ["kb/account/password.md"],
        "by link": ["kb/shipping.md"],
        "by título": ["kb/refunds.md"],
        "two": ["kb/shipping.md", "kb/account/password.md"],
        "no answer": [],
    }
    shown = run("labels", sheet).stdout
    assert "Row 10: “Delivery tmies” matches no document; did you mean “Delivery times”" in shown
    assert "Row 11: “FAQ” fits 2 documents" in shown


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_saved_labels_read_back_alike_and_are_never_overwritten(lore, tmp_path, name):
    mined = lore.labels(out=tmp_path / name)
    assert lore.labels(tmp_path / name).to_dict()["questions"] == mined.to_dict()["questions"]
    with pytest.raises(CaseloreError, match="name a new file"):
        lore.labels(out=tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.jsonl", '{"text": "a", "relevant": []}\n{oops\n', "Line 2 is not a JSON object"),
        ("q.jsonl", '{"text": "a"}\n', 'Line 1 has no "relevant"'),
        ("q.jsonl", '{"text": "a", "relevant": [], "history": [1]}\n', "Line 1 has a history"),
        ("q.jsonl", "", "holds no question"),
        ("q.csv", "colour,size\nred,2\n", "columns question, article"),
        ("q.csv", "question,article\n,help/rota/print.md\n", "Row 2 has no question"),
        ("q.csv", "id,question,article\n1,a,x\n1,b,y\n", "Row 3 has the id of row 2"),
        ("q.csv", "question,article\na,nowhere.md\n", "Row 2: “nowhere.md” matches no document"),
    ],
)
def test_a_flawed_file_is_refused_with_its_place(lore, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(CaseloreError, match=message):
        lore.evaluate(tmp_path / name)


def test_generated_questions_are_marked_kept_and_erased_with_their_article(home, kb):
    def write(request):
        passage = request.json["messages"][-1]["content"]
        if "Parcels" in passage:
            return chat_stream(["I cannot help with that."])
        return chat_stream(
            ['Question: "', "Money back" if "card" in passage else "Locked out", '?"']
        )

    with pytest.raises(CaseloreError, match="needs a language model"):
        small_home(home, kb).labels(generate=3)
    with scripted_server(chat_only(write)) as server:
        lore = Caselore(home, settings={"llm": {"model": "m", "endpoint": server.url}})
        labels = lore.labels(generate=3)
    assert wanted(labels) == {
        "Money back?": ["kb/refunds.md"],
        "Locked out?": ["kb/account/password.md"],
    }
    assert {question.origin for question in labels.questions} == {"generated"}
    assert "1 of its replies held no usable question" in labels.notes[0]
    run("forget", "kb/refunds.md", "--yes")
    assert not files_holding(home, "Money back?")
    assert list(wanted(lore.labels())) == ["Locked out?"]


def write_test_set(path, shape, rows):
    """Rows of a question, its passages and its answer, as each library saves them."""
    if shape.startswith("ragas"):
        from ragas import EvaluationDataset

        names = ("user_input", "reference_contexts", "reference")
        dataset = EvaluationDataset.from_list([dict(zip(names, r, strict=True)) for r in rows])
        getattr(dataset, f"to_{path.suffix[1:]}")(path)
    elif shape == "rag_dataset.json":
        names = ("query", "reference_contexts", "reference_answer")
        examples = [dict(zip(names, r, strict=True), query_by={"type": "ai"}) for r in rows]
        path.write_text(json.dumps({"examples": examples}, indent=4))
    else:
        nodes = {f"q{n}": [f"n{n}{m}" for m in range(len(r[1]))] for n, r in enumerate(rows)}
        corpus = {f"n{n}{m}": text for n, r in enumerate(rows) for m, text in enumerate(r[1])}
        queries = {f"q{n}": row[0] for n, row in enumerate(rows)}
        path.write_text(json.dumps({"queries": queries, "corpus": corpus, "relevant_docs": nodes}))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["ragas.csv", "ragas.jsonl", "rag_dataset.json", "pairs.json"])
def test_a_test_set_of_passages_is_matched_to_the_documents_that_hold_them(
    three_articles, tmp_path, shape
):
    hops = [f"<1-hop>\n\n{ARTICLES['refunds.md']}", "Parcels leave the **warehouse** daily"]
    rows = [
        ("I can't sign in", [ARTICLES["account/password.md"]], "Choose Forgot password."),
        ("When does it come, and the money?", hops, "In two days."),
        ("Do you refund gifts?", ["We refund a gift card only if it is unused."], "Sometimes."),
    ]

    labels = Caselore(three_articles).labels(write_test_set(tmp_path / shape, shape, rows))

    assert wanted(labels) == {
        rows[0][0]: ["kb/account/password.md"],
        rows[1][0]: ["kb/refunds.md", "kb/shipping.md"],
    }
    assert (labels.left_out, labels.unmatched[0].reason) == (1, "is in no document.")
    assert labels.questions[0].answer == (None if shape == "pairs.json" else rows[0][2])


@pytest.mark.parametrize(
    ("cell", "passages"),
    [
        ("""['One, two.\\n', "It's three."]""", ("One, two.\n", "It's three.")),
        ("""['One, two.' 'Three.'\n "It's four."]""", ("One, two.", "Three.", "It's four.")),
        ("['Typed on\ntwo lines', 'Three.']", ("Typed on\ntwo lines", "Three.")),
        ("[Beta] Choose 'Export' [1]", ("[Beta] Choose 'Export' [1]",)),
        ("[]", ()),
    ],
)
def test_the_passages_in_a_cell_stay_apart_whoever_wrote_the_list(tmp_path, cell, passages):
    with (tmp_path / "set.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("user_input", "reference_contexts"), ("How?", cell)])
    (question,) = read_sheet(tmp_path / "set.csv")
    assert question.passages == passages
