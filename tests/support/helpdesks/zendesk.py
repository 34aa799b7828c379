"""Zendesk's API, as its documentation describes it."""

import base64
import hmac
import json
import re
import time
from urllib.parse import parse_qs, urlencode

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


class Zendesk(Helpdesk):
    kind = "zendesk"
    variables = (
        ("ZENDESK_CLIENT_ID", "app"),
        ("ZENDESK_CLIENT_SECRET", "s3cr3t"),
        ("ZENDESK_EMAIL", "al@example.com"),
        ("ZENDESK_API_TOKEN", "k3y"),
        ("ZENDESK_WEBHOOK_SECRET", SECRET),
    )
    writes, reads_messages = "PUT /api/v2/tickets/", "/comments"

    def __init__(self):
        super().__init__()
        self.stream, self.logs, self.role = [], {}, "admin"
        self.tokens, self.scopes, self.uses_per_token = {}, {}, 100_000
        self.export_size, self.brands = self.page_size, []
        self.needs_sign_in = False

    @property
    def settings(self):
        return {**super().settings, "auth": "oauth"}

    def article(self, number, title, body, *, public=True, **fields):
        self.articles[number] = {
            "id": number,
            "title": title,
            "body": body,
            "html_url": f"https://help.example.com/hc/articles/{number}",
            "locale": "en-us",
            "draft": False,
            "user_segment_id": None if public else 9,
            "user_segment_ids": [],
            "edited_at": iso(LONG_AGO),
            **fields,
        }

    def macro(self, number, title, html, *, personal=False):
        html = html.replace("NAME", "{{ticket.requester.first_name}}")
        self.macros[number] = {
            "id": number,
            "title": title,
            "active": True,
            "restriction": {"type": "User", "id": AGENT} if personal else None,
            "actions": [{"field": "comment_value_html", "value": html}],
        }

    def touch(self, number, **changes):
        super().touch(number, **changes)
        self.stream.append(self._fields(self.tickets[number]))

    def too_many(self, seconds):
        return Reply("Number of allowed API requests exceeded", 429, {"Retry-After": str(seconds)})

    def webhook(self, number, secret=SECRET):
        body, moment = json.dumps({"ticket_id": str(number)}).encode(), iso(self.clock)
        signature = base64.b64encode(hmac.digest(secret.encode(), moment.encode() + body, "sha256"))
        name = "X-Zendesk-Webhook-Signature"
        return {name: signature.decode(), f"{name}-Timestamp": moment}, body

    def respond(self, request, path, query):
        if path == "/oauth/tokens":
            return self._grant(parse_qs(request.body.decode()))
        given = request.headers.get("Authorization")
        if not self._accepts(given) and (given or self.needs_sign_in or "help_center" not in path):
            return Reply({"error": "invalid_token"}, 401)
        if path == "/api/v2/help_center/en-us/articles":
            seen = [a for a in self.articles.values() if given or _is_public(a)]
            if "per_page" in query:
                return Reply({"articles": seen[:1], "count": len(seen), "next_page": None})
            return self._page("articles", seen, path, query)
        if path == "/api/v2/macros":
            return self._page("macros", [*self.macros.values()], path, query)
        if path == "/api/v2/brands":
            return self._page("brands", self.brands, path, query)
        if path == "/api/v2/users/me":
            return Reply({"user": {"id": AGENT, "name": NAMES[AGENT], "role": self.role}})
        if path == "/api/v2/tickets/count":
            return Reply({"count": {"value": sum(bool(self._live(n)) for n in self.tickets)}})
        if path == "/api/v2/incremental/tickets/cursor":
            return self._export(query)
        match = re.fullmatch(r"/api/v2/tickets/(\d+)(?:/(comments|conversation_log))?", path)
        if not (match and (case := self._live(match[1]))):
            return Reply({"error": "RecordNotFound"}, 404)
        if match[2] == "comments":
            return self._comments(case, path, query)
        if match[2]:
            return self._page("events", self.logs.get(case.id, []), path, query)
        if request.method == "PUT":
            if "write" not in self.scopes.get(given, "write"):
                return Reply({"error": "Forbidden"}, 403)
            if case.status == "closed":
                return Reply({"error": "RecordInvalid"}, 422)
            comment = request.json["ticket"]["comment"]
            self._write(case.id, comment["html_body"], comment.get("public", True))
        return Reply({"ticket": self._fields(case)})

    def _fields(self, case):
        return {
            "id": case.id,
            "subject": case.subject,
            "description": plain(case.messages[0].html),
            "requester_id": CUSTOMER,
            "status": case.status,
            "via": {"channel": "email"},
            "created_at": iso(case.messages[0].at),
            "updated_at": iso(case.updated),
            **case.fields,
        }

    def _export(self, query):
        if "cursor" in query:
            start = int(query["cursor"])
        elif int(query["start_time"]) > time.time() - 60:
            return Reply({"error": "InvalidValue", "description": "StartTimeTooRecent"}, 422)
        else:
            start = sum(t["updated_at"] < iso(int(query["start_time"])) for t in self.stream)
        end = min(start + self.export_size, len(self.stream))
        ended, tickets = end == len(self.stream), self.stream[start:end]
        after = str(end) if tickets else None
        return Reply({"tickets": tickets, "after_cursor": after, "end_of_stream": ended})

    def _comments(self, case, path, query):
        comments = [
            {
                "id": case.id * 1000 + number,
                "type": "Comment",
                "author_id": message.author,
                "body": plain(message.html),
                "html_body": message.html,
                "public": message.public,
                "created_at": iso(message.at),
                **message.fields,
            }
            for number, message in enumerate(case.messages)
        ]
        reply = self._page("comments", comments, path, query)
        if query.get("include") == "users":
            authors = {comment["author_id"] for comment in reply.body["comments"]} - {-1}
            reply.body["users"] = [
                {"id": n, "name": NAMES[n], "role": "agent" if n == AGENT else "end-user"}
                for n in authors
            ]
        return reply

    def _grant(self, form):
        wanted = {"grant_type": "client_credentials", "client_id": "app", "client_secret": "s3cr3t"}
        if any(form.get(name) != [value] for name, value in wanted.items()):
            return Reply({"error": "invalid_client"}, 401)
        token = f"t0k3n-{len(self.tokens)}"
        self.tokens[f"Bearer {token}"] = self.uses_per_token
        self.scopes[f"Bearer {token}"] = form["scope"][0]
        return Reply({"access_token": token})

    def _accepts(self, header):
        if header in self.tokens:
            self.tokens[header] -= 1
            return self.tokens[header] >= 0
        return header == basic("al@example.com/token", "k3y")

    def _page(self, key, entries, path, query):
        start = int(query.get("page[after]", 0))
        end = start + self.page_size
        meta = {"has_more": end < len(entries), "after_cursor": str(end)}
        links = {"next": f"{self.url}{path}?{urlencode({**query, 'page[after]': end})}"}
        return Reply({key: entries[start:end], "meta": meta, "links": links})


def _is_public(article):
    return not (article["draft"] or article["user_segment_id"] or article["user_segment_ids"])
