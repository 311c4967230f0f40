"""The real server and the fake, behind one interface."""

import http.client
import itertools
import json
import ssl
import subprocess
import time
from urllib.parse import urlencode

from sandglass_guest.servers.kubernetes import kubectl, rest
from sandglass_guest.servers.kubernetes.controllers import Controllers
from sandglass_guest.servers.kubernetes.store import Store


def _encoded(body):
    return b"" if body is None else json.dumps(body).encode()


class Real:
    """Under scripts/private-kubernetes."""

    def __init__(self):
        self._context = ssl.create_default_context(cafile="/run/tls/apiserver.crt")
        self._connection = self._connect()

    def _connect(self):
        return http.client.HTTPSConnection("127.0.0.1", 6443, context=self._context, timeout=60)

    @staticmethod
    def _request(connection, method, path, query, body=None, content_type=""):
        headers = {"Authorization": "Bearer sandglass", "Content-Type": content_type or "application/json"}
        connection.request(method, f"{path}?{urlencode(query)}", _encoded(body), headers)
        return connection.getresponse()

    def send(self, method, path, query, body=None, content_type=""):
        response = self._request(self._connection, method, path, query, body, content_type)
        return response.status, json.load(response)

    def events(self, path, query):
        connection = self._connect()
        try:
            yield from map(json.loads, self._request(connection, "GET", path, {**query, "watch": "1"}))
        finally:
            connection.close()

    def kubectl(self, words, stdin):
        done = subprocess.run(["kubectl", *words], input=stdin, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr


class Fake:
    def __init__(self):
        self._numbers, self._ahead, self._timers, self._stdin = itertools.count(1), 0.0, [], ""
        self.store = Store(self)
        self._api = rest.Api(self.store)
        Controllers(self.store, lambda seconds, action: self._timers.append((seconds, action)))

    def now(self):
        return time.time() + self._ahead

    def unique(self):
        return next(self._numbers) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128

    def choose(self, among, _taken):
        return among[100 + next(self._numbers)]

    def settle(self, within=1):
        """Lets the controllers work that are due so soon. Returns whether they have done anything."""
        before = len(self.store.history)
        while due := next((each for each in self._timers if each[0] <= within), None):
            self._timers.remove(due)
            due[1]()
        return len(self.store.history) > before

    def send(self, method, path, query, body=None, content_type=""):
        code, answer = self._api.answer(method, rest.target_of(path), query, content_type, _encoded(body))
        return code, json.loads(json.dumps(answer))

    def events(self, path, query):
        return iter(rest.Watch(self.store, rest.target_of(path), query).take_events())

    def kubectl(self, words, stdin):
        self._stdin = stdin
        return kubectl.run(self, words)

    def read(self, _file):
        return self._stdin.encode()

    def wait_for_change(self, _kind, _found, seconds):
        self._ahead += seconds
