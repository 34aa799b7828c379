"""A Confluence Cloud site, as Atlassian's reference describes it. It lists two entries a page."""

import base64
import re
from urllib.parse import parse_qs, urlencode, urlsplit

from support.endpoints import Reply

EMAIL, TOKEN = "al@example.com", "c0nfluence-t0k3n"
SPACES = [
    {"id": "1", "key": "HR", "name": "People", "type": "global"},
    {"id": "2", "key": "~al", "name": "Al", "type": "personal"},
    {"id": "3", "key": "SUP", "name": "Support", "type": "global"},
]


class Confluence:
    def __init__(self):
        self.content, self.faults, self.is_down = {}, {}, False
        self.readers = {}  # by id: ("user" or "group", name)
        self.hidden = set()  # from the token's user
        self.not_indexed = set()  # the search lags behind

    def page(self, number, title, body, *, parent=None, space="3", kind="page", labels=()):
        number, parent = str(number), parent and str(parent)
        version = self.content.get(number, {}).get("version", {}).get("number", 0) + 1
        self.content[number] = {
            "id": number,
            "type": kind,
            "status": "current",
            "title": title,
            "spaceId": space,
            "parentId": parent,
            "parentType": parent and self.content[parent]["type"],
            "version": {"number": version, "createdAt": f"2026-03-0{version}T09:00:00.000Z"},
            "body": {"storage": {"representation": "storage", "value": body}},
            "labels": labels,
            "_links": {"webui": f"/spaces/SUP/pages/{number}/{title.replace(' ', '+')}"},
        }

    def __call__(self, request):
        for piece, replies in self.faults.items():
            if piece in request.path and replies:
                return replies.pop(0)
        if self.is_down:
            return Reply("Down", 503)
        pair = base64.b64encode(f"{EMAIL}:{TOKEN}".encode()).decode()
        if request.headers.get("Authorization") != f"Basic {pair}":
            return Reply({"message": "Unauthorized"}, 401)
        address = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        return self._respond(address.path.partition("/wiki")[2], query)

    def _respond(self, path, query):
        visible = {n: c for n, c in self.content.items() if n not in self.hidden}
        statuses = query.get("status", "current,archived").split(",")
        pages = [c for c in visible.values() if c["type"] == "page" and c["status"] in statuses]
        if path == "/api/v2/spaces":
            return _paged(SPACES, path, query)
        if match := re.fullmatch(r"/api/v2/spaces/(\d+)/pages", path):
            listed = [{**page, "body": {}} for page in pages if page["spaceId"] == match[1]]
            return _paged(listed, path, query)
        if path == "/api/v2/pages" and query["body-format"] == "storage":
            return _paged([p for p in pages if p["id"] in query["id"].split(",")], path, query)
        if path == "/rest/api/content/search":
            space = next(s["id"] for s in SPACES if f'space="{s["key"]}"' in query["cql"])
            found = [p for p in pages if p["spaceId"] == space and p["id"] not in self.not_indexed]
            return _paged([self._searched(page, query["expand"]) for page in found], path, query)
        match = re.fullmatch(r"/rest/api/content/(\d+)/restriction/byOperation/read", path)
        if match and match[1] in visible:
            return Reply(self._read_restriction(match[1]))
        match = re.fullmatch(r"/api/v2/pages/(\d+)/labels", path)
        if match and match[1] in visible:
            names = visible[match[1]]["labels"]
            return _paged([{"id": name, "name": name} for name in names], path, query)
        match = re.fullmatch(r"/api/v2/(\w+)s/(\d+)", path)
        if match and visible.get(match[2], {}).get("type") == match[1]:
            return Reply({**visible[match[2]], "body": {}})
        return Reply({"errors": [{"status": 404}]}, 404)

    def _searched(self, page, expand):
        labels = {"results": [{"prefix": "global", "name": name} for name in page["labels"]]}
        restrictions = {"read": self._read_restriction(page["id"])}
        expanded = {"restrictions": restrictions, "metadata": {"labels": labels}}
        return {"id": page["id"], **{k: v for k, v in expanded.items() if k in expand}}

    def _read_restriction(self, number):
        kind, name = self.readers.get(number, (None, None))
        lists = {who: {"results": [{"name": name}] * (who == kind)} for who in ("user", "group")}
        return {"operation": "read", "restrictions": lists}


def _paged(entries, path, query):
    end = int(query.get("cursor", 0)) + 2
    following = f"{'/wiki' * ('v2' in path)}{path}?{urlencode({**query, 'cursor': end})}"
    links = {"next": following} if end < len(entries) else {}
    return Reply({"results": entries[end - 2 : end], "_links": links})
