"""Finding the customer's new words in a mail, and telling a request from what asks nothing."""

import base64
from pathlib import Path

import pytest
import yaml

from caselore.core.text.ticket import kind_of, plain_ticket, question_in


def load(name):
    return yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))


MAILS = load("mails.yaml") + load("clients.yaml")
KINDS = load("kinds.yaml")


@pytest.mark.parametrize("mail", MAILS, ids=[mail["name"] for mail in MAILS])
def test_the_customers_new_words_are_found(mail):
    found = question_in(mail["text"])

    assert [phrase for phrase in mail["keep"] if phrase not in found] == []
    assert [phrase for phrase in mail.get("drop", ()) if phrase in found] == []
    assert kind_of(mail["text"]) == "request"


def test_windows_line_ends_and_a_byte_order_mark_change_nothing():
    for mail in MAILS:
        saved = "\ufeff" + "\r\n".join(mail["text"].splitlines()) + "\r\n"

        assert question_in(saved) == question_in(mail["text"]), mail["name"]


def test_a_plain_ticket_still_holds_the_request():
    for mail in MAILS:
        found = question_in(plain_ticket(mail["text"]))

        assert all(phrase in found for phrase in mail["keep"]), mail["name"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_ticket_is_told_by_what_it_asks(kind):
    assert {text: kind_of(text) for text in KINDS[kind] if kind_of(text) != kind} == {}


def test_the_source_of_a_mail_is_decoded_and_a_damaged_one_is_read_as_it_is():
    body = base64.b64encode("Wo ist die Gebühr?".encode("latin-1")).decode()
    source = (
        "From: j@example.org\nContent-Type: text/plain; charset={}\n"
        f"Content-Transfer-Encoding: base64\n\n{body}"
    )

    assert question_in(source.format("iso-8859-1")) == "Wo ist die Gebühr?"
    assert question_in(source.format("no-such-set")) == body
