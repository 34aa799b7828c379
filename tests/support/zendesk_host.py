"""Zendesk's ticket page around an app, as the Apps framework's reference describes it.

The app is served from its zip file, on another origin than the page, and talks to it by messages.
"""

import json
import mimetypes
import zipfile
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

from support.endpoints import Reply, scripted_server

SDK = "https://static.zdassets.com/zendesk_app_framework_sdk/2.0/zaf_sdk.min.js"
_CLIENT = """
const ZAFClient = {init() {
  const waiting = [], handlers = {};
  addEventListener("message", ({data}) => data.event
    ? handlers[data.event]?.()
    : waiting[data.number][data.failed ? 1 : 0](data.result));
  const send = (method) => (...given) => new Promise((...settle) =>
    parent.postMessage({method, given, number: waiting.push(settle) - 1}, "*"));
  const on = (event, handler) => { handlers[event] = handler; };
  return {get: send("get"), invoke: send("invoke"), request: send("request"), on};
}};
"""
_PAGE = """<div id="editor" contenteditable></div><iframe width="320" src="APP"></iframe><script>
let ticket = TICKET;
const frame = document.querySelector("iframe");
const methods = {
  get: (paths) => Object.fromEntries(paths.map((p) => [p, ticket[p.replace("ticket.", "")]])),
  invoke(name, value) {
    if (name === "resize") frame.style.height = value.height;
    else if (name === "ticket.editor.insert") editor.innerHTML += value;
    else throw {message: `no action ${name}`};
  },
  async request(options) {
    const reply = await fetch("/proxy", {method: "POST", body: JSON.stringify(options)});
    const responseText = await reply.text();
    if (!reply.ok) throw {status: reply.status, responseText};
    return options.dataType === "text" ? responseText : JSON.parse(responseText);
  },
};
addEventListener("message", async ({data: {method, given, number}, source}) => {
  try { source.postMessage({number, result: await methods[method](...given)}, "*"); }
  catch (result) { source.postMessage({number, result, failed: true}, "*"); }
});
function add(entry) {
  ticket.conversation.push(entry);
  frame.contentWindow.postMessage({event: "ticket.conversation.changed"}, "*");
}
</script>"""


def entry(role, content, channel="email"):
    message = {"content": content, "contentType": "text/html"}
    return {"author": {"role": role}, "channel": {"name": channel}, "message": message}


class Host:
    """`routes` gives the loopback address at which the proxy finds each public one."""

    def __init__(self):
        self.files, self.key, self.routes, self.ticket, self.forwarded = {}, None, {}, {}, []
        self.requester = {"id": 3601, "name": "Priya Nair"}

    def install(self, package, key=None):
        with zipfile.ZipFile(package) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.manifest, self.key = json.loads(self.files["manifest.json"]), key

    def open(self, page, subject, *conversation, status="open", brand="Fernwick", **custom):
        """Show a ticket, with `custom` fields by their labels, and give the app's frame."""
        self.ticket = {"id": 7, "subject": subject, "description": "", "status": status}
        self.ticket |= {"requester": self.requester, "conversation": conversation}
        self.ticket["brand"] = {"id": 1, "name": brand, "subdomain": brand.lower()}
        self.ticket["ticketFields"] = [{"name": "priority", "label": "Priority"}]
        for number, (label, value) in enumerate(custom.items()):
            self.ticket["ticketFields"].append({"name": f"custom_field_{number}", "label": label})
            self.ticket[f"customField:custom_field_{number}"] = value
        page.goto(self.url)
        return page.frame_locator("iframe")

    def page(self, request):
        if request.path == "/proxy":
            return self._forward(request.json)
        app = f"{self.app_origin}/{self.manifest['location']['support']['ticket_sidebar']['url']}"
        ticket = json.dumps(self.ticket).replace("<", "\\u003c")
        page = _PAGE.replace("APP", app).replace("TICKET", ticket)
        return Reply(page, headers={"Content-Type": "text/html; charset=utf-8"})

    def asset(self, request):
        name = request.path.lstrip("/")
        if name == "sdk.js":
            return Reply(_CLIENT, headers={"Content-Type": "text/javascript"})
        if name not in self.files:
            return Reply(status=404)
        body = self.files[name].replace(SDK.encode(), b"/sdk.js")
        return Reply(body, headers={"Content-Type": mimetypes.guess_type(name)[0]})

    def _forward(self, options):
        address = urlsplit(options["url"])
        (secret,) = self.manifest["parameters"]
        may_fill = secret["secure"] and address.hostname in self.manifest["domainWhitelist"]
        headers = {"Content-Type": options["contentType"], **options["headers"]}
        if options.get("secure") and may_fill and "header" in secret["scopes"]:
            placeholder = "{{setting." + secret["name"] + "}}"
            headers = {name: text.replace(placeholder, self.key) for name, text in headers.items()}
        self.forwarded.append((address.path, options["data"]))
        if address.hostname not in self.routes:
            return Reply("Bad gateway", 502)
        url = self.routes[address.hostname] + address.path
        reply = httpx.post(url, headers=headers, content=options["data"], timeout=120)
        return Reply(reply.content, reply.status_code)


@contextmanager
def zendesk_host():
    host = Host()
    with scripted_server(host.page) as page, scripted_server(host.asset) as assets:
        host.url, host.app_origin = page.url, assets.url
        yield host
