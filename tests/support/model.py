"""A scripted model server on loopback, which records what each agent sends it."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.protocols import located, tool_names
from tests.support.replies import Fail, Hang, Run, Say, Tool

__all__ = ["Fail", "Hang", "Model", "Request", "Run", "Say", "Tool"]


class Request:
    """One call to the model.

    `main` marks a step of a conversation, known by the shell that it offers. Titles, commit messages, summaries and
    headless calls without tools are side requests, and take nothing from the script.
    """

    def __init__(self, path, body):
        self.path = path
        self.body = body
        self.text = "\n".join(_strings(body))
        self.tools = tool_names(body)
        self.main = False

    def __repr__(self):
        return f"<{'main' if self.main else 'side'} request to {self.path}, {len(self.text)} characters>"


class Model:
    def __init__(self):
        self.requests = []
        self.pending = deque()
        self._rules = []
        self.closed = threading.Event()
        self._arrival = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def script(self, *replies):
        """Queue the answers to the next main requests. With none left the model says "OK"."""
        self.pending.extend(replies)

    def aside(self, text, reply):
        """Treat every request that contains `text` as a side request, and answer it with `reply`."""
        self._rules.insert(0, (lambda request: text in request.text, reply))

    def refuse(self, name, reply):
        """Answer every request to a model whose name contains `name` with `reply`."""
        self._rules.insert(0, (lambda request: name in request.body["model"], reply))

    def wait_for(self, text, timeout=60):
        """The first request that contains `text`, waiting for one that a detached process has yet to send."""
        with self._arrival:
            found = self._arrival.wait_for(lambda: [seen for seen in self.requests if text in seen.text], timeout)
        assert found, f"no request held {text!r} within {timeout} s: {self.requests}"
        return found[0]

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, protocol, request):
        with self._arrival:
            reply = next((reply for applies, reply in self._rules if applies(request)), None)
            request.main = reply is None and protocol.offers_shell(request)
            if request.main and self.pending:
                reply = self.pending.popleft()
            self.requests.append(request)
            self._arrival.notify_all()
        return protocol.shell_call(request, reply) if isinstance(reply, Run) else reply or Say("OK")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, body = urlsplit(self.path).path, json.loads(raw) if raw.startswith(b"{") else {}
        if not (protocol := located(path, body)):
            self.do_GET()
            return
        request = Request(path, body)
        reply = self.server.model.answer(protocol, request)
        if isinstance(reply, Hang):
            self.server.model.closed.wait()
        elif isinstance(reply, Fail):
            error = {"type": "error", "error": {"type": "api_error", "code": reply.status, "message": reply.message}}
            self._send(reply.status, "application/json", json.dumps(error))
        elif request.body.get("stream"):
            self._send(200, "text/event-stream", "".join(protocol.stream(request, reply)))
        else:
            self._send(200, "application/json", json.dumps(protocol.whole(request, reply)))

    def do_GET(self):
        self._send(404, "application/json", '{"error": "not found"}')

    do_HEAD = do_GET

    def log_message(self, *args):
        pass

    def _send(self, status, kind, text):
        data = text.encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            if status == 429:
                self.send_header("Retry-After", "1")  # Left to itself, an agent may wait for a minute.
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # An agent may exit without waiting for a side request.


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)
