"""Which column of an export holds which field of a ticket."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from caselore.core.errors import UnreadableError
from caselore.core.tables import column_key

# Each field's names, best first.
_NAMES = {
    "id": """issue key, ticket id, ticket number, ticket no, ticket nr, ticket ref, ticket key,
        case number, case id, case no, case ref, incident id, incident number, request id,
        conversation id, display id, key, id, issue id, issue number, ticket, case, number,
        reference, ref, ticketnummer, numéro""",
    "subject": """subject, ticket subject, case subject, summary, title, ticket title, issue title,
        issue summary, problem summary, short description, ticket name, betreff, titel, objet,
        sujet, titre, asunto, título, assunto, oggetto, onderwerp, 件名, 主题, 标题, 제목, тема""",
    "problem": """description, ticket description, issue description, problem description,
        case description, description text, problem, question, customer question, customer message,
        customer issue, customer query, issue, body, message, first message, initial message,
        details, issue details, request, inquiry, enquiry, query, complaint, symptom, symptoms,
        text, content, topic, beschreibung, anfrage, frage, problème, descripción, descrição,
        problema, descrizione, omschrijving, 描述, 内容, 설명, описание""",
    "resolution": """resolution notes, resolution note, resolution summary, resolution details,
        resolution description, resolution text, resolution comment, resolution comments,
        resolution steps, close notes, closing notes, closure notes, solution, resolution, answer,
        agent answer, agent response, agent reply, final response, fix, how solved, how we fixed it,
        how it was solved, how it was fixed, how it was resolved, how resolved, how fixed,
        what we did, steps taken, action taken,
        response, reply, workaround, outcome, lösung, antwort,
        réponse, solución, resolución, respuesta, solução, resposta, soluzione, oplossing,
        解决方案, 解決策, решение""",
    "status": """status, ticket status, case status, issue status, state, statut, état, estado,
        stato, 状态, ステータス, 상태, статус""",
    "comments": """comments, comment, conversations, conversation, replies, messages, thread,
        comment body, public comments, additional comments, last comment, latest comment,
        work notes, agent notes, internal notes, notes, kommentar, kommentare, commentaire,
        commentaires, comentarios""",
    "tags": "tags, tag, labels, label, ticket tags, keywords, schlagwörter, étiquettes, etiquetas",
    "created": """created at, created, created time, created date, created on, date created,
        creation date, opened, opened at, date opened, open date, submitted, received, date,
        timestamp, erstellt, erstellt am, datum, créé le, date de création, fecha""",
    "updated": """updated at, updated, updated time, updated date, updated on, last updated,
        last update, last updated time, last update time, last modified, last modified date,
        modified, aktualisiert""",
    "solved": """solved at, resolved at, resolved, solved, resolved time, resolved date,
        resolved on, date resolved, resolution date, date solved, closed at, closed, closed time,
        closed date, close date, closed on, date closed""",
    "url": "html url, ticket url, ticket link, url, link, permalink, web url, self",
    "requester": "requester id, requester, reporter id, reporter, requester name, customer name",
}
ALIASES = {
    field: [column_key(name) for name in names.split(",")] for field, names in _NAMES.items()
}
_MANY = ("comments", "tags", "requester")  # fields that take every matching column
_CUSTOM = re.compile(r"custom field \((.*)\)|(.*?)[ _]\d{1,3}|(.*?) ?\(.*\)", re.IGNORECASE)


def known_keys(explicit: Mapping[str, str]) -> set[str]:
    return {key for keys in ALIASES.values() for key in keys} | set(
        map(column_key, explicit.values())
    )


def _plain_key(name: str) -> str:
    """The key of "Custom field (Solution)", "Comment 2" or "Created (UTC)", less the trimming."""
    trimmed = _CUSTOM.fullmatch(name.strip())
    return column_key(trimmed[trimmed.lastindex or 0] if trimmed else name)


@dataclass(frozen=True)
class ColumnMap:
    """The names of the columns that hold each field, best first."""

    names: Mapping[str, Sequence[str]]

    @classmethod
    def recognise(cls, header: Iterable[str], explicit: Mapping[str, str] | None = None) -> Self:
        """Map by alias, after the user's own choices. An empty choice leaves a field unmapped."""
        explicit, free = explicit or {}, list(dict.fromkeys(filter(None, header)))
        names: dict[str, list[str]] = {}
        for field, wanted in explicit.items():
            if field not in ALIASES:
                raise UnreadableError(
                    f"The column mapping names {field!r}, which is not a field of a ticket. "
                    f"Use: {', '.join(ALIASES)}."
                )
            if found := [
                name for name in free if wanted and column_key(name) == column_key(wanted)
            ]:
                names[field] = found
        free = [name for name in free if not any(name in taken for taken in names.values())]
        for field, keys in ALIASES.items():
            if field in explicit:
                continue
            ranked = [
                (keys.index(key), key != column_key(name), name)
                for name in free
                if (key := column_key(name)) in keys or (key := _plain_key(name)) in keys
            ]
            if ranked:
                ranked.sort(key=lambda entry: entry[:2])
                names[field] = [name for *_, name in ranked][: 1 if field == "id" else None]
        return cls(names)

    def __contains__(self, field: str) -> bool:
        return field in self.names

    def key(self, field: str) -> str:
        """The key of a field's best column, or nothing."""
        return column_key(self.names[field][0]) if field in self else ""

    @property
    def has_text(self) -> bool:
        return "subject" in self or "problem" in self

    @property
    def is_jira(self) -> bool:
        return self.key("id") in ("issuekey", "issueid", "key") and self.key("subject") == "summary"

    def describe(self) -> str:
        return ", ".join(
            f"{field} = {(' + ' if field in _MANY else ' or ').join(self.names[field][:4])}"
            for field in ALIASES
            if field in self
        )
