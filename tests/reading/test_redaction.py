import random
import re
import time
from pathlib import Path

import pytest

from caselore.core.documents import Block, Document
from caselore.core.errors import CaseloreError
from caselore.core.records import Link, Ticket
from caselore.core.redaction import Redactor
from caselore.core.redaction.names import find_names
from caselore.core.settings import load_settings
from caselore.core.settings.redaction import RedactionSettings

redactor = Redactor(RedactionSettings())
redact = redactor.redact

# Tokens are put together here, so that secret scanners do not take this file for a leak.
TAIL = "a1B2c3D4e5F6g7H8i9J0k1L2"
KEY = "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEowIBAAKCAQEAxxxx\n\nAoIBAQDexampleexample"
MASKED = [
    ("Mail {} today", "jo.o'neil+a@mail.example.co.uk", "EMAIL"),
    ("请联系{}谢谢", "li@example.cn", "EMAIL"),
    ("Write to <{}>.", "zoë@exämple.de", "EMAIL"),
    ("My card {} was declined", "4111 1111 1111 1111", "CARD"),
    ("paid with {} 12/26", "5555-5555-5555-4444", "CARD"),
    ("in 2024 {}.", "4111 1111 1111 1111", "CARD"),
    ("amex {}", "3782 822463 10005", "CARD"),
    ("charged {}, twice", "4242424242424242", "CARD"),
    ("Card number: {}", "4111 1111 1111 1112", "CARD"),
    ("CVV: {}", "737", "CARD"),
    ("Send it to {} and thanks", "DE89 3704 0044 0532 0130 00", "IBAN"),
    ("iban {} please", "gb82west12345698765432", "IBAN"),
    ("IBAN:{} BIC", "FR14 2004 1010 0505 0001 3M02 606", "IBAN"),
    ("I am on {} after 5", "+44 20 7946 0958", "PHONE"),
    ("{} 24 hours a day", "+1 (415) 555-0132", "PHONE"),
    ("Sam, {}.", "(415) 555-0132", "PHONE"),
    ("Sam ({})", "415.555.0132", "PHONE"),
    ("try {}x12", "415-555-0132", "PHONE"),
    ("try {}", "+49 (0)30 901820", "PHONE"),
    ("try {}", "020 7946 0958", "PHONE"),
    ("try {}", "07911123456", "PHONE"),
    ("au {}", "06.12.34.56.78", "PHONE"),
    ("Call me back on {}", "4155550132", "PHONE"),
    ("Tel.: {}", "555-0132", "PHONE"),
    ("My SSN is {} and payroll rejects it", "219-09-9999", "IDENTITY"),
    ("social security number: {}.", "219 09 9999", "IDENTITY"),
    ("Her NI number is {} but the export fails", "QQ 12 34 56 C", "IDENTITY"),
    ("National Insurance no. {}", "qq123456c", "IDENTITY"),
    ("Passport #{}, issued 2019", "X1234567", "IDENTITY"),
    ("driver's licence {} expires soon", "SMITH753116SM9IJ", "IDENTITY"),
    ("Mein Personalausweis: {}", "T22000129", "IDENTITY"),
    ("mon numéro de sécurité sociale est le {} merci", "2 69 05 49 588 157 80", "IDENTITY"),
    ("mi DNI es {} y no entra", "12345678Z", "IDENTITY"),
    ("CPF {}", "123.456.789-09", "IDENTITY"),
    ("Codice fiscale: {}", "RSSMRA85T10A562S", "IDENTITY"),
    ("DOB: {}", "04/07/1988", "IDENTITY"),
    ("My date of birth is {}, not 1989", "4th of July 1988", "IDENTITY"),
    ("I was born on {} in Leeds", "July 4, 1988", "IDENTITY"),
    ("Geburtsdatum {}", "4. Juli 1988", "IDENTITY"),
    ("née le {}", "1988-07-04", "IDENTITY"),
    ("My password is {} and it fails", "hunter2", "SECRET"),
    ("my password is {}.", "sunshine", "SECRET"),
    ("Password: {}", "Tr0ub4dor&3", "SECRET"),
    ("the password for the admin account is {}, ok?", "S3cret!x", "SECRET"),
    ("I changed my password to {} yesterday", "Winter2026!", "SECRET"),
    ("login with password {} please", "Winter2026", "SECRET"),
    ('{{"user": "a", "password": "{}"}}', "correct horse battery", "SECRET"),
    ("DB_PASSWORD={}\nDB_HOST=db", "swordfish", "SECRET"),
    ("Server=db;Pwd={};Port=5", "abc123", "SECRET"),
    ("Passwort: {}", "Geheim99", "SECRET"),
    ("My PIN is {}.", "4821", "SECRET"),
    ("postgres://app:{}@db.example.com/x", "p4ss", "SECRET"),
    ("https://example.com/reset?token={}&lang=en", TAIL, "SECRET"),
    ("Authorization: Bearer {}", TAIL, "SECRET"),
    ("api_key = '{}'", "0123456789abcdef0123", "SECRET"),
    ("my API key {} fails", "0123456789abcdef0123", "SECRET"),
    ("use {} here", "sk_" + "live_" + TAIL, "SECRET"),
    ("use {} here", "sk-" + "proj-" + TAIL, "SECRET"),
    ("use {} here", "ghp" + "_" + TAIL, "SECRET"),
    ("use {} here", "xoxb" + "-1234567890-" + TAIL, "SECRET"),
    ("use {} here", "AKIA" + "ABCDEFGH12345678", "SECRET"),
    ("use {} here", f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}", "SECRET"),
    ("use {} here", TAIL + "m3N4o5P6q7R8", "SECRET"),
    ("Key:\n{}\nThanks", KEY + "\n-----END RSA PRIVATE" + " KEY-----", "SECRET"),
    ("Key:\n{}\nThanks", KEY, "SECRET"),
]
KEPT = [
    "The SSN field gives error E-401234, and the date of birth page has failed since 03/04/2025",
    "Laravel Passport 11.8.4 and passport 0.6.0; I sent my passport on 2025-03-04; NHS 111",
    "Date of birth: DD/MM/YYYY. Passport: ERR-401234",
    "Error E-4012, ERR_CONN_RESET, 0x80070005 and HTTP 403 on firmware 3.10.2",
    "Windows 10.0.19045.3803, Chrome 120.0.6099.109, build 2024.01.15.1234",
    "Order 112-4567890-1234567, order #4155550132, ORD-2024-000123 and RTN-KX4-88Q",
    "Order number: 415-555-0132, order id 4242424242424242, invoice 0123 456 789",
    "Tracking 9400 1118 9922 3197 4284 90 and 1Z999AA10123456784",
    "From 192.168.100.200:8080 at 2025-03-03 09:00:00.123 +0100, epoch 1740992400000",
    "Call me on 03/04/2025 or 01.02.2025 10:30",
    "It costs 1 234 567,89 or $1,234,567.00, up +12.5",
    "550e8400-e29b-41d4-a716-446655440000 and commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "https://help.example.com/hc/articles/4408832543770-Reset",
    "My password is incorrect. The password was reset. Password: required",
    "Forgot password: click the link. The password is not accepted and my password is too short",
    "Use the password reset link; the password is 8 characters; password: <your-password>",
    "Invalid token: ERR-4012. The token is expired. Wrong password: E4012",
    "Install left-pad@1.3.0, open logo@2x.png and clone git@example.com:a/b.git",
    "TestS3AContractGetFileStatusV1ListOperations in /opt/IBM/ITM/JRE/aix526/bin/java",
]
MARKED = re.compile(r"⟦(\w+):(.*?)⟧")
PROBES = [
    line.replace("⏎", "\n")
    for line in Path(__file__).with_name("redaction_probes.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]


def test_probes_in_many_languages_lose_their_secrets_and_keep_their_evidence():
    found = {probe: redact(MARKED.sub(r"\2", probe)) for probe in PROBES}
    assert [got for probe, got in found.items() if got != MARKED.sub(r"[\1]", probe)] == []


@pytest.mark.parametrize(("sentence", "value", "kind"), MASKED)
def test_masks_the_value_and_nothing_around_it(sentence, value, kind):
    assert redact(sentence.format(value)) == sentence.format(f"[{kind}]")


@pytest.mark.parametrize("text", KEPT)
def test_codes_versions_and_order_ids_survive(text):
    assert redact(text) == text


def test_redacting_twice_changes_nothing():
    pieces = [sentence.format(value) for sentence, value, _ in MASKED] + KEPT
    pieces += [value for _, value, _ in MASKED] + ["password: ", "token=", "call "]
    pieces += [MARKED.sub(r"\2", probe) for probe in PROBES]
    chance = random.Random(0)
    for _ in range(400):
        once = redact(chance.choice(["", " ", "\n", "-"]).join(chance.sample(pieces, 4)))
        assert redact(once) == once


UNITS = [
    "ssn 1",
    "born on ",
    "a",
    "1",
    "1 ",
    "a.",
    "a@",
    "password:",
    "eyJ-",
    "DE89 ",
    KEY,
    "a at ",
    "cookie:a=",
    "pin 1",
]
UNITS += [
    "/reset",
    "?t=",
    "mysql ",
    "pw is ",
    "Jo ",
    "Hi, ",
    "Thanks\n",
    "key=",
    "://a/b0c1d2e3f4g5h6i7",
    " ",
    "tel 12 34 56 78 90 ",
]


@pytest.mark.parametrize("unit", UNITS)
def test_time_grows_in_line_with_the_text(unit):
    def seconds(size):
        started = time.process_time()
        redactor.redact_with_names(unit * (size // len(unit)), ["Jo Will"])
        return time.process_time() - started

    assert seconds(12_000) < 24 * seconds(1_500) + 0.05


def test_kinds_can_be_turned_off_and_patterns_added():
    settings = RedactionSettings(off=("email",), patterns={"member": r"M\d{4}|[A-Z]{5,}"})
    custom = Redactor(settings)
    once = custom.redact("M1234 is jo@example.com, +44 20 7946 0958")
    assert once == custom.redact(once) == "[MEMBER] is jo@example.com, [PHONE]"
    assert custom.fingerprint != Redactor(RedactionSettings()).fingerprint
    assert custom.fingerprint == Redactor(settings).fingerprint


@pytest.mark.parametrize(("pattern", "cause"), [("(", "not a regular"), ("x*", "matches empty")])
def test_bad_pattern_is_a_settings_error(tmp_path, pattern, cause):
    with pytest.raises(CaseloreError, match=f"redaction.patterns.*member.*{cause}"):
        load_settings(tmp_path / "none.toml", {"redaction": {"patterns": {"member": pattern}}})


def test_every_part_of_a_ticket_is_masked_and_an_article_is_not():
    links = (Link("me", "mailto:jo@example.com"), Link("guide", "https://example.com/guide"))
    fields = {
        "doc_id": "a",
        "source": "b",
        "title": "From jo@example.com",
        "blocks": (
            Block("paragraph", "My password:", links=links),
            Block("paragraph", "hunter2"),
            *(Block("paragraph", part) for part in KEY.split("\n\n")),
            Block("table", "User | Password\nsam | Winter2026"),
        ),
        "ticket": Ticket("solved", True, "Wrote to jo@example.com"),
        "metadata": {"mobile_phone": 5550132, "cc": ["jo@example.com"], "order": 4155550132},
    }
    ticket = redactor.redact_document(Document(kind="ticket", **fields))
    assert ticket.title == "From [EMAIL]"
    assert ticket.text == "My password:\n\n[SECRET]\n\n[SECRET]\n\nUser | Password\nsam | [SECRET]"
    assert ticket.blocks[0].links == links[1:]
    assert ticket.ticket.resolution == "Wrote to [EMAIL]"
    assert ticket.metadata == {"mobile_phone": "[PHONE]", "cc": ["[EMAIL]"], "order": 4155550132}
    assert redactor.redact_document(Document(**fields)) == Document(**fields)


def test_numbers_of_the_teams_regions_need_no_label():
    text = "Mette, 20123456. Ola 512 345 678. Order 20123456, 10048213 rows, 12.03.2026"
    regional = Redactor(RedactionSettings(phone_regions=("dk", "PL")))
    assert redact(text) == text
    assert regional.redact(text) == "Mette, [PHONE]. Ola [PHONE]" + text[text.index(". Order") :]
    assert regional.fingerprint != redactor.fingerprint
    assert RedactionSettings(phone_regions=("UK",)).phone_regions == ("GB",)
    with pytest.raises(ValueError, match="FRANCE is not a two-letter country code"):
        RedactionSettings(phone_regions=("France",))


def ticket_about(text, *people):
    blocks = (Block("paragraph", text),)
    return Document(doc_id="a", source="b", title="", blocks=blocks, kind="ticket", people=people)


@pytest.mark.parametrize(
    ("people", "probe"),
    [
        (["Priya Nair"], "Hi ⟦NAME:Priya⟧, ⟦NAME:P. Nair⟧'s and ⟦NAME:NAIR, priya⟧'s Nairobi rota"),
        (["Priya Nair"], "⟦EMAIL:priya.nair@example.com⟧ is in C:/Users/⟦NAME:priya.nair⟧"),
        (['"Nair, Priya (Kiosk Ltd)" <pn@example.com>'], "⟦NAME:Priya⟧ has a Kiosk"),
        (["tom.okafor@example.com", "kiosk@example.com"], "Ask ⟦NAME:Tom⟧ about the kiosk"),
        (["Jürgen Müller"], "Herr ⟦NAME:Mueller⟧; ⟦NAME:Jurgen⟧; ⟦NAME:Jürgens⟧ Konto"),
        (["Anna van der Berg"], "Frau ⟦NAME:Anna van der Berg⟧ und der Drucker"),
        (["Sean O'Brien-Smith"], "Mr ⟦NAME:O'Brien-Smith⟧ at 5 o'clock"),
        (["Анна Иванова"], "Передайте ⟦NAME:Анне Ивановой⟧"),
        (["田中 太郎", "王小明"], "⟦NAME:田中⟧様、⟦NAME:王小明⟧和⟦NAME:王⟧先生在王府井"),
        (["Will Page"], "Hi ⟦NAME:Will⟧,\nWill the page load? I told ⟦NAME:will page⟧. See Page 2"),
        (["Mark May"], "Mark it as read on 3 May, ask ⟦NAME:Mark⟧.\nthanks,\n⟦NAME:mark⟧"),
        (["Stripe Support", "1042", "Visitor 17"], "Stripe support told visitor 1042"),
        (["Emma Card"], "⟦NAME:Emma⟧ paid with ⟦CARD:4111 1111 1111 1111⟧"),
    ],
)
def test_a_tickets_own_people_are_masked_in_it(people, probe):
    masked = redactor.redact_document(ticket_about(MARKED.sub(r"\2", probe), *people))
    assert (masked.text, masked.people) == (MARKED.sub(r"[\1]", probe), ())


def test_names_can_be_left_in_tickets():
    lenient = Redactor(RedactionSettings(off=("name",)))
    assert lenient.redact_document(ticket_about("Hi Priya", "Priya Nair")).text == "Hi Priya"


@pytest.mark.parametrize(
    ("message", "names"),
    [
        (
            "Hi Priya,\n\nIt is fixed.\n\nBest regards,\nSam Okafor\nSupport",
            ["Priya", "Sam Okafor"],
        ),
        ("Good morning Dr. Nair thanks for waiting. Cheers, Sam", ["Dr. Nair", "Nair", "Sam"]),
        (
            "Sehr geehrte Frau Müller,\nerledigt.\nViele Grüße\nJan",
            ["Frau Müller", "Müller", "Jan"],
        ),
        ("hi priya, this is Tom from Acme.\n- Tom Reed", ["priya", "Tom", "Tom Reed"]),
        ("Numbatsson here: my name is Ada", ["Numbatsson", "Ada"]),
        ("Hello,\nClick here: it opens Settings. Subscribe here, too.", []),
        ("Hello, Outlook keeps crashing.\nThanks\nThe Fernwick team", []),
        ("Hi Fernwick team,\nBest Practices\n- Settings\n- Billing", []),
        ("Hi there,\nThanks for waiting.\nOpen Settings.\nThanks again!", []),
    ],
)
def test_names_are_found_in_greetings_introductions_and_signatures(message, names):
    assert sorted(find_names(message)) == sorted(names)


def test_a_reply_for_other_customers_loses_the_given_names_and_those_it_greets():
    reply = "Hi Priya,\nI have reset Quoll Cafe's kiosk, Priya. Call +44 20 7946 0958."
    assert redactor.redact_with_names(reply, ["quoll cafe"]) == (
        "Hi [NAME],\nI have reset [NAME]'s kiosk, [NAME]. Call [PHONE]."
    )
