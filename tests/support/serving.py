"""Real servers on loopback: in a thread, which shares the loaded models, or as a process."""

import json
import re
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx

from caselore import Caselore
from caselore.core.home import Home
from caselore.core.settings.serving import ServerSettings
from caselore.server.application import listen, make_server
from caselore.server.keys import Keys

from support.homes import COMMAND
from support.waiting import wait_until

PATIENCE = 120
TOKEN = "the-token-of-every-test"
SIGN_IN = "sign-in fails after an upgrade"
SIGN_IN_ARTICLE = "help/sign-in/after-upgrade.md"
REFUNDS_NOTE = "help/internal/refunds.md"


def events_of(lines):
    """The (name, data) of each server-sent event, as its lines arrive."""
    for line in lines:
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


def refusal(response):
    """An error's status and code, once its shape is checked."""
    (error,) = response.json().values()
    assert list(response.json()) == ["error"] and list(error) == ["code", "message"]
    return response.status_code, error["code"]


class Client(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE, verify=False)

    def call(self, route, **body):
        return self.post(f"/v1/{route}", json=body)

    def ok(self, route, **body):
        response = self.call(route, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def streaming(self, question, **body):
        return self.stream("POST", "/v1/ask", json={"question": question, "stream": True, **body})


class Server(ExitStack):
    def __init__(self, url, home):
        super().__init__()
        self.url, self.home = url, home
        self.keys = self.enter_context(closing(Keys(Home(home))))
        self.anyone, self.owner = self.client(None), self.client(TOKEN)

    def client(self, key):
        return self.enter_context(Client(self.url, key))

    def key(self, name, **options):
        return self.keys.create(name, **options)[0]

    def user(self, name, **options):
        return self.client(self.key(name, **options))

    def wait_until_ready(self):
        wait_until(lambda: self.anyone.get("/readyz").status_code == 200, PATIENCE)


@contextmanager
def serving(home, *, exposed=False, ready=True, settings=None, **server_settings):
    chosen = ServerSettings(port=0, **server_settings)
    with listen(chosen) as listener, closing(Keys(Home(home))) as keys:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        lore = Caselore(home, settings=settings)
        uvicorn = make_server(lore, chosen, keys, exposed=exposed, token=TOKEN)
        thread = threading.Thread(target=uvicorn.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with Server(url, home) as server:
                if ready:
                    server.wait_until_ready()
                yield server
        finally:
            uvicorn.should_exit = True
            thread.join(PATIENCE)


@contextmanager
def serving_process(home, *flags):
    """`caselore serve`. The server has `.process`, whose stderr is a pipe."""
    command = [COMMAND, "serve", "--home", str(home), "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = process.stderr.readline()
            url = re.search(r"http://\S+", announced)
            assert url, announced
            with Server(url[0], home) as server:
                server.process = process
                server.wait_until_ready()
                yield server
        finally:
            process.kill()


def model_at(endpoint):
    return {"llm": {"model": "scripted", "endpoint": f"{endpoint.url}/v1"}}
