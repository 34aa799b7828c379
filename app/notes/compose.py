"""What a note says, as the few HTML elements that every helpdesk keeps."""

import re
from collections.abc import Sequence
from html import escape
from urllib.parse import quote, urlencode

from caselore.core.records import Answer, Hit
from caselore.core.text import split_sentences, valid_text
from caselore.ingest.tickets import OWN_NOTE_MARK

DRAFT_HEADING = "Draft for the customer"
TEAM_HEADING = "For the team only. Do not send what follows."

_MOST_LISTED = 3
_LONGEST_EXCERPT = 400
_LONGEST_LINKED_QUESTION = 1500
_VERDICTS = {
    "sure": "This draft can be sent as it is.",
    "check": "Check this draft before you send it.",
    "clarify": "Ask the customer first: they must say more before this can be answered.",
    "escalate": "This needs a person. Pass it to someone who can act.",
    "choose": "No article clearly answers this. Choose one of the nearest.",
    "not_covered": "No public article answers this.",
}


def compose_note(
    draft: Answer, internal: Sequence[Hit], *, for_rep: str = "", console_link: str, reference: str
) -> str:
    """The note's HTML. The part that may be sent stands between two rules, with nothing else."""
    verdict = (draft.certainty or "check") if draft.answered else draft.disposition
    parts = [f"<p><b>{OWN_NOTE_MARK}.</b> {_VERDICTS[verdict]}</p>"]
    if warning := _warning(draft):
        parts.append(f"<p>{_text(warning)}</p>")
    if text := draft.answer if draft.answered else draft.holding_reply:
        heading = DRAFT_HEADING if draft.answered else "Holding reply for the customer"
        parts += [f"<p><b>{heading}</b></p>", "<hr>", *_paragraphs(text), "<hr>"]
    parts.append(f"<p><b>{TEAM_HEADING}</b></p>")
    if for_rep:
        parts += ["<p>What internal sources say:</p>", *_paragraphs(for_rep)]
    if draft.answered:
        cited = cited_sources(draft)
        unanswered = [_text(_short(r.text)) for r in draft.requests if not r.answered]
        parts += _list("The draft does not answer", unanswered)
        parts += _list("The draft comes from", [_titled(hit) for hit in cited])
        others = _one_each([*draft.alternatives], without=cited)
        parts += _list("Other articles that may fit", [*map(_titled, others)])
    else:
        nearest = _one_each([*draft.alternatives, *draft.sources])
        parts += _list("The nearest articles", [*map(_titled, nearest)])
    parts += _list("Saved replies that may fit", [*map(_with_excerpt, draft.saved_replies)])
    articles = _one_each([hit for hit in internal if hit.kind == "article"])
    tickets = _one_each([hit for hit in internal if hit.ticket and hit.ticket.resolution])[:2]
    parts += _list("Internal articles", [*map(_with_excerpt, articles)])
    parts += _list("Similar solved tickets", [*map(_with_excerpt, tickets)])
    parts.append(f"<p>{_link('Open this case in Caselore', console_link)} (note {reference})</p>")
    return "\n".join(parts)


def _warning(draft: Answer) -> str:
    """A model's failure, or what the checks found, without advice that needs a shell."""
    message = draft.notice.message if draft.notice else ""
    if not draft.answered:  # its notice opens with the reason, which the verdict gives
        message = message.removeprefix(draft.answer)
    return "".join(s for s in split_sentences(message) if "`" not in s).strip()


def cited_sources(answer: Answer) -> list[Hit]:
    numbers = sorted({number for sentence in answer.sentences for number in sentence.citations})
    cited = [answer.sources[number - 1] for number in numbers] or answer.sources[:1]
    return _one_each(cited) if answer.answered else []


def console_link(console_url: str, conversation: str, question: str) -> str:
    """The address that opens the case. A browser sends nothing after the # to any server."""
    fields = {"conversation": conversation, "question": question[:_LONGEST_LINKED_QUESTION]}
    return f"{console_url.rstrip('/')}/#ask?{urlencode(fields, errors='replace', quote_via=quote)}"


def _one_each(hits: Sequence[Hit], without: Sequence[Hit] = ()) -> list[Hit]:
    """The first passage of each of the first few documents."""
    first: dict[str, Hit] = {}
    for hit in hits:
        if all(hit.doc_id != other.doc_id for other in without):
            first.setdefault(hit.doc_id, hit)
    return list(first.values())[:_MOST_LISTED]


def _paragraphs(text: str) -> list[str]:
    return [f"<p>{_text(paragraph)}</p>" for paragraph in re.split(r"\n\s*\n", text.strip())]


def _list(heading: str, items: Sequence[str]) -> list[str]:
    listed = "".join(f"<li>{item}</li>" for item in items)
    return [f"<p>{heading}:</p>", f"<ul>{listed}</ul>"] if items else []


def _titled(hit: Hit) -> str:
    return _link(hit.title or hit.doc_id, hit.url)


def _with_excerpt(hit: Hit) -> str:
    excerpt = (hit.ticket and hit.ticket.resolution) or hit.text
    return f"{_titled(hit)}: {_text(_short(excerpt))}"


def _short(text: str) -> str:
    line = " ".join(text.split())
    is_long = len(line) > _LONGEST_EXCERPT
    return f"{line[:_LONGEST_EXCERPT].rsplit(' ', 1)[0]}…" if is_long else line


def _link(label: str, url: str | None) -> str:
    if not (url and url.lower().startswith(("http://", "https://"))):
        return _text(label)
    address = quote(url, safe="%/:?#[]@!$&()*+,;=", errors="replace")  # braces are encoded
    return f'<a href="{escape(address)}">{_text(label)}</a>'


def _text(text: str) -> str:
    """HTML that shows the text as it is, except that `{{` and `{%` get a space between them.

    Helpdesks fill in such placeholders. An entity or an invisible character would not be safe,
    since a sanitiser may undo either first.
    """
    shown = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", valid_text(text))
    inert = re.sub(r"\{[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]*(?=[{%])", "{ ", shown)
    indented = re.sub(r"(?m)^ +", lambda spaces: "&nbsp;" * len(spaces[0]), escape(inert, False))
    return indented.replace("\n", "<br>")
