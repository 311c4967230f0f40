"""The common verbs of kubectl, as requests to an API server."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from . import manifests, printing, values
from .command_line import CommandLine, Failure, seconds_in, targets_in
from .errors import NotModelled, Object
from .kinds import Kind
from .manifests import APPLIED
from .pod_warnings import pod_warnings
from .printing import short_name, type_name
from .rest import VERSION
from .store import POD, is_being_deleted, key_of

_PATCHES = {"strategic": "strategic-merge", "merge": "merge", "json": "json"}
_NO_GRACE = (
    "Warning: Immediate deletion does not wait for confirmation that the running resource has been "
    "terminated. The resource may continue to run on the cluster indefinitely.\n"
)
_WEEK = 7 * 86400.0


class Host(Protocol):
    def send(
        self, method: str, path: str, query: Mapping[str, str], body: Any, content_type: str
    ) -> tuple[int, Any]:
        """The status code, and the body: text for a log, and otherwise an object."""

    def execute(
        self, pod: Object, container: str, command: Sequence[str], stdin: bytes
    ) -> tuple[int, str, str]:
        """Raises Rejected."""

    def wait_for_change(self, kind: Kind, found: Object, seconds: float) -> None:
        """Returns once the server's object is no longer that one, or when the time is up."""

    def now(self) -> float:
        """Seconds since 1970."""

    def read(self, file: str) -> bytes:
        """`-` is the standard input."""


class Rejected(Exception):
    """Takes the server's Status."""

    def printed(self, doing: str = "") -> str:
        status = self.args[0]
        if status.get("reason") == "Invalid":
            details = status["details"]
            what = (
                f'The {details["kind"]} "{details.get("name", "")}"' if "kind" in details else "The request"
            )
            causes = [f"{each['field']}: {each['message']}" for each in details.get("causes", ())]
            listed = "".join(f"\n* {each}" for each in causes) if len(causes) > 1 else "".join(causes)
            return f"{what} is invalid: {listed or status['message']}"
        reason = f" ({status['reason']})" if "reason" in status else ""
        return f"Error from server{reason}: {doing}{status['message']}"


def path_of(kind: Kind, namespace: str, name: str = "") -> str:
    inside = f"namespaces/{namespace}" if kind.is_namespaced and namespace else ""
    return "/" + "/".join(
        filter(None, ("apis" if kind.group else "api", kind.api_version, inside, kind.plural, name))
    )


