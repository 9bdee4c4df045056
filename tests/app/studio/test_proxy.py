"""A studio behind a proxy that ends TLS, both on the loopback address."""

import re
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import httpx
import pytest
from running_studio import PATIENCE, Server, events
from support import need_program
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect


class Relay(socketserver.BaseRequestHandler):
    """As nginx does by default, it names the studio's own address as the host."""

    def handle(self):
        proxy = self.server
        with (
            proxy.tls.wrap_socket(self.request, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", proxy.studio_port)) as inner,
        ):
            headers = f"\r\nHost: 127.0.0.1:{proxy.studio_port}\r\nX-Forwarded-Proto: https"
            headers += f"\r\nX-Forwarded-For: {proxy.client}"
            while True:
                source = select.select([outer, inner], [], [])[0][0]
                if not (data := source.recv(2**16)):
                    return
                if source is outer:
                    inner.sendall(re.sub(rb"\r\nHost: [^\r]*", headers.encode(), data))
                else:
                    outer.sendall(data)


@pytest.fixture
def proxy(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=studio"
    making += " -addext subjectAltName=IP:127.0.0.1"
    command = [need_program("openssl"), *making.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.client = True, "127.0.0.2"
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, key)
        server.trust = ssl.create_default_context(cafile=certificate)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_the_link_cookie_socket_and_limits_work_through_a_proxy(proxy, tmp_path):
    site = f"https://127.0.0.1:{proxy.server_address[1]}"
    with socket.create_server(("127.0.0.1", 0)) as free:
        proxy.studio_port = free.getsockname()[1]
    flags = "--origin", site, "--max-sign-ins", 1, "--port", proxy.studio_port
    options = {"verify": proxy.trust, "trust_env": False, "timeout": PATIENCE}
    options["limits"] = httpx.Limits(max_keepalive_connections=0)
    with Server(tmp_path, *flags) as studio, httpx.Client(base_url=site, **options) as browser:
        assert studio.link.startswith(site)
        cookie = browser.get(studio.link).headers["set-cookie"]
        assert "; Secure" in cookie
        csrf = browser.get("/api/session").json()["csrf"]
        browser.headers.update({"Origin": site, "X-CSRF-Token": csrf})
        setup = {"black": "owner", "white": "owner", "size": 9, "visits": 2}
        assert (
            browser.post("/api/matches", json=setup, headers={"Origin": "null"}).status_code == 403
        )
        assert browser.post("/api/matches", json=setup).is_success

        address = f"{site.replace('http', 'ws')}/api/matches/1/socket"
        known = {"ssl": proxy.trust, "proxy": None, "open_timeout": PATIENCE}
        known["additional_headers"] = {"Cookie": cookie.partition(";")[0]}
        with pytest.raises(InvalidStatus):
            connect(address, origin="null", **known)
        with connect(address, origin=site, **known) as listening:
            browser.post("/api/matches/1/moves", json={"point": "E5"})
            assert events(listening, lambda event: event["type"] == "move")[-1]["point"] == "E5"

        def guess(client):
            proxy.client = client
            return browser.post("/api/session", json={"name": "x", "password": "y"}).status_code

        assert [*map(guess, ["127.0.0.2", "127.0.0.2", "127.0.0.3"])] == [401, 429, 401]
