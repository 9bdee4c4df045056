"""A real `kosumi serve` on a free loopback port, and clients for it."""

import base64
import itertools
import json
import ssl
import subprocess
import sys
import time

import httpx
from websockets.sync.client import connect

_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Spares each client loading certificates.
PASSWORD = "correct horse"
PATIENCE = 240  # The first run on a machine compiles the engine and the kernel.
# Black walls off four columns and White five. White's A1 and Black's J1 are then left inside.
WALLS = [f"{column}{row}" for row in range(1, 10) for column in "DE"] + ["J1", "A1", "pass", "pass"]
# The right line is B9, J1, A7. After the wrong C9, White answers at A7.
PROBLEM = (
    "(;SZ[9]GN[Two stones]AW[aa][bc]AB[ab][bb][cc][bd]LB[aa:A][zz:B]TR[bc]C[Black to take both.]"
    "(;B[ba];W[ii](;B[ac]C[Correct])(;B[ee]C[Almost correct.]))(;B[ca];W[ac]C[No.]))"
)
_MAIN = "from kosumi.app.cli.main import main; main()"
# Workers that give way to live play would also be starved by the tests that run beside these.
_FOR_TESTS = """
from kosumi.app.studio import accounts, worker
worker.NICENESS_STEP, accounts.SCRYPT_COST = 0, 2**8
"""


class Server:
    def __init__(self, folder, *flags, as_shipped=False):
        self._code = _MAIN if as_shipped else _FOR_TESTS + _MAIN
        flags = flags if as_shipped else ("--max-seconds", PATIENCE, *flags)
        self.folder, self.rules, self._flags = folder, folder / "studio-rules", flags
        self.db, self.log, self.port = folder / "studio.db", folder / "log.txt", 0
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE)

    def start(self):
        """A restart takes the same port."""
        command = [sys.executable, "-c", self._code, "serve"]
        command += map(str, ["--db", self.db, "--port", self.port, *self._flags])
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.log.read_text()
        self.url, _, token = self.link.partition("/welcome?token=")
        self.port, self.owner = httpx.URL(self.url).port, Client(self, token)

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def user(self, name, role="player"):
        """A new user's client, with a token of its own."""
        self.owner.ok("POST", "users", {"name": name, "password": PASSWORD, "role": role})
        with Client(self) as browser:
            signed_in = browser.ok("POST", "session", {"name": name, "password": PASSWORD})
            browser.headers["X-CSRF-Token"] = signed_in["csrf"]
            return Client(self, browser.ok("POST", "tokens", {"label": "tests"})["token"])


class Client(httpx.Client):
    def __init__(self, server, token=None):
        self.token, self._server = token, server
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(
            base_url=f"{server.url}/api/",
            headers=headers,
            timeout=PATIENCE,
            limits=httpx.Limits(keepalive_expiry=1),  # Well before the server hangs up, at 5 s.
            trust_env=False,
            verify=_NO_TLS,
        )

    def ok(self, method, path, body=None, **more):
        response = self.request(method, path, json=body, **more)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def refused(self, status, method, path, body=None, **more):
        response = self.request(method, path, json=body, **more)
        assert response.status_code == status, response.text
        return response.json()

    def upload(self, *records, to="games", **fields):
        return self.ok("POST", to, files=as_files(*records), data=fields)

    def reviewed(self, record, **fields):
        (game,) = self.upload(record, **{"visits": 8} | fields)["games"]
        job = self.until(f"jobs/{game['job']}", lambda job: job["state"] in ("done", "failed"))
        assert job["state"] == "done", job
        return game["id"]

    def until(self, path, holds):
        deadline, pause = time.monotonic() + PATIENCE, 0.02
        while not holds(answer := self.ok("GET", path)):
            assert time.monotonic() < deadline, answer
            time.sleep(pause := min(2 * pause, 0.25))
        return answer

    def socket(self, match, query="", **options):
        address = f"ws://127.0.0.1:{self._server.port}/api/matches/{match}/socket{query}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        # With a full queue it would leave the server's pings unread, and be taken for dead.
        patient = {"max_queue": None, "open_timeout": PATIENCE, "proxy": None}
        return connect(address, **patient | {"additional_headers": headers} | options)


class Bench:
    """A new ruleset, and an editor's requests about it."""

    numbers = itertools.count()

    def __init__(self, studio, client, **options):
        self.client, self.name = client, f"bench{next(self.numbers)}"
        client.ok("POST", "rulesets", {"name": self.name} | options)
        self.path, self.folder = f"rulesets/{self.name}", studio.rules / self.name

    def save(self, file, text, base=""):
        return self.client.put(f"{self.path}/files/{file}", json={"text": text, "base": base})

    def ask(self, what, **body):
        return self.client.post(f"{self.path}/{what}", json=body)

    def ok(self, what, **body):
        return self.client.ok("POST", f"{self.path}/{what}", body)

    def read(self, file):
        return (self.folder / file).read_text()

    def problems(self, file, text):
        return self.ok("check", file=file, edits=[{"file": file, "text": text}])

    def changes(self, file, text, **more):
        """The conclusions that a save would change."""
        diff = self.ok("preview?tests=false", edits=[{"file": file, "text": text, **more}])["diff"]
        return [change["text"] for group in diff for change in group["changes"]]


def as_upload(file, data):
    return {"file": file, "data": base64.b64encode(data).decode()}


def as_files(*records):
    """Each is a record's text, or a name and bytes."""
    named = (r if isinstance(r, tuple) else (f"{i}.sgf", r.encode()) for i, r in enumerate(records))
    return [("files", one) for one in named]


def events(socket, until):
    """All that a socket tells, up to the first event that meets the test."""
    heard = [json.loads(socket.recv(PATIENCE))]
    while not until(heard[-1]):
        heard.append(json.loads(socket.recv(PATIENCE)))
    return heard
