import pytest

from caselore.answer.verify import verify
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
