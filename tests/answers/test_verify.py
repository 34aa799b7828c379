"""The checks on a written reply that need no model."""

import pytest

from caselore.answer.verify.facts import Grounds
from caselore.answer.verify.parse import parse_reply
from caselore.answer.verify.verdict import local_faults

SOURCES = [
    "You can return a printer within 30 days. Opened ink cartridges cannot be returned. "
    "A refund reaches your card in ten days. Error E-4012 means the cutter is stuck. "
    "Start a return in the portal (https://shop.example.com/returns). "
    "To print again, open Settings > Devices and select Resume Printing.",
    "Plan | Price\nStarter plan | $5 a month\nPro plan | $9 a month\n\n"
    "The Pro plan includes phone support. A link works for 72 hours.",
]


def faults(reply, sources=SOURCES, ticket="", team=""):
    sources = [sources] if isinstance(sources, str) else sources
    return local_faults(parse_reply(reply), Grounds(reply, sources, ticket=ticket, team=team))


@pytest.mark.parametrize(
    "claim",
    [
        "You can return a printer within thirty days [1].",
        "A refund reaches your card in 10 days. [1]",
        "Opened ink cartridges can't be returned [1].",
        "Error E-4012 means that the cutter is stuck [1].",
        "Start a return at https://shop.example.com/returns [1].",
        "The Pro plan is $9 a month [2].",
        "The Pro plan costs $9 monthly [2].",
        "A link works for three days [2].",
        "Open Settings > Devices and select Resume Printing [1].",
        "Open Acme's Settings and select Resume Printing [1].",
        "Sorry about that, and thank you for your patience. Let us know how you get on.",
        "We will look into the rest. Which model do you have?",
    ],
)
def test_a_faithful_sentence_or_a_courtesy_passes(claim):
    assert not faults(claim)


@pytest.mark.parametrize(
    "claim",
    [
        "You can return a printer within 60 days [1].",
        "You can return a printer within 30 weeks [1].",
        "A refund reaches your card in 30 days [1].",
        "You cannot return a printer within 30 days [1].",
        "Opened ink cartridges can be returned [1].",
        "The Pro plan does not include phone support [2].",
        "Error E-4021 means the cutter is stuck [1].",
        "Start a return at https://shop.example.net/returns [1].",
        "The Pro plan is $5 a month [2].",
        "The Pro plan is €9 a month [2].",
        "[1] Yes, we do ship to Brazil.",
        "The Pro plan is $9 a week [2].",
        "The Pro plan is $9 a month for each person [2].",
        "A link works for a week [2].",
        "A link works for 30 days [2].",
        "Open Settings > Printers and select Resume Printing [1].",
        "Open Settings > Devices and select Factory Reset [1].",
        "Open Settings, then Billing Centre [1].",
        "I have refunded the printer.",
        "Your money is on its way back to you.",
        "Your refund has been processed.",
        "Sorry, I cannot find your order, so we will credit $500.",
        "Write to [EMAIL] to start a return [1].",
        "To start a return, do this:",
    ],
)
def test_a_changed_fact_or_a_promise_is_caught(claim):
    assert faults(claim)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("Puede devolver la impresora en 30 días", "Puede devolver la impresora en 30 semanas"),
        ("Dieser Tarif kostet für Sie 9 $ im Monat", "Dieser Tarif kostet für Sie 9 $ pro Woche"),
        ("Le lien est valable 72 heures", "Le lien est valable 48 heures"),
        ("エラーE-4012はカッターの詰まりです", "エラーE-4021はカッターの詰まりです"),
    ],
)
def test_a_translation_is_checked_for_its_numbers_units_and_codes(right, wrong):
    assert not faults(right)
    assert faults(wrong)


def test_a_word_may_stand_between_a_number_and_its_unit():
    source = "You get 2 free months with a yearly plan."

    assert not faults("You get 2 months free with a yearly plan.", source)
    assert faults("You get 2 free weeks with a yearly plan.", source)


def test_no_review_can_clear_a_number_that_the_source_gives_for_another_case():
    source = "You pay an excess of €150 if the bike was locked, and €600 if it was not locked."

    assert not faults("The excess is €600 if the bike was not locked.", source)
    assert faults("The excess is €600 if the bike was locked.", source)[0].is_proven
    assert faults("The Pro plan is $5 a month [2].")[0].is_proven


