"""Small knowledge bases, labelled sets and a scripted judge, for the quality tests."""

import json
import random
import shutil

from caselore import Caselore

from support.endpoints import chat_stream
from support.homes import DEMO, write_files, write_lines

QUESTIONS = DEMO / "questions.jsonl"
SITE = "https://help.fernwick.example/"

ARTICLES = {
    "refunds.md": "# Refunds, returns and credit\n\nWe refund a returned order to the original "
    "card within five working days.",
    "account/password.md": "# Reset a password\n\nChoose Forgot password on the sign-in page, "
    "then open the link in the message that we send.",
    "shipping.md": "# Delivery times\n\nParcels leave the warehouse daily and arrive by courier "
    "in two days.",
}


def small_home(home, kb, articles=ARTICLES, **options):
    lore = Caselore(home)
    lore.ingest(write_files(kb, articles), name="kb", **options)
    return lore


def editable_demo(home, folder):
    """Point a copy of the demo home at articles that the test may change."""
    articles = shutil.copytree(DEMO / "articles", folder / "articles")
    settings = home / "caselore.toml"
    settings.write_text(settings.read_text().replace(str(DEMO / "articles"), str(articles)))
    return articles


def write_beir(folder, corpus, queries, qrels, split="test"):
    (folder / "qrels").mkdir(parents=True)
    write_lines(folder / "corpus.jsonl", corpus)
    write_lines(folder / "queries.jsonl", queries)
    rows = ["query-id\tcorpus-id\tscore", *("\t".join(map(str, row)) for row in qrels)]
    (folder / "qrels" / f"{split}.tsv").write_text("\n".join(rows) + "\n")
    return folder


def parts_manual(count=60):
    """Look-alike pages that only a part number tells apart, and a short question for each."""
    draw = random.Random(1)
    parts = ["pump", "valve", "belt", "fan", "sensor", "filter"]
    corpus, questions = [], []
    for number, code in enumerate(draw.sample(range(10_000, 99_999), count)):
        part, other = draw.sample(parts, 2)
        text = f"Switch off the machine and take out the {part}. Fit spare {code} and test it."
        corpus.append({"_id": f"p{number}", "title": f"Replace the {part}", "text": text})
        asked = f"{other} housing {code}"
        questions.append({"_id": f"q{number}", "text": asked, "relevant": [f"p{number}"]})
    return corpus, questions


def judge_reply(request):
    """A valid reply to each of RAGAS's prompts: one of two statements holds."""
    schema = request.json["messages"][0]["content"]
    checked = [{"statement": "s", "reason": "r", "verdict": v, "attributed": v} for v in (1, 0)]
    replies = {
        "StatementGeneratorOutput": {"statements": ["One.", "Two."]},
        "NLIStatementOutput": {"statements": checked},
        "AnswerRelevanceOutput": {"question": "How do I reset a password?", "noncommittal": 0},
        "ContextRecallOutput": {"classifications": [*checked, checked[0], checked[0]]},
        "ContextPrecisionOutput": {"reason": "r", "verdict": 1},
    }
    return chat_stream([json.dumps(next(v for name, v in replies.items() if name in schema))])
