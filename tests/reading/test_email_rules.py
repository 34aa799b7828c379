import time

import pytest

from caselore.core.documents import Block
from caselore.core.text.email import INTRODUCTION, message_body
from caselore.ingest.readers.mail.quoting import split_history

ANN = "Ann Vale <ann@example.org>"


@pytest.mark.parametrize(
    "introduction",
    [
        f"Fra: {ANN}\nSendt: 2. marts 2026 09:01\nTil: Support\nEmne: Ovnen",
        "Od: Ann Vale\nWysłano: poniedziałek, 2 marca 2026 09:01\nDo: Pomoc\nTemat: Brama",
        f"Saatja: {ANN}\nSaadetud: 2. märts 2026 9:01\nAdressaat: abi@example.com\nTeema: Ahi",
        f"*De\xa0:* {ANN}\n*Envoyé\xa0:* lundi 2 mars 2026 09:01\n*À\xa0:* Aide\n*Objet\xa0:* Four",
        f"差出人: {ANN}\n送信日時: 2026年3月2日 9:01\n宛先: Support\n件名: 故障",
        f"-----Oprindelig meddelelse-----\nFra: {ANN}\nDato: 02.03.2026 09.01\nEmne: Ovnen",
        f"Den man. 2. mar. 2026 kl. 09.01 skrev {ANN}:",
        "W dniu 2.03.2026 o 09:01, Ann Vale pisze:",
        f"2026-03-02 9:01 GMT+01:00 {ANN}:",
        f"2026. g. 2. marts, plkst. 09:01 — lietotājs {ANN} rakstīja:",
        "On Mon, 2 Mar 2026 at 09:01, Ann Vale <\nann@example.org> wrote:",
        "On 2 March 2026, Ann Vale wrote:",
        f"{ANN} wrote:",
    ],
)
def test_quoted_mail_is_known_by_the_shape_of_its_introduction(introduction):
    own, history = split_history([Block("paragraph", f"It works.\n\n{introduction}\n\nIt broke.")])
    assert [[b.text for b in part] for part in (own, history)] == [["It works."], ["It broke."]]


def test_a_line_without_an_address_needs_the_quotation_that_follows_it():
    blocks = [Block("paragraph", text) for text in ("2.3.2026 9:01, Ann Vale rašė:", "> It broke.")]
    assert split_history(blocks) == ([], [Block("paragraph", "It broke.")])


@pytest.mark.parametrize(
    "text",
    [
        "The log from 2026-03-02 09:01 shows this:\nSpooler gone",
        "Name: Ann Vale\nEmail: ann@example.org\nDate: 2026-03-02 09:01\nProblem: It jams",
        "From: the second tray\nColour: red\nSize: A4",
        "This is what my colleague wrote:\nIt jams.",
        f"On 2 March 2026 I got this from {ANN}:\nIt jams.",
    ],
)
def test_a_customers_own_lines_introduce_nothing(text):
    assert not INTRODUCTION.search(text)


@pytest.mark.parametrize(
    ("hello", "goodbye"),
    [
        ("Sehr geehrte Frau Tamm,", "Mit freundlichen Grüßen"),
        ("Bonjour Élise,", "Bien cordialement,"),
        ("Hola Ana:", "Un saludo,"),
        ("Buongiorno,", "Cordiali saluti"),
        ("Beste Anna,", "Met vriendelijke groet,"),
        ("Hej Signe", "Med venlig hilsen"),
        ("Dzień dobry,", "Pozdrawiam"),
        ("Olá Ana,", "Atenciosamente,"),
    ],
)
def test_greetings_and_sign_offs_go_in_european_languages(hello, goodbye):
    assert message_body(f"{hello}\n\nReset it.\n\n{goodbye}\nSam Reed\nAcme GmbH") == "Reset it."


@pytest.mark.parametrize("reply", ["Thanks. Restart the router.", "Thanks!\nRestart the router."])
def test_thanks_before_the_answer_sign_nothing_off(reply):
    assert message_body(reply) == reply


@pytest.mark.parametrize(
    "filler", ["2026 9:01 <a@b.cd> wrote ", "From: a\n", "On 2026 9:01 \n", "> "]
)
def test_the_search_for_introductions_takes_time_in_line_with_the_text(filler):
    started = time.process_time()
    list(INTRODUCTION.finditer(filler * 5000 + ":"))
    assert time.process_time() - started < 1
