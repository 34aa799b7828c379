"""A public help centre with a sitemap."""

import hashlib
import re

from support.endpoints import Reply
from support.helpdesks.base import (
    Scripted,
)


class WebSite(Scripted):
    """Its sitemap is an index of sitemaps that list two pages each."""

    def __init__(self):
        super().__init__()
        self.pages, self.also_listed, self.robots = {}, [], ""
        self.sent, self.gives_etags = [], True
        self.for_unknown = lambda path: Reply("Not found", 404)

    def page(self, path, title, text):
        self.pages[path] = f"<h1>{title}</h1><p>{text}</p>"

    def respond(self, request, path, query):
        listed = [*(self.url + page for page in self.pages), *self.also_listed]
        if path == "/robots.txt":
            return Reply(self.robots, 200 if self.robots else 404)
        if path == "/sitemap.xml":
            parts = [f"{self.url}/part-{n}.xml" for n in range(0, len(listed), 2)]
            return Reply(sitemap(parts, "sitemapindex", "sitemap"))
        if match := re.fullmatch(r"/part-(\d+)\.xml", path):
            return Reply(sitemap(listed[int(match[1]) :][:2]))
        if path not in self.pages:
            return self.for_unknown(path)
        etag = f'"{hashlib.sha256(self.pages[path].encode()).hexdigest()}"'
        if request.headers.get("If-None-Match") == etag:
            return Reply(status=304)
        self.sent.append(path)
        head = f'<meta name="csrf-token" content="{len(self.sent)}">'
        body = f"<html><head>{head}</head><body><main>{self.pages[path]}</main></body></html>"
        headers = {"Content-Type": "text/html; charset=utf-8"}
        return Reply(body, headers=headers | ({"ETag": etag} if self.gives_etags else {}))


def sitemap(addresses, root="urlset", entry="url"):
    entries = "".join(
        f"<{entry}><loc>{address}</loc><lastmod>2026-02-03</lastmod></{entry}>"
        for address in addresses
    )
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
