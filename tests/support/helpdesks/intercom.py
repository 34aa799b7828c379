"""Intercom's API, as its documentation describes it."""

import base64
import hmac
import json
import time

from support.endpoints import Reply
from support.helpdesks.base import (
    AGENT,
    CUSTOMER,
    LONG_AGO,
    NAMES,
    SECRET,
    Helpdesk,
    plain,
)


class Intercom(Helpdesk):
    """A ticket made with `form=True` is one of Intercom's tickets; the others are conversations."""

    kind = "intercom"
    variables = (("INTERCOM_ACCESS_TOKEN", "int3r-t0k3n"), ("INTERCOM_WEBHOOK_SECRET", SECRET))
    writes, reads_messages = "/reply", "GET /conversations/1"

    def __init__(self):
        super().__init__()
        self.internal_articles = {}
        self.centres = {1: True}  # whether each is on; its one collection has ten times its id
        self.custom_domain = None

    def article(self, number, title, body, *, public=True, draft=False, **fields):
        self.articles[number] = {
            "type": "article",
            "id": str(number),
            "title": title,
            "body": body,
            "state": "draft" if draft else "published",
            "url": None if draft else f"https://help.example.com/en/articles/{number}",
            "help_center_audience": "everyone" if public else "restricted",
            "parent_ids": [10],
            "default_locale": "en",
            "tags": {"type": "tag.list", "tags": []},
            "updated_at": LONG_AGO,
            **fields,
        }

    def internal_article(self, number, title, body):
        fields = {"id": str(number), "title": title, "body": body, "updated_at": LONG_AGO}
        self.internal_articles[number] = {"type": "internal_article", "locale": "en", **fields}

    def macro(self, number, title, html, *, personal=False):
        body = html.replace("NAME", '<attribute key="user.name" default="there"/>')
        if not personal:  # the API lists only the workspace's
            self.macros[number] = {"type": "macro", "id": str(number), "name": title, "body": body}

    def too_many(self, seconds):
        reply = self.error(429, "rate_limit_exceeded")
        reply.headers["X-RateLimit-Reset"] = str(int(time.time()) + seconds)
        return reply

    def error(self, status, code):
        return Reply({"type": "error.list", "errors": [{"code": code, "message": code}]}, status)

    def webhook(self, number, secret=SECRET):
        item = {"type": "conversation", "id": str(number), "source": {"body": "Not to be used."}}
        event = {"id": f"notif_{self.clock}", "topic": "conversation.user.created"}
        return self.signed({**event, "data": {"item": item}}, secret)

    def signed(self, event, secret=SECRET):
        body = json.dumps({"type": "notification_event", **event}).encode()
        return {"X-Hub-Signature": f"sha1={hmac.digest(secret.encode(), body, 'sha1').hex()}"}, body

    def respond(self, request, path, query):
        if request.headers.get("Authorization") != "Bearer int3r-t0k3n":
            return self.error(401, "unauthorized")
        if request.headers.get("Intercom-Version") != "2.16":
            return self.error(400, "intercom_version_invalid")
        match request.method, *path.strip("/").split("/"):
            case "GET", "me":
                app = {"type": "app", "id_code": "abc123", "name": "Acme", "region": "US"}
                return Reply({"type": "admin", "id": str(AGENT), "name": NAMES[AGENT], "app": app})
            case "GET", "articles" | "internal_articles" as kind:
                newest = sorted(getattr(self, kind).values(), key=lambda a: -a["updated_at"])
                return self._list("list", "data", newest, query)
            case "GET", "articles" | "internal_articles" as kind, number:
                article = getattr(self, kind).get(int(number))
                return Reply(article) if article else self.error(404, "not_found")
            case "GET", "help_center", "help_centers":
                found = [
                    {"id": str(n), "website_turned_on": on, "custom_domain": self.custom_domain}
                    for n, on in self.centres.items()
                ]
                return Reply({"type": "list", "data": found})
            case "GET", "help_center", "collections":
                found = [{"id": str(10 * n), "help_center_id": n} for n in self.centres]
                return self._list("list", "data", found, query)
            case "GET", "macros":
                start = int(query.get("starting_after", 0))
                end, macros = start + self.page_size, [*self.macros.values()]
                after = {"starting_after": str(end)} if macros[end:] else None
                return Reply({"type": "list", "data": macros[start:end], "pages": {"next": after}})
            case "GET", "conversations", "deleted":
                gone = [
                    {"type": "conversation", "id": str(case.id), "deleted_at": case.updated}
                    for case in self.tickets.values()
                    if case.status == "deleted"
                ]
                return self._list("conversations.list", "conversations", gone, query)
            case "POST", "conversations" | "tickets" as kind, "search":
                return self._search(kind, request.json)
            case "GET", kind, number if case := self._of_kind(kind, number):
                return Reply(self._whole(case))
            case "POST", kind, number, "reply" if case := self._of_kind(kind, number):
                note = request.json
                if (note["type"], note["admin_id"]) != ("admin", str(AGENT)):
                    return self.error(404, "admin_not_found")
                self._write(case.id, note["body"], note["message_type"] != "note")
                part = self._part(case, case.messages[-1])
                return Reply(part if kind == "tickets" else self._whole(case))
        return self.error(404, "not_found")

    def _of_kind(self, kind, number):
        case = self._live(number)
        return case if case and _resource(case) == kind else None

    def _search(self, kind, body):
        paging, query = body.get("pagination", {}), body["query"]
        if paging.get("per_page", 20) > 150 or query["field"] != "updated_at":
            return self.error(400, "parameter_invalid")
        found = [
            case
            for case in self.tickets.values()
            if self._of_kind(kind, case.id) and case.updated > query["value"]
        ]
        after = json.loads(base64.b64decode(paging.get("starting_after", "")) or "[1e12, 0]")
        later = (case for case in found if [case.updated, case.id] < after)
        left = sorted(later, key=lambda case: (-case.updated, -case.id))
        size = min(paging.get("per_page", 20), self.page_size)
        pages = {"type": "pages", "per_page": size, "total_pages": -(-len(found) // size)}
        if len(left) > size:
            place = json.dumps([left[size - 1].updated, left[size - 1].id]).encode()
            pages["next"] = {"starting_after": base64.b64encode(place).decode()}
        listed = [self._fields(case) for case in left[:size]]
        shape = {"type": f"{kind[:-1]}.list", "total_count": len(found), "pages": pages}
        return Reply({**shape, kind: listed})

    def _fields(self, case):
        is_open, opening = case.status == "open", case.messages[0]
        contacts = [{"type": "contact", "id": str(CUSTOMER)}]
        fields = {
            "type": _resource(case)[:-1],
            "id": str(case.id),
            "open": is_open,
            "created_at": opening.at,
            "updated_at": case.updated,
            "contacts": {"type": "contact.list", "contacts": contacts},
        }
        custom = case.fields.get("custom_attributes", {})
        if _resource(case) == "tickets":
            said = {"_default_title_": case.subject, "_default_description_": plain(opening.html)}
            state = {"type": "ticket_state", "category": "submitted" if is_open else "resolved"}
            fields["category"] = case.fields.get("category", "Customer")
            return {**fields, "ticket_attributes": said | custom, "ticket_state": state}
        fields["custom_attributes"] = custom
        source = {"type": "email", "subject": f"<p>{case.subject}</p>", "body": opening.html}
        source["author"] = self._part(case, opening)["author"]
        return {**fields, "state": "open" if is_open else "closed", "title": None, "source": source}

    def _whole(self, case):
        kind, parts = _resource(case)[:-1], [self._part(case, m) for m in case.messages[1:]]
        listed = {"type": f"{kind}_part.list", f"{kind}_parts": parts[-500:]}
        return {**self._fields(case), f"{kind}_parts": {**listed, "total_count": len(parts)}}

    def _part(self, case, message):
        role = {AGENT: "admin", -1: "bot"}.get(message.author, "user")
        return {
            "type": f"{_resource(case)[:-1]}_part",
            "id": str(case.id * 1000 + case.messages.index(message)),
            "part_type": "comment" if message.public else "note",
            "body": message.html,
            "created_at": message.at,
            "author": {"type": role, "id": str(message.author), "name": NAMES[message.author]},
            "redacted": False,
            **message.fields,
        }

    def _list(self, kind, key, entries, query):
        shown, page, _, size = self._numbered(entries, query, 20, 60)
        pages = {"page": page, "per_page": size, "total_pages": -(-len(entries) // size)}
        shape = {"type": kind, "total_count": len(entries), "pages": {"type": "pages", **pages}}
        return Reply({**shape, key: shown})


def _resource(case):
    return "tickets" if case.fields.get("form") else "conversations"