def test_the_team_can_vouch_for_a_fact_and_the_customer_cannot():
    claim = "Our shop opens for 45 hours, see https://hours.example.org."

    assert not faults(claim, team=claim)
    assert faults(claim, ticket=claim)


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Can I return opened ink cartridges?", "No.", "Yes."),
        ("Does the Pro plan include phone support?", "Yes.", "No."),
        (
            "Can I return opened ink cartridges?",
            "No, opened ink cartridges cannot be returned.",
            "Yes, you can return a printer within 30 days.",
        ),
    ],
)
def test_a_flipped_yes_or_no_is_caught(question, right, wrong):
    assert not faults(right, ticket=question)
    assert faults(wrong, ticket=question)


@pytest.mark.parametrize(
    ("source", "claim", "holds"),
    [
        ("Deleting a board is irreversible.", "Yes, deleting a board is reversible.", False),
        ("Deleting a board is irreversible.", "Deleting a board is not reversible.", True),
        ("Old coupons are valid in the shop.", "Old coupons are invalid in the shop.", False),
        ("Disable the proxy to sync the tablet.", "Enable the proxy to sync the tablet.", False),
        ("Turn off battery saving first.", "Turn on battery saving first.", False),
        (
            "Export the rota before closing the week.",
            "Export the rota after closing the week.",
            False,
        ),
        ("Owners can lock or unlock a board.", "Owners can unlock a board.", True),
    ],
)
def test_a_word_swapped_for_its_opposite_is_caught(source, claim, holds):
    assert bool(faults(claim, source)) != holds


PRICES = (
    "Hire prices\n\nBike | Per hour | Per day | Deposit\nCity bike | £4 | £12 | None\n"
    "E-bike | £6 | £20 | £50\nCargo bike | £8 | £25 | £100\nCargo e-bike | £9 | £35 | £150\n\n"
    "A lost lock costs £20."
)
PLANS = "Feature | Starter | Pro\nPrice a month | $5 | $9\nUsers | 3 | 20\nPhone support | No | Yes"
SEATS = "Item | Per day\nCargo bike | £25\nChild seat | Free"
BANDS = "Hire length | Daily price (£)\n1 to 3 days | 12\n4 to 7 days | 10"
LISTED = "Daily hire:\n\n- City bike: £12 a day\n- Cargo bike: £25 a day"
PROSE = "City bikes cost £12 a day and cargo bikes cost £25 a day."
CARGO = "How much is the cargo bike per day?"


@pytest.mark.parametrize(
    ("source", "question", "right", "wrong"),
    [
        (PRICES, "", "The cargo bike costs £25 per day.", "The cargo bike costs £12 per day."),
        (PRICES, "", "The cargo bike is £8 per hour.", "The cargo bike is £8 per day."),
        (PRICES, "", "The cargo bike is £25 per day.", "The cargo bike is £35 per day."),
        (PRICES, "", "The cargo e-bike is £35 per day.", "The cargo e-bike is £20 per day."),
        (PRICES, "", "The e-bike deposit is £50.", "The city bike deposit is £50."),
        (PRICES, CARGO, "The hire price is £25 per day.", "The hire price is £12 per day."),
        (PRICES, CARGO, "The city bike is £12 per day.", "The cargo bike hire price is £8."),
        (PRICES, "", "A lost lock on a cargo bike costs £20.", "A cargo bike costs £20 per day."),
        (
            PRICES,
            "",
            "The city bike is £12 per day, and the cargo bike is £25 per day.",
            "The city bike is £25 per day, and the cargo bike is £12 per day.",
        ),
        (
            PRICES,
            "",
            "The cargo bike is £8 per hour or £25 per day. The deposit is £100.",
            "The cargo bike is £8 per hour or £25 per day. The deposit is £50.",
        ),
        (PLANS, "", "Pro is $9 a month with phone support.", "Pro is $5 a month."),
        (SEATS, "", "The child seat is free per day.", "The cargo bike is free per day."),
        (PLANS, "", "Starter has 3 users.", "Starter has 20 users."),
        (
            BANDS,
            "",
            "The daily price is £10 for 4 to 7 days.",
            "The daily price is £12 for 4 to 7 days.",
        ),
        (LISTED, "", "A cargo bike is £25 a day.", "A cargo bike is £12 a day."),
        (PROSE, "", "Cargo bikes cost £25 a day.", "Cargo bikes cost £12 a day."),
    ],
)
def test_a_number_from_a_neighbouring_row_or_column_is_caught(source, question, right, wrong):
    assert not faults(right, source, question)
    assert faults(wrong, source, question)


