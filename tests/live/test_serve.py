"""`looplag serve` on two Node services, scraped by a real Prometheus."""

import bisect
import http.client
import json
import math
import os
import re
import signal
import socket
import subprocess
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest
from harness import BUILD, LOOPLAG, NODE, PATIENCE_S, ROOT, TARGETS, Processes, looplag, report, wait_until

UNIT = BUILD / "share" / "looplag@.service"
NOBODY = 65534


def request(address, path, method="GET", headers=None):
    connection = http.client.HTTPConnection(address, timeout=PATIENCE_S)
    try:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return SimpleNamespace(
            status=response.status, headers=response.headers, text=response.read().decode()
        )
    finally:
        connection.close()


def as_in_the_unit():
    """A prefix for a command: not root, and with the unit's capabilities alone."""
    names = re.search(r"^AmbientCapabilities=(.*)", UNIT.read_text(), re.MULTILINE)[1].split()
    capabilities = ",".join(["-all", *("+" + name.removeprefix("CAP_").lower() for name in names)])
    sets = [f"--{kind}={capabilities}" for kind in ("inh-caps", "ambient-caps", "bounding-set")]
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--no-new-privs", *sets]


class Exporter:
    def __init__(self, processes, name, prefix=()):
        self.target = processes.target(NODE, TARGETS / "exported.js")
        self.recording = processes.directory / f"{name}.jsonl"
        self.recording.touch()
        os.chown(self.recording, NOBODY, NOBODY)
        argv = [*prefix, LOOPLAG, "serve", self.target.pid, "--listen", "127.0.0.1:0", "-o", self.recording]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}
        self.process = processes.start(*argv, stdout=subprocess.PIPE, text=True, env=environment)
        self.address = urlsplit(self.process.stdout.readline().split()[-1]).netloc
        self.counters = {}

    def scrape(self):
        """The series and their values. Every scrape also checks that no counter fell or vanished."""
        lines = request(self.address, "/metrics").text.splitlines()
        values = {line.rsplit(" ", 1)[0]: float(line.rsplit(" ", 1)[1]) for line in lines if line[0] != "#"}
        assert {name: before for name, before in self.counters.items() if values[name] < before} == {}
        self.counters = {
            name: value for name, value in values.items() if re.match(r"\w+_(total|bucket|count|sum)\b", name)
        }
        return values

    def total(self, metric, label=""):
        series = self.scrape().items()
        return sum(
            value for name, value in series if name.startswith(f"looplag_{metric}{{") and label in name
        )

    def observations_above(self, bound):
        buckets = {
            name.rsplit("le=")[-1]: n for name, n in self.scrape().items() if "delay_seconds_bucket" in name
        }
        return buckets['"+Inf"}'] - buckets[f'"{bound}"}}']

    def cut_recording(self, observed_s):
        """Keeps the intervals that add up to this much observed time."""
        kept, left_ns = [], observed_s * 1e9
        for line in self.recording.read_text().splitlines(keepends=True):
            event = json.loads(line)
            kept.append(line)
            for loop in event.get("loops", []):
                left_ns -= loop.get("observed_ns", event["end_ns"] - event["start_ns"])
            if left_ns < 1000:
                break
        assert left_ns == pytest.approx(0, abs=1000)
        self.recording.write_text("".join(kept))


class Prometheus:
    def __init__(self, processes, exporters):
        directory = processes.directory
        targets = [{"targets": [exporter.address for exporter in exporters]}]
        config = {
            "global": {"scrape_interval": "500ms", "scrape_timeout": "500ms"},
            "scrape_configs": [{"job_name": "looplag", "static_configs": targets}],
        }
        (directory / "prometheus.yml").write_text(json.dumps(config))
        log = directory / "prometheus.log"
        with log.open("w") as stderr:
            processes.start(
                "prometheus",
                f"--config.file={directory}/prometheus.yml",
                f"--storage.tsdb.path={directory}/tsdb",
                "--web.listen-address=127.0.0.1:0",
                stderr=stderr,
            )
        listening = re.compile(r'"Listening on" address=(\S+)\n')
        self.address = wait_until(lambda: listening.search(log.read_text()), "Prometheus to listen")[1]
        wait_until(lambda: request(self.address, "/-/ready").status == 200, "Prometheus to be ready")

    def query(self, expression):
        response = request(self.address, "/api/v1/query?" + urlencode({"query": expression}))
        assert response.status == 200, response.text
        values = [float(series["value"][1]) for series in json.loads(response.text)["data"]["result"]]
        return [value for value in values if not math.isnan(value)]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("serve")) as processes:
        first, second = Exporter(processes, "first"), Exporter(processes, "second", as_in_the_unit())
        prometheus = Prometheus(processes, [first, second])
        wait_until(lambda: first.total("loops") and second.total("loops"), "the loops")
        first.target.tell("spin", 600)
        second.target.ask("spin", 350)
        first.target.answer()
        yield SimpleNamespace(first=first, second=second, prometheus=prometheus)


