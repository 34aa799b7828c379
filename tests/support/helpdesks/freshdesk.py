"""Freshdesk's API, as its documentation describes it."""

import json
import time
from datetime import datetime
from urllib.parse import urlencode

from support.endpoints import Reply
from support.helpdesks.base import (
    AGENT,
    CUSTOMER,
    LONG_AGO,
    NAMES,
    SECRET,
    Helpdesk,
    basic,
    iso,
    plain,
)


class Freshdesk(Helpdesk):
    kind = "freshdesk"
    variables = (("FRESHDESK_API_KEY", "fr3sh-k3y"), ("FRESHDESK_WEBHOOK_SECRET", SECRET))
    writes, reads_messages = "/notes", "/conversations"

    def __init__(self):
        super().__init__()
        self.folders = {1: {"visibility": 1}, 2: {"visibility": 3}}
        self.translations = {}  # (number, language): the fields that differ
        self.sends_visitors_to = "/en/support/solutions"

    def article(self, number, title, body, *, public=True, draft=False, **fields):
        self.articles[number] = {
            "id": number,
            "title": title,
            "description": body,
            "status": 1 if draft else 2,
            "category_id": 1,
            "folder_id": 1 if public else 2,
            "tags": [],
            "hits": 0,
            "updated_at": iso(LONG_AGO),
            **fields,
        }

    def macro(self, number, title, html, *, personal=False):
        html = html.replace("NAME", "{{ticket.requester.firstname}}")
        texts = {"title": title, "content": plain(html), "content_html": html}
        self.macros[number] = {"id": number, "folder_id": 1 if personal else 2, **texts}

    def too_many(self, seconds):
        return Reply("", 429, {"Retry-After": str(seconds), "X-RateLimit-Remaining": "0"})

    def webhook(self, number, secret=SECRET):
        body = json.dumps({"freshdesk_webhook": {"ticket_id": number}}).encode()
        return {"Authorization": basic(secret, "X")}, body

    def respond(self, request, path, query):
        if path == "/support/solutions":
            return Reply("", 302, {"Location": self.sends_visitors_to})
        if "/support/" in path:
            return Reply("<h1>Support</h1>")
        if request.headers.get("Authorization") != basic("fr3sh-k3y", "X"):
            return Reply({"code": "invalid_credentials"}, 401)
        if int(query.get("per_page", 30)) > 100 or int(query.get("page", 1)) > 300:
            return Reply({"description": "Validation failed"}, 400)
        folders = [{"id": number, **folder} for number, folder in self.folders.items()]
        match path.removeprefix("/api/v2/").split("/"):
            case ["agents", "me"]:
                return Reply({"id": AGENT, "ticket_scope": 1, "contact": {"name": NAMES[AGENT]}})
            case ["canned_response_folders"]:
                found = [{"id": 1, "personal": True}, {"id": 2, "personal": False}]
            case ["canned_response_folders", number, "responses"]:
                found = [m for m in self.macros.values() if m["folder_id"] == int(number)]
            case ["solutions", "categories"]:
                found = [{"id": 1, "name": "Help", "visible_in_portals": [1]}]
            case ["solutions", "categories", "1", "folders"]:
                found = [folder for folder in folders if "parent" not in folder]
            case ["solutions", "folders", number, "subfolders"] if len(folders) > 2:
                found = [folder for folder in folders if folder.get("parent") == int(number)]
            case ["solutions", "folders", number, "articles", *language]:
                found = [a for a in self._articles(language) if a["folder_id"] == int(number)]
            case ["solutions", "articles", number, *language]:
                found = [a for a in self._articles(language) if a["id"] == int(number)]
                return Reply(found[0]) if found else Reply("", 404)
            case ["tickets"]:
                return self._list(self._tickets(query), path, query, self._fields)
            case ["tickets", number] if number.isdigit() and int(number) in self.tickets:
                asked = {"include": f"description,{query.get('include')}"}
                return Reply(self._fields(self.tickets[int(number)], asked))
            case ["tickets", number, "conversations"] if case := self._live(number):
                found = [self._conversation(case, message) for message in case.messages[1:]]
            case ["tickets", number, "notes"] if request.method == "POST" and self._live(number):
                self._write(int(number), request.json["body"], request.json.get("private") is False)
                return Reply({"id": len(self.written), "private": True}, 201)
            case _:
                return Reply("", 404)
        return self._list(found, path, query, lambda entry, _: entry)

    def _articles(self, language):
        if not language:
            return list(self.articles.values())
        return [
            self.articles[n] | f for (n, lang), f in self.translations.items() if [lang] == language
        ]

    def _tickets(self, query):
        trash = {"deleted": ("deleted",), "spam": ("spam",)}.get(query.get("filter"))
        cases = [
            case
            for case in self.tickets.values()
            if (case.status in trash if trash else case.status not in ("deleted", "spam"))
        ]
        if since := query.get("updated_since"):
            moment = datetime.fromisoformat(since).timestamp()
            cases = [case for case in cases if case.updated >= moment]
        else:
            cases = [case for case in cases if case.messages[0].at > time.time() - 30 * 86400]
        by_update = query.get("order_by") == "updated_at"
        cases.sort(key=lambda case: case.updated if by_update else case.messages[0].at)
        return cases if query.get("order_type") == "asc" else cases[::-1]

    def _fields(self, case, query):
        included = {
            "description": case.messages[0].html,
            "requester": {"id": CUSTOMER, "name": NAMES[CUSTOMER], "email": "jo@customer.example"},
        }
        return {
            "id": case.id,
            "subject": case.subject,
            "status": {"solved": 4, "closed": 5}.get(case.status, 2),
            "source": 1,
            "requester_id": CUSTOMER,
            "spam": case.status == "spam",
            **({"deleted": True} if case.status == "deleted" else {}),
            "created_at": iso(case.messages[0].at),
            "updated_at": iso(case.updated),
            **{k: v for k, v in included.items() if k in query.get("include", "").split(",")},
            **case.fields,
        }

    def _conversation(self, case, message):
        return {
            "id": case.id * 1000 + case.messages.index(message),
            "body": message.html,
            "body_text": plain(message.html),
            "incoming": message.author != AGENT,
            "private": not message.public,
            "source": 0 if message.public else 2,
            "user_id": message.author,
            "created_at": iso(message.at),
            **message.fields,
        }

    def _list(self, entries, path, query, shown):
        entries, page, has_more, _ = self._numbered(entries, query, 30, 100)
        link = f'<{self.url}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        headers = {"Content-Type": "application/json", **({"Link": link} if has_more else {})}
        return Reply(json.dumps([shown(entry, query) for entry in entries]), headers=headers)
