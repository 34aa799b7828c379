"""Flows, schedules and Dask, on one real Prefect server: the one that a schedule starts."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import psutil
import pytest

from caselore import Caselore, CaseloreError
from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.core.settings.operations import IngestSettings
from caselore.eval.gate import GateRefusedError
from caselore.pipelines.dask import ClusterWorkers
from caselore.pipelines.prefect.flows import run_as_flow
from caselore.pipelines.prefect.schedule import _deployments
from caselore.pipelines.steps import wants_flow
from caselore.retrieval.knowledge import LiveKnowledge
from caselore.state.runs import editing_records

from support.endpoints import Reply, free_port, scripted_server
from support.helpdesks import Zendesk
from support.homes import COMMAND, DEMO, files_holding, run_process, write_lines
from support.operations import SECRET, edit, help_centre
from support.waiting import wait_until

pytestmark = pytest.mark.slow

wait_for_prefect = partial(wait_until, seconds=240, pause=0.1)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    home, kb, log = folder / "home", folder / "kb", folder / "log"
    lore = help_centre(home, kb)
    edit(kb / "rota.md", "Printing needs a wombat.")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    environment |= {"PREFECT_HOME": str(folder / "client"), "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    options = ["--every", "10s", "--timezone", "Europe/Berlin", "--port", "0", "--home", home]
    with log.open("w") as output:
        process = subprocess.Popen(
            [COMMAND, "schedule", *options], stdout=output, stderr=output, env=environment
        )

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"UI is at (http://127\.0\.0\.1:\d+)", log.read_text())

    try:
        ui = wait_for_prefect(address)[1]
        password = re.search(r"password is (\S+)", log.read_text())[1]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PREFECT_API_AUTH_STRING", password)
            yield SimpleNamespace(
                lore=lore, home=home, log=log, process=process, ui=ui, api=f"{ui}/api",
                sign_in=tuple(password.split(":")),
            )  # fmt: skip
    finally:
        process.terminate()
        process.wait()


def post(served, path, **body):
    send = partial(httpx.post, f"{served.api}/{path}", json=body, auth=served.sign_in, timeout=60)
    while (reply := send()).status_code == 503:
        time.sleep(0.2)  # its SQLite database is busy
    return reply.raise_for_status().json()


def listed(served, what, **filters):
    return post(served, f"{what}/filter", **filters)


def newest_run(served):
    return listed(served, "flow_runs", sort="END_TIME_DESC", flow_runs=FINISHED, limit=1)[0]


def tasks_of(served, flow_run):
    runs = listed(served, "task_runs", flow_runs={"id": {"any_": [flow_run["id"]]}})
    return [(run["name"].rpartition("-")[0], run["state_type"]) for run in runs]


def recorded_text(served):
    with closing(sqlite3.connect(served.home / "prefect" / "prefect.db")) as db:
        return "\n".join(db.iterdump())


FINISHED = {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}}


def test_schedule_fires_and_publishes_an_edited_article(served):
    wait_for_prefect(lambda: served.lore.search("wombat", mode="bm25"))
    summary = wait_for_prefect(lambda: listed(served, "artifacts", sort="CREATED_DESC"))[-1]
    deployments = {d["entrypoint"].rpartition(".")[2]: d for d in listed(served, "deployments")}
    for deployment in deployments.values():  # or it would fire all through the other tests
        post(served, f"deployments/{deployment['id']}/pause_deployment")
    figures = {row["what"]: row["value"] for row in json.loads(summary["data"])}
    assert (figures["changed"], figures["published"]) == ("1", "True")
    assert set(deployments) == {"ingest", "prune", "report", "backtest"}
    times = deployments["ingest"]["schedules"][0]["schedule"]
    assert (times["interval"], times["timezone"]) == (10, "Europe/Berlin")
    assert "<html" in httpx.get(served.ui, follow_redirects=True).text
    shown = httpx.post(f"{served.api}/deployments/filter").raise_for_status()
    assert served.sign_in[1] not in shown.text
    one = f"{served.api}/deployments/{shown.json()[0]['id']}"
    assert httpx.patch(one, json={"entrypoint": "other.py:run"}).status_code == 401
    assert httpx.post(f"{one}/create_flow_run", json={}).status_code == 401
    assert "already serving" in run_process("schedule", "--home", served.home, code=1).stderr


@pytest.mark.parametrize(("hours_ago", "due_in_hours"), [(20, 4), (30, 0)])
def test_restart_keeps_the_next_sync_and_the_deployments(
    home, monkeypatch, hours_ago, due_in_hours
):
    given = {"sources": {"kb": {"paths": ["kb"]}}, "schedule": {"every": "1d"}}
    settings, now = load_settings(home / "none.toml", given), datetime.now(UTC)
    Home(home).create()
    with editing_records(Home(home)) as records:
        records["sources"]["kb"] = {"last_success": (now - timedelta(hours=hours_ago)).isoformat()}
    first = next(_deployments(Home(home), settings))
    monkeypatch.setattr("socket.gethostname", lambda: "a-new-container")
    second = next(_deployments(Home(home), settings))
    due = second.schedules[0].schedule.anchor_date
    assert (round((due.timestamp() - now.timestamp()) / 3600), second.name) == (
        due_in_hours,
        first.name,
    )


def test_deployments_prune_and_report_one_after_the_other(served, tmp_path):
    question = {"_id": "1", "text": "zanzibar money back", "relevant": ["help/refunds.md"]}
    labels = write_lines(tmp_path / "labels.jsonl", [question])
    old = {"text": "They paid by cheque.", "created_at": "2001-01-01T00:00:00Z", "kind": "episodic"}
    served.lore.memory.import_records("acme", [old])
    settings = f'[quality]\ndataset = "{labels}"\ngate = false\n[memory]\nepisode_days = 30'
    edit(served.home / "caselore.toml", settings)
    started = [
        post(served, f"deployments/{d['id']}/create_flow_run", state={"type": "SCHEDULED"})["id"]
        for d in listed(served, "deployments")
        if d["entrypoint"].endswith(("prune", "report"))
    ]

    def finished():
        only = {**FINISHED, "id": {"any_": started}}
        runs = listed(served, "flow_runs", flow_runs=only, sort="START_TIME_ASC")
        return len(runs) == 2 and runs

    first, second = wait_for_prefect(finished)
    assert {first["state_type"], second["state_type"]} == {"COMPLETED"}, served.log.read_text()
    assert first["end_time"] <= second["start_time"]
    assert (served.lore.memory.count("acme"), len(served.lore.reports())) == (0, 1)


def test_configured_server_records_a_quiet_ingest_without_its_text(served, small, articles):
    edit(articles / "vault.md", "It is logged.")
    done = run_process("ingest", "--json", env={**os.environ, "PREFECT_API_URL": served.api})
    assert json.loads(done.stdout)["changed"] == 1
    assert all(re.match("Reading|Embedding", line) for line in done.stderr.splitlines())
    flow_run = newest_run(served)
    assert (flow_run["state_type"], flow_run["parameters"]) == ("COMPLETED", {})
    wanted = {(name, "COMPLETED") for name in ("read-help", "embed", "quality-gate", "publish")}
    wait_for_prefect(lambda: wanted < set(tasks_of(served, flow_run)))
    assert "read-help" in recorded_text(served)
    assert SECRET not in recorded_text(served)


@pytest.mark.parametrize("error", [GateRefusedError("Recall fell.", SECRET), KeyError(SECRET)])
def test_error_leaves_a_flow_as_it_was_raised_and_prefect_never_sees_it(served, home, error):
    settings, calls = load_settings(home, {"ingest": {"prefect_url": served.api}}), []

    def fail():
        calls.append(None)
        raise error

    with pytest.raises(type(error)) as raised:
        run_as_flow("trial", settings, lambda step: step("fail", fail))
    assert (raised.value, len(calls)) == (error, 1)
    flow_run = newest_run(served)
    assert flow_run["state_type"] == "FAILED"
    logs = {"flow_run_id": {"any_": [flow_run["id"]]}}
    wait_for_prefect(lambda: "Finished in state" in str(listed(served, "logs", logs=logs)))
    assert SECRET not in recorded_text(served)


def test_scheduled_sync_retries_an_outage_but_not_a_refusal(served, small, home, webhook):
    from caselore.pipelines.prefect.scheduled import sync_with_retries

    def scheduled_sync():
        chosen = {"ingest": {"prefect_url": served.api}, "schedule": {"retry_seconds": 0.05}}
        settings = load_settings(home / "caselore.toml", chosen)
        desk.requests.clear()
        return run_as_flow("ingest", settings, lambda _: sync_with_retries(Home(home), settings))

    account = Zendesk()
    account.article(1, "Leave", "<p>Ask your manager.</p>")
    with scripted_server(account) as desk:
        small.add_source("zd", desk.url, type="zendesk", retries=0)
        account.faults["articles"] = [Reply("Oops", 500)] * 2
        assert (scheduled_sync().added, len(desk.requests), webhook.requests) == (1, 3, [])
        account.faults["articles"] = [Reply("Oops", 500)] * 4
        assert (scheduled_sync().unreachable, len(webhook.requests)) == (["zd"], 1)
        account.articles.clear()
        with pytest.raises(CaseloreError, match="would remove"):
            scheduled_sync()
        assert len(desk.requests) == 1


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from distributed import Client, LocalCluster

    options = {"dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **options) as started,
        Client(started, set_as_default=False) as client,
    ):
        yield client


def contents(home):
    snapshot = LiveKnowledge(Home(home)).current().snapshot
    rows = snapshot.query("SELECT chunk_id, text, vector FROM snapshot.chunks")
    return [row[:2] for row in rows], np.array([row[2] for row in rows])


@pytest.mark.release
def test_dask_gives_the_single_process_result_also_when_a_worker_is_killed(
    served, cluster, tmp_path
):
    options = {"name": "help", "exclude": ["*.html"]}
    Caselore(tmp_path / "alone").ingest(DEMO / "articles", **options)
    chunks, vectors = contents(tmp_path / "alone")
    address, killed = cluster.scheduler.address, []

    def kill_a_busy_worker(stage, *_):
        if stage.startswith("Reading") and not killed:
            busy = [worker for worker, tasks in cluster.processing().items() if tasks]
            killed.extend(cluster.run(os.getpid, workers=busy[:1] or None).values())
            os.kill(killed[0], signal.SIGKILL)

    for name, server, progress in (
        ("direct", None, kill_a_busy_worker),
        ("flow", served.api, lambda *_: None),
    ):
        settings = {"ingest": {"dask_scheduler": address, "prefect_url": server}}
        lore = Caselore(tmp_path / name, settings=settings)
        assert lore.ingest(DEMO / "articles", progress=progress, **options).failed == ()
        found_chunks, found_vectors = contents(tmp_path / name)
        assert found_chunks == chunks
        np.testing.assert_allclose(found_vectors, vectors, atol=1e-5)
    assert killed[0] not in cluster.run(os.getpid).values()
    batches, flow_run = (
        {("read-batch", "COMPLETED"), ("embed-batch", "COMPLETED")},
        newest_run(served),
    )
    wait_for_prefect(lambda: batches < set(tasks_of(served, flow_run)))
    assert "geofence" not in recorded_text(served).lower()


def test_a_result_that_takes_seconds_to_send_arrives(cluster):
    class Large:
        def __reduce__(self):
            time.sleep(1.5)
            return str, ("arrived",)

    settings = IngestSettings(dask_scheduler=cluster.scheduler.address)
    with ClusterWorkers(settings, in_flow=False) as workers:
        assert list(workers._map("read-batch", lambda _: Large(), [None])) == ["arrived"]


def test_cluster_that_is_down_is_needed_only_when_something_changed(small, articles, home):
    settings = {"dask_scheduler": f"tcp://127.0.0.1:{free_port()}", "dask_wait_seconds": 0.5}
    lore = Caselore(home, settings={"ingest": settings})
    assert lore.ingest().unchanged == 4
    edit(articles / "rota.md", "wombat")
    with pytest.raises(CaseloreError, match=r"Dask cluster at .* cannot be reached"):
        lore.ingest()


def test_stopping_the_schedule_stops_its_server_quietly(served):
    children = psutil.Process(served.process.pid).children(recursive=True)
    served.process.send_signal(signal.SIGTERM)
    assert served.process.wait(120) == 0
    assert psutil.wait_procs(children, 60)[1] == []
    assert not re.search("Traceback|Warning|ERROR", served.log.read_text()), served.log.read_text()
    assert files_holding(served.home / "prefect", SECRET) == []
    assert files_holding(served.home / "prefect", served.sign_in[1]) == []


def test_prefect_flag_needs_no_server_and_keeps_a_refusals_exit_code(served, small, articles):
    for file in list(articles.iterdir())[1:]:
        file.unlink()
    folder = served.home / "prefect"  # its database exists, which saves the time to make one
    done = run_process(
        "ingest", "--prefect", code=4, env={**os.environ, "PREFECT_HOME": str(folder)}
    )
    assert re.fullmatch(r"Error: This run would remove 3 of the 4 [^\n]*\n", done.stderr)
    assert "would remove 3 of the 4" in recorded_text(served)


def test_prefect_server_that_is_down_is_one_sentence(small, home):
    lore = Caselore(home, settings={"ingest": {"prefect_url": f"http://127.0.0.1:{free_port()}"}})
    with pytest.raises(CaseloreError, match=r"The Prefect server at .* cannot be used"):
        lore.ingest()
    assert small.status()["last_run"]["outcome"] == "failed"


def test_server_in_the_active_prefect_profile_counts_as_configured(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    settings, profiles = load_settings(tmp_path), Path(tmp_path, "profiles.toml")
    assert not wants_flow(settings)
    profiles.write_text('active = "a"\n[profiles.a]\nPREFECT_API_URL = "http://a.example/api"')
    assert wants_flow(settings)
    monkeypatch.setenv("PREFECT_PROFILE", "b")
    assert not wants_flow(settings)


@pytest.mark.parametrize(
    ("key", "value"),
    [("cron", "3am"), ("cron", "0 3 31 2 *"), ("every", "0h"), ("timezone", "Mars/Olympus")],
)
def test_wrong_time_is_explained(home, key, value):
    with pytest.raises(CaseloreError, match=rf"schedule\.{key} is wrong \(give"):
        Caselore(home, settings={"schedule": {key: value}})
