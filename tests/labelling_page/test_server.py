import asyncio
import re
import signal
import socket
import subprocess
from unittest.mock import Mock

import psutil
import pytest

from tests.commands.running import PL

viser = pytest.importorskip("viser")
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Protocol": f"viser-v{viser.__version__}",
}


@pytest.fixture
def server(tunnel):
    from pointmatch.labelling.page.server import LocalServer

    yield (server := LocalServer(0))
    server.stop()


@pytest.fixture
def tunnel(monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", mock := Mock(side_effect=AssertionError))
    return mock


def status(port, path="/", **headers):
    """The names are only headers: every request goes to our own server."""
    lines = [f"GET {path} HTTP/1.1", *(f"{name}: {text}" for name, text in headers.items())]
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return int(connection.recv(100).split()[1])


def test_only_our_own_page_connects(server):
    own = f"127.0.0.1:{(port := server.get_port())}"
    for host in (own, "localhost:9000", "[::1]:9000"):  # as SSH forwards it
        assert status(port, Host=host) == 200
        assert status(port, Host=host, Origin=f"http://{host}", **UPGRADE) == 101
    for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
        assert status(port, Host=own, Origin=origin, **UPGRADE) == 403
    for host in (f"other.test:{port}", "localhost.other.test"):
        assert status(port, Host=host) == 403
        assert status(port, Host=host, Origin=f"http://{host}", **UPGRADE) == 403
    assert status(port, "/?websocket=ws://other.test", Host=own) == 403


def test_the_share_tunnel_cannot_be_opened(server, tunnel):
    sockets, request = server._websock_server, viser._messages.ShareUrlRequest
    assert request not in sockets._incoming_handlers
    asyncio.run(sockets._handle_incoming_message(0, request()))
    assert server.request_share_url() is None and not tunnel.called


def test_the_command_prints_its_address_and_listens_on_loopback(files, monkeypatch):
    (browser := files / "browser").write_text('#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    words = [PL, "label", "train", "--clicks", "new", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            first, _, opened = (process.stdout.readline() for _ in range(3))
            url, port = re.search(r"(http://127.0.0.1:(\d+))", first).groups()
            assert opened == f"opened {url}\n"
            sockets = psutil.Process(process.pid).net_connections()
            assert [tuple(each.laddr) for each in sockets] == [("127.0.0.1", int(port))]
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