class Kubectl:
    def __init__(self, host: Host, line: CommandLine) -> None:
        self._host, self._line, self._words = host, line, line.operands[1:]
        self._namespace = "" if line.has("all-namespaces") else line.get("namespace", "default")
        self.code, self.stdout, self.stderr = 0, "", ""

    @contextmanager
    def _going_on(self, doing: str = "") -> Iterator[None]:
        """One object's failure does not keep kubectl from the next."""
        try:
            yield
        except Rejected as error:
            if error.args[0]["code"] != 404 or not self._line.has("ignore-not-found"):
                self.code, self.stderr = 1, f"{self.stderr}{error.printed(doing)}\n"

    def _send(self, method: str, path: str, body: Any = None, patch: str = "", **query: str) -> Any:
        content_type = f"application/{patch}-patch+json" if patch else "application/json"
        code, answer = self._host.send(
            method, path, {key: each for key, each in query.items() if each}, body, content_type
        )
        if code >= 300:
            raise Rejected(answer)
        if method == "POST" and answer.get("kind") == POD.name:
            self.stderr += "".join(f"Warning: {each}\n" for each in pod_warnings(answer["spec"]))
        return answer

    def _targets(self, words: Sequence[str]) -> list[tuple[Kind, str, str]]:
        if "filename" in self._line.flags:
            return [
                (kind, namespace, each["metadata"]["name"]) for _, kind, namespace, each in self._manifests()
            ]
        return [(kind, self._namespace, name) for kind, name in targets_in(words)]

    def _listed(self, kind: Kind, namespace: str) -> list[Object]:
        selectors = {
            "labelSelector": self._line.get("selector"),
            "fieldSelector": self._line.get("field-selector"),
        }
        items = self._send("GET", path_of(kind, namespace), **selectors)["items"]
        return [{"apiVersion": kind.api_version, "kind": kind.name, **each} for each in items]

    def _found(self, words: Sequence[str]) -> Iterator[tuple[Kind, Object]]:
        for kind, namespace, name in self._targets(words):
            items = []
            with self._going_on():
                items = (
                    [self._send("GET", path_of(kind, namespace, name))]
                    if name
                    else self._listed(kind, namespace)
                )
            yield from ((kind, each) for each in items)

    def _manifests(self) -> Iterator[tuple[str, Kind, str, Object]]:
        for file in self._line.flags["filename"]:
            for kind, each in manifests.read(self._host.read(file)):
                own = each.setdefault("metadata", {}).get("namespace", self._namespace)
                if "namespace" in self._line.flags and own != self._namespace:
                    raise NotModelled("a manifest whose namespace is not that of --namespace")
                source = "STDIN" if file == "-" else file
                try:
                    values.check_metadata(values.trimmed(each["metadata"]))
                except values.WrongType as error:
                    raise Failure(f'error: unable to decode "{source}": {error}') from None
                yield source, kind, own, each

    def _report(self, kind: Kind, found: Object, what: str) -> None:
        name = short_name(kind, found["metadata"]["name"])
        self.stdout += self._shown(found, [(kind, found)]) if self._line.get("output") else f"{name} {what}\n"

    def _shown(self, whole: Object, items: Sequence[tuple[Kind, Object]]) -> str:
        form, _, template = self._line.get("output").partition("=")
        if form == "json":
            return json.dumps(whole, indent=4, sort_keys=True, ensure_ascii=False) + "\n"
        if form == "name":
            return "".join(short_name(kind, each["metadata"]["name"]) + "\n" for kind, each in items)
        if form == "jsonpath":
            return printing.filled(template, whole)
        objects, kinds = [each for _, each in items], {kind for kind, _ in items}
        if form == "custom-columns":
            rows = printing.custom_rows(template, objects)
        elif form or len(kinds) > 1 or not self._namespace:
            raise NotModelled(f"kubectl's output {form or 'as a table of several kinds or namespaces'}")
        else:
            rows = printing.table_rows(kinds.pop(), objects, self._host.now()) if kinds else []
        return printing.aligned(rows[self._line.has("no-headers") :])

    def get(self) -> None:
        self._line.allow("output selector field-selector filename all-namespaces ignore-not-found no-headers")
        targets, items = self._targets(self._words), list(self._found(self._words))
        is_one = len(targets) == 1 and targets[0][2]
        if not items and (is_one or self._line.has("ignore-not-found")):
            return
        if not items and not self.code and not self._line.get("output"):
            self.stderr += f"No resources found in {self._namespace} namespace.\n"
        listing = {"apiVersion": "v1", "items": [each for _, each in items], "kind": "List"}
        self.stdout += self._shown(
            items[0][1] if is_one else listing | {"metadata": {"resourceVersion": ""}}, items
        )

    def create(self) -> None:
        self._line.allow("output filename from-literal")
        if "filename" not in self._line.flags:
            kind, made = manifests.from_words(self._words, self._line.flags.get("from-literal", ()))
            try:
                self._report(kind, self._send("POST", path_of(kind, self._namespace), made), "created")
            except Rejected as error:
                how = {"ConfigMap": "configmap:", "Secret": "secret"}.get(kind.name)
                message = (
                    f"error: failed to create {how} {error.args[0]['message']}" if how else error.printed()
                )
                raise Failure(message) from None
        for file, kind, namespace, each in self._manifests() if "filename" in self._line.flags else ():
            with self._going_on(f'error when creating "{file}": '):
                self._report(kind, self._send("POST", path_of(kind, namespace), each), "created")

    def run(self) -> None:
        self._line.allow("output image labels selector env port restart command image-pull-policy")
        self._report(
            POD, self._send("POST", path_of(POD, self._namespace), manifests.to_run(self._line)), "created"
        )

    def apply(self) -> None:
        self._line.allow("output filename")
        for file, kind, namespace, each in self._manifests():
            wanted, path = manifests.as_applied(each, namespace * kind.is_namespaced), path_of(
                kind, namespace
            )
            code, old = self._host.send("GET", f"{path}/{wanted['metadata']['name']}", {}, None, "")
            with self._going_on(f'error when creating "{file}": '):
                if code == 404:
                    self._report(kind, self._send("POST", path, wanted), "created")
                    continue
                if code >= 300:
                    raise Rejected(old)
                applied = old["metadata"].get("annotations", {}).get(APPLIED)
                if applied != wanted["metadata"]["annotations"][APPLIED]:
                    raise NotModelled("kubectl apply that changes an object; it has kubectl patch")
                if is_being_deleted(old):
                    name = old["metadata"]["name"]
                    self.stderr += (
                        f"Warning: Detected changes to resource {name} which is currently being deleted.\n"
                    )
                self._report(kind, old, "unchanged")

    def delete(self) -> None:
        line = self._line
        line.allow(
            "selector field-selector filename all ignore-not-found wait force now "
            "grace-period timeout cascade"
        )
        grace = 1 if line.has("now") else int(line.get("grace-period", "-1"))
        grace = max(grace, 0) if line.has("force") else grace or 1
        self.stderr += _NO_GRACE * (line.has("force") and grace == 0)
        options: Object = {"propagationPolicy": line.get("cascade", "background").capitalize()}
        options |= {"gracePeriodSeconds": grace} if grace >= 0 else {}
        deleted, keys = [], []
        for kind, namespace, name in self._targets(self._words):
            if not name and not line.flags.keys() & {"selector", "field-selector", "all"}:
                raise Failure("error: resource(s) were provided, but no name was specified")
            line.flags.setdefault("ignore-not-found", [str(not name)])
            keys += (
                [(kind, (namespace, name))]
                if name
                else [(kind, key_of(each)) for each in self._listed(kind, namespace)]
            )
        self.stdout += "No resources found\n" * (not keys)
        for kind, (namespace, name) in keys:
            file = line.get("filename")
            with self._going_on(f'error when deleting "{"STDIN" if file == "-" else file}": ' * bool(file)):
                answer = self._send("DELETE", path_of(kind, namespace, name), options)
                where = f" from {namespace} namespace" * kind.is_namespaced
                self.stdout += f'{type_name(kind)} "{name}" {"force " * (grace == 0)}deleted{where}\n'
                deleted.append((kind, namespace, name, (answer.get("details") or answer["metadata"])["uid"]))
        deadline = self._host.now() + (seconds_in(line.get("timeout", "0")) or _WEEK)
        for kind, namespace, name, uid in deleted if line.has("wait", True) and not self.code else ():
            self._await(
                kind, namespace, name, lambda found: not found or found["metadata"]["uid"] != uid, deadline
            )

    def _await(
        self, kind: Kind, namespace: str, name: str, is_met: Callable[[Any], object], deadline: float
    ) -> bool:
        while True:
            code, found = self._host.send("GET", path_of(kind, namespace, name), {}, None, "")
            if code not in (200, 404):
                raise Rejected(found)
            if is_met(found if code == 200 else None):
                return True
            if (left := deadline - self._host.now()) <= 1e-6:
                self.code = 1
                self.stderr += f"error: timed out waiting for the condition on {kind.plural}/{name}\n"
                return False
            self._host.wait_for_change(
                kind, found if code == 200 else {"metadata": {"name": name, "namespace": namespace}}, left
            )

    def wait(self) -> None:
        self._line.allow("selector field-selector all for timeout")
        what, _, wanted = self._line.get("for").partition("=")
        if what not in ("delete", "condition", "jsonpath"):
            raise NotModelled(f"kubectl wait --for={what}")
        self._line.flags["ignore-not-found"] = [str(what == "delete")]
        deadline, items = self._host.now() + seconds_in(self._line.get("timeout", "30s")), list(
            self._found(self._words)
        )
        if not items and not self.code and what != "delete":
            raise Failure("error: no matching resources found")
        for kind, each in items:
            if self._await(kind, *key_of(each), manifests.test_for(what, wanted, each), deadline):
                self._report(kind, each, "condition met")

    def patch(self) -> None:
        self._line.allow("output patch type")
        patch = manifests.documents(self._line.get("patch").encode())[0]
        for kind, old in self._found(self._words):
            new = self._send(
                "PATCH", path_of(kind, *key_of(old)), patch, _PATCHES[self._line.get("type", "strategic")]
            )
            self._report(kind, new, "patched (no change)" if new == old else "patched")

    def label(self) -> None:
        self._edit("labels", "labeled")

    def annotate(self) -> None:
        self._edit("annotations", "annotated")

    def _edit(self, section: str, done: str) -> None:
        self._line.allow("output overwrite selector all")
        edits = [each for each in self._words if "=" in each or each.endswith("-")]
        wanted = {each.partition("=")[0]: each.partition("=")[2] for each in edits if "=" in each}
        removed = dict.fromkeys(each[:-1] for each in edits if "=" not in each)
        for kind, old in self._found([each for each in self._words if each not in edits]):
            has = old["metadata"].get(section, {})
            for key, value in wanted.items() if not self._line.has("overwrite") else ():
                if has.get(key, value) != value and section == "labels":
                    raise Failure(
                        f"error: '{key}' already has a value ({has[key]}), and --overwrite is false"
                    )
                if has.get(key, value) != value:
                    raise Failure(
                        "error: --overwrite is false but found the following declared annotation(s): "
                        f"'{key}' already has a value ({has[key]})"
                    )
            new = self._send(
                "PATCH", path_of(kind, *key_of(old)), {"metadata": {section: wanted | removed}}, "merge"
            )
            now_has = new["metadata"].get(section, {})
            if section == "labels":
                self.stdout += "".join(f'label "{key}" not found.\n' for key in removed if key not in has)
            has_shrunk = len(now_has) < len(has) and not self._line.has("overwrite")
            prefix = "not " if has and now_has == has else "un" * has_shrunk
            self._report(kind, new, prefix * (section == "labels") + done)

    def exec(self) -> None:
        self._line.allow("container stdin quiet")
        pod = self._send("GET", path_of(POD, self._namespace, self._words[0].removeprefix("pod/")))
        if (phase := pod["status"].get("phase")) in ("Succeeded", "Failed"):
            raise Failure(f"error: cannot exec into a container in a completed pod; current phase is {phase}")
        stdin = self._host.read("-") if self._line.has("stdin") else b""
        self.code, self.stdout, self.stderr = self._host.execute(
            pod, self._line.get("container"), self._line.rest, stdin
        )
        self.stderr += f"command terminated with exit code {self.code}\n" * bool(self.code)

    def logs(self) -> None:
        self._line.allow("container tail")
        path = path_of(POD, self._namespace, self._words[0].removeprefix("pod/"))
        tail = self._line.get("tail").removeprefix("-1")
        self.stdout += self._send("GET", f"{path}/log", container=self._line.get("container"), tailLines=tail)

    def version(self) -> None:
        self._line.allow("client")
        self.stdout += f"Client Version: {VERSION['gitVersion']}\nKustomize Version: v5.7.1\n"
        if not self._line.has("client"):
            self.stdout += f"Server Version: {self._send('GET', '/version')['gitVersion']}\n"


def run(host: Host, arguments: Sequence[str]) -> tuple[int, str, str]:
    """Raises NotModelled."""
    try:
        line = CommandLine.of(arguments)
    except Failure as failure:
        return 1, "", f"{failure}\n"
    verbs = [name for name in vars(Kubectl) if name[0] != "_"]
    if not line.operands or line.operands[0] not in verbs:
        raise NotModelled(f"kubectl {' '.join(line.operands[:1])}; it has {', '.join(sorted(verbs))}")
    command = Kubectl(host, line)
    try:
        getattr(command, line.operands[0])()
    except (Failure, Rejected) as error:
        message = error.printed() if isinstance(error, Rejected) else error
        return 1, command.stdout, f"{command.stderr}{message}\n"
    return command.code, command.stdout, command.stderr
