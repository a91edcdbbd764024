"""A remote that wants a password: git's own HTTP backend, on loopback."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.product import write
from tests.sync.machines import PASSPHRASE

PNPM = "Install packages with pnpm, never npm."


@pytest.fixture
def address(fleet):
    variables = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(fleet.box.root), "GIT_HTTP_EXPORT_ALL": "1"}

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:sesame").decode():
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query, "REMOTE_USER": "me"}
            request |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            done = subprocess.run(["git", "http-backend"], input=body, env=variables | request, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Host) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/vault.git"
        server.shutdown()


def test_credential_helpers_work_nothing_prompts_and_no_password_is_shown(fleet, address):
    a, b = fleet.machine("a", set_up=False), fleet.machine("b", set_up=False)
    dialog = write(a.home / "dialog", f'#!/bin/sh\ntouch "{a.home}/asked"\n')
    dialog.chmod(0o755)
    write(a.home / ".gitconfig", f"[core]\naskPass = {dialog}\n")
    error = a.fails("sync", "setup", address, SLA_PASSPHRASE=PASSPHRASE, SSH_ASKPASS=str(dialog))
    assert "Cannot reach" in error and not (a.home / "asked").exists()

    write(a.home / ".gitconfig", "[credential]\nhelper = store\n")
    write(a.home / ".git-credentials", address.replace("//", "//me:sesame@") + "\n")
    a.remember(PNPM), a.set_up(remote=address)
    shown = b.sla("sync", "setup", address.replace("//", "//me:sesame@"), SLA_PASSPHRASE=PASSPHRASE)
    assert b.texts() == [PNPM] and "sesame" not in shown + b.sla("status", "--json")
    assert "hunter" not in b.fails("sync", "setup", address.replace("//", "//me:hunter@"), SLA_PASSPHRASE=PASSPHRASE)
