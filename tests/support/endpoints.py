"""A scripted HTTP server on loopback, for failures and for services that cannot be reached."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """The body is text, bytes, a dict to send as JSON, or a generator of text to stream."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256  # past it, a client waits a second before it tries again


@contextmanager
def scripted_server(respond):
    """Serve `respond(Request) -> Reply`. The server has `.url`, and `.requests` so far."""

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            request = Request(self.command, self.path, self.headers, body)
            server.requests.append(request)
            reply = respond(request)
            body, headers = reply.body, dict(reply.headers)
            if isinstance(body, dict):
                body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
            with suppress(ConnectionError):  # clients that time out hang up
                self.send_response(reply.status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in [body] if isinstance(body, str | bytes) else body:
                    self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

        do_GET = do_POST = do_HEAD = handle_request

        def log_message(self, *_):
            pass

    server = _Server(("127.0.0.1", 0), Handler)
    server.posts = lambda: [request for request in server.requests if request.method == "POST"]
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def chat_stream(pieces, finish="stop", field="content"):
    """An OpenAI-style streamed chat reply."""

    def event(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
        return f"data: {json.dumps({**chunk, 'choices': [choice]})}\n\n"

    def events():
        for piece in pieces:
            yield event({"role": "assistant", field: piece})
        yield event({}, finish)
        yield "data: [DONE]\n\n"

    return Reply(events(), headers={"Content-Type": "text/event-stream"})


def chat_only(respond):
    """A language model's endpoint that cannot be asked for its window."""
    return lambda request: respond(request) if request.method == "POST" else Reply("", 404)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def refusal_of_reasoning_model(request):
    """The 400 that OpenAI's reasoning models give for an older parameter, else None."""
    if "max_tokens" in request.json:
        message = (
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    elif request.json.get("temperature", 1) != 1 or "top_p" in request.json:
        message = "Unsupported value: 'temperature' does not support 0 with this model."
    else:
        return None
    return Reply({"error": {"message": message, "type": "invalid_request_error"}}, 400)