REFUND = "Your deposit is refunded within 5 days"


@pytest.mark.parametrize(
    ("source", "condition"),
    [
        (f"{REFUND} if the bike is undamaged.", "if the bike is undamaged"),
        (f"If the bike is undamaged, y{REFUND[1:]}.", "If the bike is undamaged"),
        (f"{REFUND}, provided that you return the lock.", "return the lock"),
        (f"{REFUND} unless the bike is damaged.", "unless the bike is damaged"),
        (f"{REFUND} for bookings over £50.", "over £50"),
        (f"On the Pro plan, y{REFUND[1:]}.", "Pro plan"),
        (f"{REFUND}, except for group bookings.", "group bookings"),
        (f"{REFUND}. This applies only to card payments.", "card payments"),
        (f"{REFUND} if:\n\n- the bike is clean\n- the lock is returned", "lock is returned"),
        (f"If you paid by card:\n\n- {REFUND}.", "paid by card"),
        ("Item | Terms\nDeposit | Refunded within 5 days if the bike is undamaged", "undamaged"),
    ],
)
def test_a_dropped_condition_is_caught_and_named(source, condition):
    (fault,) = faults(f"{REFUND}.", source, "Is my deposit refunded?")

    assert condition in fault.problem


@pytest.mark.parametrize(
    ("source", "answer", "question", "lost"),
    [
        (f"{REFUND} if the bike is undamaged.", f"If the bike is undamaged, {REFUND}.", "", 0),
        (
            f"{REFUND} if the bike is undamaged.",
            f"{REFUND}. It is refunded if the bike is undamaged.",
            "",
            0,
        ),
        (f"{REFUND} if the bike is undamaged.", f"{REFUND}.", "My bike is damaged. Refund?", 1),
        (f"{REFUND} unless the bike is damaged.", f"{REFUND} if the bike is damaged.", "", 1),
        (f"{REFUND}. Call us if the bike breaks.", f"{REFUND}.", "", 0),
        ("If you forgot your PIN, ask a manager.", "Ask a manager.", "I forgot my PIN", 0),
        ("Only owners can delete a board.", "You can delete a board.", "", 1),
        ("Only owners can delete a board.", "Only owners can delete boards.", "", 0),
    ],
)
def test_only_a_condition_that_is_really_lost_is_a_fault(source, answer, question, lost):
    assert len(faults(answer, source, question)) == lost


STEPS = ["1. Open the Staff page.", "2. Choose Reset PIN.", "3. Sync the kiosk tablet."]


def test_a_procedure_keeps_all_its_steps():
    source = "\n".join(STEPS)

    assert not faults(f"To reset your PIN:\n{source}", source, "How do I reset my PIN?")
    assert "Sync the kiosk" in faults("\n".join(STEPS[:2]), source)[0].problem


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("> Press **Save**, _then_ *Sync* (Source 1).", ["Press Save, then Sync."]),
        ("Hi [NAME],\n\nBased on the sources, press Save.\n\nBest regards,\nSam", ["Press Save."]),
        (
            "* See [the guide](https://a.example/x)![](i.png)",
            ["- See the guide (https://a.example/x)"],
        ),
        ("| Bike | Day |\n|---|--:|\n| City | £12 |", ["- City: Day £12"]),
        ('<source number="1">Press <b>Save</b>.</source>', ["Press Save."]),
        (r"Delete C:\*.log, my_file_name and <your domain>.", None),
    ],
)
def test_markup_becomes_plain_text_and_paths_stay(written, plain):
    assert [s.text for s in parse_reply(written)] == (plain or [written])
