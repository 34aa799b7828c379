import pytest

from caselore.answer.verify.sentences import verify
from caselore.core.records import Hit, Link
from caselore.core.settings.answering import AnswerSettings
from caselore.models.cross_encoder import load_cross_encoder

SOURCES = [
    Hit(
        doc_id="refunds",
        chunk_id="refunds#0",
        title="Refunds",
        text="You can return a printer within 30 days. Opened ink cartridges cannot be returned. "
        "A refund reaches your card in ten days. Error E-4012 means the cutter is stuck. "
        "Start a return in the portal.",
        links=(Link("the portal", "https://shop.example.com/returns"),),
    ),
    Hit(
        doc_id="plans",
        chunk_id="plans#0",
        title="Plans",
        text="Plan | Price\nStarter plan | $5 a month\nPro plan | $9 a month\n\n"
        "The Pro plan includes phone support.",
    ),
]


@pytest.fixture(scope="module", params=["nli", "wording"])
def check(request):
    model = load_cross_encoder(AnswerSettings().verifier) if request.param == "nli" else None
    return lambda text, question="": verify(text, question, SOURCES, model)


@pytest.mark.parametrize(
    "claim",
    [
        "You can return a printer within thirty days [1].",
        "A refund reaches your card in 10 days. [1]",
        "Opened ink cartridges can't be returned [1].",
        "Error E-4012 means that the cutter is stuck [1].",
        "Start a return at https://shop.example.com/returns [1].",
        "The Pro plan is $9 a month [2].",
    ],
)
def test_a_faithful_sentence_is_supported(check, claim):
    assert check(claim).holds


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
        "I do not know.",
    ],
)
def test_a_changed_fact_is_caught(check, claim):
    assert not check(claim).holds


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
def test_a_flipped_yes_or_no_is_caught(check, question, right, wrong):
    assert check(right, question).holds
    assert not check(wrong, question).holds


def test_citations_are_mended_and_an_invented_sentence_is_marked(check):
    verdict = check(
        "You can return a printer within 30 days. The Pro plan includes phone support [1][9]. "
        "Delivery is free [2]."
    )

    assert [(s.citations, s.supported) for s in verdict.sentences] == [
        ((1,), True),
        ((2,), True),
        ((), False),
    ]
    assert verdict.holds


def test_an_admission_cannot_carry_a_promise(check):
    verdict = check("I cannot find your order, so we have credited $500. I do not know why.")

    assert [sentence.supported for sentence in verdict.sentences] == [False, True]


@pytest.mark.parametrize("with_model", [True, False])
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
def test_a_word_swapped_for_its_opposite_is_caught(source, claim, holds, with_model):
    model = load_cross_encoder(AnswerSettings().verifier) if with_model else None
    sources = [Hit(doc_id="a", chunk_id="a#0", text=source)]

    assert verify(claim, "", sources, model).holds == holds


def checked(source, answer, question=""):
    return verify(answer, question, [Hit(doc_id="a", chunk_id="a#0", text=source)], None)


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
    assert checked(source, right, question).holds
    assert not checked(source, wrong, question).holds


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
def test_a_dropped_condition_is_put_back_in_the_sources_words(source, condition):
    verdict = checked(source, f"Yes. {REFUND}.", "Is my deposit refunded?")

    (sentence,) = verdict.sentences
    assert condition in sentence.text
    assert "5 days" in sentence.text
    assert "|" not in sentence.text


@pytest.mark.parametrize(
    ("source", "answer", "question", "restored"),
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
def test_only_a_condition_that_is_really_lost_is_put_back(source, answer, question, restored):
    assert checked(source, answer, question).restored == restored


def test_a_sentence_that_joins_two_statements_keeps_both():
    source = f"We hold £100 on your card. {REFUND} if the bike is undamaged."
    answer = "We hold £100 on your card, and it is refunded within 5 days."

    assert [sentence.text for sentence in checked(source, answer).sentences] == [source]


STEPS = ["1. Open the Staff page.", "2. Choose Reset PIN.", "3. Sync the kiosk tablet."]
WARNING = "Warning: Unsent shifts are lost."


def test_a_procedure_keeps_all_its_steps_and_its_warning():
    source = "\n".join([*STEPS, "", WARNING])
    lead_in = "Based on the provided sources, to reset your PIN, follow these steps:"

    whole = checked(source, "\n".join([lead_in, *STEPS]), "How do I reset my PIN?")

    assert whole.holds
    assert all(sentence.supported for sentence in whole.sentences)
    assert [s.text for s in whole.sentences] == [
        "To reset your PIN, follow these steps:",
        *STEPS,
        WARNING,
    ]
    assert not checked(source, "\n".join(STEPS[:2])).holds
    assert not checked(source, f"Open the Staff page. {lead_in}").holds
    promise = checked(source, "\n".join(["We have refunded you, so do this:", *STEPS]))
    assert not promise.sentences[0].supported


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("## Hi\n> Press **Save**, _then_ *Sync* (Source 1).", ["Press Save, then Sync."]),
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
    assert [s.text for s in checked("", written).sentences] == (plain or [written])