def test_a_hang_shows_while_it_lasts_and_stuck_scrapers_change_nothing(fleet, tmp_path):
    exporter = fleet.second
    host, port = exporter.address.split(":")
    with Processes(tmp_path) as cleanup:
        for sent in [b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n" * 200] * 5:
            stuck = cleanup.enter_context(socket.socket())
            stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            stuck.connect((host, int(port)))
            stuck.sendall(sent)

        wait_until(lambda: exporter.total("blocked_seconds_total") > 0.3, "the fixture's stall")
        before = {name: exporter.total(name) for name in ("blocked_seconds_total", "stalls_total")}
        exporter.target.tell("hangUntil", tmp_path / "released")
        cleanup.callback(exporter.target.answer)
        cleanup.callback((tmp_path / "released").touch)
        wait_until(lambda: exporter.total("stall_age_seconds") > 0.3, "the stall's age")
        # The fixture's stall was shorter than this bound, so only the hang can be above it.
        wait_until(lambda: exporter.observations_above("0.75") > 0, "the hang to reach the histogram")
        # Named with the unit's capabilities, in the process of another user.
        wait_until(lambda: exporter.total("culprit_blocked_seconds", "hangUntil") > 0, "the culprit")

    wait_until(
        lambda: exporter.total("blocked_seconds_total") > before["blocked_seconds_total"] + 0.3,
        "the stall's end",
    )
    assert exporter.total("stalls_total") > before["stalls_total"]


def test_a_respawned_worker_adds_no_series(fleet):
    exporter = fleet.first

    def wait_for_loops(count):
        wait_until(lambda: exporter.total("loops") == count, f"{count} loops")
        return {name for name in exporter.scrape() if "culprit" not in name}

    alone = wait_for_loops(1)
    exporter.target.ask("startWorker")
    assert wait_for_loops(2) == alone
    exporter.target.ask("killWorker")
    assert wait_for_loops(1) == alone


def test_promtool_accepts_the_metrics(fleet):
    text = request(fleet.second.address, "/metrics").text
    result = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_http_gives_what_was_asked_for(fleet):
    address = fleet.first.address
    response = request(address, "/metrics", headers={"Accept": "application/openmetrics-text;version=1.0.0"})
    assert response.headers["Content-Type"].startswith("application/openmetrics-text")
    assert response.text.endswith("\n# EOF\n")
    assert request(address, "/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert request(address, "/metrics", "HEAD").status == 200
    assert request(address, "/metrics", "POST").status == 405
    assert request(address, "/other").status == 404


def test_a_port_in_use_is_one_clear_error(fleet):
    result = looplag("serve", fleet.first.target.pid, "--listen", fleet.first.address)
    assert result.returncode == 2
    assert "Address already in use. Choose another address with --listen." in result.stderr


@pytest.mark.parametrize(
    "address", ["", ":9464", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "::1:9464", "[]:1"]
)
def test_a_malformed_address_is_refused(fleet, address):
    result = looplag("serve", fleet.first.target.pid, "--listen", address)
    assert result.returncode == 2
    assert "is not a host and a port" in result.stderr


def test_every_query_of_the_dashboard_returns_data(fleet):
    wait_until(lambda: len(fleet.prometheus.query("looplag_loops")) == 2, "both exporters to be scraped")
    fleet.first.target.ask("spin", 50)
    fleet.first.target.ask("pool")

    dashboard = json.loads((ROOT / "share" / "grafana.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    variables = [variable for variable in dashboard["templating"]["list"] if variable["type"] == "query"]
    for variable in variables:
        queries.append(re.sub(r"label_values\((.*), (\w+)\)", r"count by (\2) (\1)", variable["query"]))
    for query in queries:
        expression = re.sub(r"\$\w+", ".*", query.replace("$__rate_interval", "1m"))
        wait_until(lambda expression=expression: fleet.prometheus.query(expression), expression)


def test_the_merged_percentiles_are_the_reports_within_a_bucket(fleet):
    """Ends the exporters, so it comes after every other test of them."""
    exporters, query = [fleet.first, fleet.second], fleet.prometheus.query
    wait_until(lambda: len(query("looplag_busy_seconds_total > 0.3")) == 2, "both stalls to be scraped")
    bounds = sorted({float(bound) for bound in re.findall(r'le="(.*?)"', "".join(fleet.first.scrape()))})
    for exporter in exporters:
        exporter.process.send_signal(signal.SIGTERM)
    assert [exporter.process.wait(PATIENCE_S) for exporter in exporters] == [0, 0]
    wait_until(lambda: query("up") == [0, 0], "the last scrapes")

    for exporter in exporters:
        [observed_s] = query(
            f'last_over_time(looplag_observed_seconds_total{{instance="{exporter.address}"}}[5m])'
        )
        exporter.cut_recording(observed_s)
    reported_ms = report(*(exporter.recording for exporter in exporters))["merged"]["delay_ms"]
    assert reported_ms["p999"] > 50
    for rank, name in [(0.5, "p50"), (0.99, "p99"), (0.999, "p999")]:
        [seconds] = query(
            f"histogram_quantile({rank}, sum by (le) (last_over_time(looplag_delay_seconds_bucket[5m])))"
        )
        assert abs(bisect.bisect(bounds, seconds) - bisect.bisect(bounds, reported_ms[name] / 1000)) <= 1, (
            name
        )


def test_each_alert_fires_for_the_instance_in_trouble():
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", ROOT / "share" / "alerts.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", ROOT / "tests" / "data" / "alerts_test.yml"], check=True)


def test_systemd_accepts_the_unit(tmp_path):
    unit = re.sub(r"^ExecStart=\S+", f"ExecStart={LOOPLAG}", UNIT.read_text(), flags=re.MULTILINE)
    assert not re.search(r"^(DynamicUser|RestrictSUIDSGID)=", unit, re.MULTILINE), "these block openat2"
    (tmp_path / "looplag@api.service").write_text(unit)
    (tmp_path / "api.service").write_text("[Service]\nExecStart=/bin/true\n")
    argv = ["systemd-analyze", "verify", "--man=no", tmp_path / "looplag@api.service"]
    result = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "looplag" not in result.stderr
