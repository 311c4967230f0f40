"""Plays one sequence on one server, and hides from the answers what is rightly random."""

import copy
import json
import re

from sandglass_guest.servers.kubernetes.patches import merged

from .sequences import PLURALS

# Each is replaced by the order in which it first came, so that equal ones stay equal.
NUMBERED = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|10\.96\.\d+\.\d+"
    r"|(?:\b|(?<=\\n))z-[a-z0-9]{5}\b|\b3(?!000[12])[0-2]\d{3}(?=[,}/])"
    r'|(?<="resourceVersion": ")\d+|(?<=precondition \()\d+|(?<=in record \()\d+'
)
TIME = re.compile(r"20[2-9]\d-\d\d-\d\dT\d\d:\d\d:\d\dZ(?!\\)|(?<= )\d+s(?=\\n)")


def comparable(answer):
    """The fake keeps no `managedFields`. Refusing a change, it prints no difference and repeats no cause."""
    if isinstance(answer, str):
        if answer.startswith("{\n"):
            return comparable(json.loads(answer))
        answer = re.sub(r"(previously negative\)|for bound claims)\n(?:[ @+-].*\n)+", r"\1", answer)
        # The width of a column depends on an address.
        return re.sub(" {3,}", "   ", answer) if "10.96." in answer else answer
    if isinstance(answer, (list, tuple)):
        return [comparable(each) for each in answer]
    if not isinstance(answer, dict):
        return answer
    if "causes" in answer:
        answer = {
            **answer,
            "causes": list({json.dumps(each, sort_keys=True): each for each in answer["causes"]}.values()),
        }
    if answer.get("kind", "").endswith("List"):
        answer = {
            **answer,
            "metadata": {
                key: each if key == "remainingItemCount" else "*" for key, each in answer["metadata"].items()
            },
        }
    return {key: comparable(each) for key, each in sorted(answer.items()) if key != "managedFields"}


class Player:
    def __init__(self, server, namespace):
        self.server, self.namespace = server, namespace
        self._first, self._numbers = {}, {}
        server.send("POST", "/api/v1/namespaces", {}, {"metadata": {"name": namespace}})
        self._versions = {
            plural: self._send("GET", plural)[1]["metadata"]["resourceVersion"] for plural in PLURALS
        }

    def masked(self, answer, numbers=None):
        numbers = self._numbers if numbers is None else numbers
        text = TIME.sub("TIME", json.dumps(comparable(answer)).replace(self.namespace, "NAMESPACE"))
        return NUMBERED.sub(lambda found: f"#{numbers.setdefault(found[0], len(numbers))}", text)

    def play(self, step):
        return self.masked(getattr(self, step[0])(*copy.deepcopy(step[1:])))

    def state(self):
        return self.masked([self._send("GET", plural)[1]["items"] for plural in PLURALS], {})

    def history(self, plural, selector):
        """By object. It ends at a last object that is made for that purpose."""
        last = {
            "pods": {"containers": [{"name": "a", "image": "a"}]},
            "services": {"clusterIP": "None", "selector": {"a": "b"}},
        }
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}}
        spec = last.get(plural, claim if plural == "persistentvolumeclaims" else {})
        self._send("POST", plural, {"metadata": {"name": "last", "labels": {"app": "s"}}, "spec": spec})
        events = []
        for event in self.server.events(
            self._path(plural), {"resourceVersion": self._versions[plural], "labelSelector": selector}
        ):
            if event["object"]["metadata"].get("name") == "last":
                break
            # Two controllers take their finalizers off in either order.
            metadata = event["object"]["metadata"]
            if "deletionTimestamp" in metadata and plural == "persistentvolumeclaims":
                event = merged(event, {"object": {"metadata": {"finalizers": len(metadata["finalizers"])}}})
            events.append(event)
        return self.masked(
            sorted(events, key=lambda each: re.sub("^z-.*", "z", each["object"]["metadata"]["name"])), {}
        )

    def free_node_ports(self):
        for each in self._send("GET", "services")[1]["items"]:
            self.patch("services", each["metadata"]["name"], "merge", {"metadata": {"finalizers": None}})
            self._send("DELETE", "services", {"propagationPolicy": "Background"}, each["metadata"]["name"])

    def _path(self, plural, name=""):
        group = "apis/coordination.k8s.io" if plural == "leases" else "api"
        return f"/{group}/v1/namespaces/{self.namespace}/{plural}/{name}".rstrip("/")

    def _send(self, method, plural, body=None, name="", query=None, content_type=""):
        return self.server.send(method, self._path(plural, name), query or {}, body, content_type)

    def create(self, plural, manifest, query):
        if "generateName" in manifest["metadata"]:
            # Two such names would be listed in any order.
            query = {"dryRun": "All"} if (plural, "") in self._first else query
            self._first[plural, ""] = None
        code, answer = self._send("POST", plural, manifest, query=query)
        if code == 201 and not query:
            self._first.setdefault((plural, answer["metadata"]["name"]), answer)
        return code, answer

    def create_owned(self, plural, manifest, owners_plural, name, blocks):
        if (owner := self._first.get((owners_plural, name))) is None:
            return None
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
            "name": name,
            "uid": owner["metadata"]["uid"],
        }
        manifest["metadata"]["ownerReferences"] = [{**reference, "blockOwnerDeletion": blocks}]
        return self.create(plural, manifest, {})

    def get(self, plural, name):
        return self._send("GET", plural, name=name)

    def list(self, plural, query):
        pages = [self._send("GET", plural, query=query)]
        while token := pages[-1][1]["metadata"].get("continue"):
            pages.append(self._send("GET", plural, query={**query, "continue": token}))
        # Read from etcd and not from its cache, the server may give one more page, which is empty.
        if len(pages) > 1 and not pages[-1][1]["items"]:
            del pages[-1], pages[-1][1]["metadata"]["continue"]
        return pages

    def put(self, plural, name, basis, change):
        code, fresh = self.get(plural, name)
        start = {"fresh": fresh if code == 200 else None, "first": self._first.get((plural, name))}.get(basis)
        if start is None and "kind" not in change:
            return None
        return self._send("PUT", plural, merged(start or {}, change), name)

    def patch(self, plural, name, kind, patch):
        return self._send("PATCH", plural, patch, name, content_type=f"application/{kind}-patch+json")

    def delete(self, plural, name, options, precondition, in_query):
        if precondition and (first := self._first.get((plural, name))):
            options["preconditions"] = {precondition: first["metadata"][precondition]}
        elif in_query:
            return self._send("DELETE", plural, None, name, {key: str(each) for key, each in options.items()})
        return self._send("DELETE", plural, options, name)

    def clear(self, plural, selector):
        return self._send("DELETE", plural, query={"labelSelector": selector})

    def bind(self, name):
        return self._send(
            "POST", "pods", {"metadata": {"name": name}, "target": {"name": "node"}}, f"{name}/binding"
        )

    def evict(self, name):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        return self._send("POST", "pods", eviction, f"{name}/eviction")

    def report(self, name, phase):
        """As a node does."""
        ready = {
            "type": "Ready",
            "status": str(phase == "Running"),
            "lastTransitionTime": "2030-01-01T00:00:00Z",
        }
        return self.patch(
            "pods", f"{name}/status", "strategic-merge", {"status": {"phase": phase, "conditions": [ready]}}
        )

    def kubectl(self, words, stdin=""):
        return self.server.kubectl(["-n", self.namespace, *words], stdin)

    def end_namespace(self):
        return self.server.send("DELETE", f"/api/v1/namespaces/{self.namespace}", {})

    def await_namespace(self):
        """The comparison lets the time pass."""
