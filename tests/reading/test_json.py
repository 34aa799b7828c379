import json

import pytest


def lines(*records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)


def test_a_corpus_line_keeps_its_bare_id_and_its_text_as_written(read_one):
    text = "## Use <b>  jo@example.com\n  here\n\nAgain"
    document = read_one("c.jsonl", lines({"_id": 0, "title": "", "text": text, "status": "open"}))
    assert (document.doc_id, document.title, document.kind) == ("0", "", "article")
    assert [block.text for block in document.blocks] == text.split("\n\n")
    assert document.metadata == {"status": "open"}


def test_a_bad_line_costs_that_line(read):
    bad = ['{"id": "x", "te', "3", {"id": "e", "text": ""}, {"text": "t"}, {"id": "a", "text": "2"}]
    for first, rest in ((bad[:1], bad[1:]), ([], bad)):
        content = lines(
            *first, {"id": "a", "text": "1"}, *rest, {"id": "b", "title": "T", "text": ""}
        )
        reading = read("c.jsonl", content)
        assert [document.doc_id for document in reading.documents] == ["a", "b"]
        assert len(reading.failed) == len(bad)
        assert all(problem.reason.startswith("Line ") for problem in reading.failed)


def test_a_corpus_read_as_tickets_is_redacted(read_one):
    document = read_one(
        "c.jsonl", lines({"_id": "a", "text": "I am jo@example.com"}), kind="ticket"
    )
    assert (document.doc_id, document.kind, document.text) == ("a", "ticket", "I am [EMAIL]")


def test_json_lines_may_be_named_json_and_a_syntax_error_names_its_line(read, refusal):
    content = lines({"id": "a", "text": "1"}, {"id": "b", "text": "2"})
    assert [document.text for document in read("c.json", content).documents] == ["1", "2"]
    assert "line 2 column" in refusal("c.json", '[\n {"id": "a", "text": "x",}\n]')


def test_exported_articles_are_read_without_their_drafts(read):
    articles = [
        {"id": 1, "title": "A", "body": "<p>One</p>", "user_segment_id": 7, "draft": False},
        {"id": 2, "title": "B", "body": "<p>Two</p>", "draft": True},
    ]
    reading = read("a.json", json.dumps({"articles": articles}))
    (document,) = reading.documents
    assert (document.doc_id, document.text, document.audience) == (
        "kb:article:1",
        "One",
        "internal",
    )
    assert "Record 2: It is marked as a draft" in reading.skipped[0].reason


def test_cut_json_fails_and_a_settings_file_is_skipped(read, refusal):
    assert "not valid JSON" in refusal("t.json", '[\n {\n  "id": 1,\n  "subject": "Ja')
    reading = read("package.json", '{"name": "docs", "description": "Our site"}')
    assert (reading.documents, reading.failed, len(reading.skipped)) == ((), (), 1)


def test_macros_are_saved_replies_with_blanks(read):
    def macro(number, field, value, **fields):
        actions = [{"field": "status", "value": "solved"}, {"field": field, "value": value}]
        return {"id": number, "title": "Refund", "active": True, "actions": actions, **fields}

    macros = [
        macro(1, "comment_value_html", "<p>Hi {{ticket.requester.first_name}}, it is sent.</p>"),
        macro(2, "comment_value", ["channel:all", "Wait five days."]),
        macro(3, "comment_value", "Old voucher", active=False),
        macro(4, "comment_value", "My own", restriction={"type": "User", "id": 7}),
        macro(5, "priority", "high"),
        macro(6, "comment_value", "Escalated to tier 2"),
    ]
    del macros[0]["title"]
    macros[-1]["actions"].append({"field": "comment_mode_is_public", "value": "false"})
    reading = read("macros.json", json.dumps({"macros": macros, "count": 5}), audience="public")
    assert [(document.text, document.kind) for document in reading.documents] == [
        ("Hi [customer's name], it is sent.", "reply"),
        ("Wait five days.", "reply"),
    ]
    assert len(reading.skipped) == 4


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"id": 1, "short_code": "late", "content": "Order {{order.id}} is late."}]'),
        (
            "a.json",
            '[{"title": "late", "folder_id": 2, "content_html": "Order {{order.id}} is late."}]',
        ),
        (
            "a.json",
            '{"data": [{"type": "macro", "name": "late", "body": "Order {{order.id}} is late."}]}',
        ),
        (
            "Canned replies.csv",
            "Title,Content,Active\nlate,Order {{order.id}} is late.,yes\nold,No,no",
        ),
        ("a.csv", "Macro,Text\nlate,Order {{order.id}} is late."),
    ],
)
def test_other_exports_and_a_sheet_give_saved_replies(read, name, text):
    (reply,) = read(name, text).documents
    assert (reply.kind, reply.title, reply.text) == ("reply", "late", "Order [order id] is late.")


@pytest.mark.parametrize("above", ["", "Our replies,,,\n,,,\n", "# Exported: 2026-05-01\n"])
def test_a_sheet_of_saved_replies_is_read_as_people_type_it(read, above):
    header = "Title,Active,Updated at,Content\n"
    rows = "Late,yes,05/04/2026,It ships today.\nOld,no,21/03/2026,Use the code SPRING.\n"
    unquoted = "Refund,yes,,We refund it, unless it was opened.\n"
    reading = read("canned.csv", above + header + rows + header + unquoted, audience="public")
    (reply,) = reading.documents
    assert (reply.kind, reply.audience, reply.text) == ("reply", "internal", "It ships today.")
    assert reply.updated_at == "2026-04-05T00:00:00Z"
    assert "Put quotes around" in reading.failed[0].reason


def test_articles_that_explain_templates_are_no_saved_replies(read):
    articles = [{"title": "Variables", "body": "Write {{invoice.total}} in the template."}]
    assert [d.kind for d in read("help.json", json.dumps(articles)).documents] == ["article"]
