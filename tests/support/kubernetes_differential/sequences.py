"""Seeded sequences. A step is a list: the name of a method of `Player`, and its arguments."""

import json
from random import Random

PLURALS = {
    "pods": "Pod",
    "services": "Service",
    "configmaps": "ConfigMap",
    "secrets": "Secret",
    "persistentvolumeclaims": "PersistentVolumeClaim",
    "leases": "Lease",
}
NAMES = ["a", "b", "a-1"]
BAD_NAMES = ["A", "a_b", "-a", "1a", "a.b", "x" * 64, "x" * 254, ""]
LABELS = [{}, {"app": "s"}, {"app": "s", "user": "u1"}, {"app": "t", "x.io/n": ""}, {"user": "u2"}]
BAD_LABELS = [
    {"app": "a b"},
    {"u": "a@b.c"},
    {"app": "x" * 64},
    {"a/b/c": "d"},
    {"-a": "b"},
    {"A_/b": "c"},
    {"n": 1},
    {"/a": "b"},
]
SELECTORS = [
    "app=s",
    "app!=s",
    "app",
    "!app",
    "app in (s, t)",
    "user notin (u1)",
    "app==s,user=u1",
    "x.io/n=",
    "u=a@b",
    "-a=b",
]
FIELDS = [
    "metadata.name=a",
    "metadata.name!=a",
    "status.phase=Running",
    "spec.nodeName=",
    "status.phase!=Failed",
]
QUANTITIES = ["100m", "1000m", "0.5", 1, "1.5Gi", "1024Mi", "500Mi", "2048", "1000", "1500M", "0.5Ki", "0"]
TIMES = [
    "2030-01-01T00:00:00.000001Z",
    "2030-01-01T02:00:00.500000+02:00",
    "2030-01-01T00:00:00Z",
    "2030-01-01T00:00:00.000001",
]
HOLD = "x.io/hold"


class Drawer(Random):
    def often(self, usual, rare, one_in=12):
        return self.choice(rare if self.randrange(one_in) == 0 else usual)

    def some(self, **fields):
        return {key: value for key, value in fields.items() if self.random() < 0.35}

    def container(self, name):
        probe = self.often(
            [
                {"httpGet": {"port": 80}},
                {"tcpSocket": {"port": "http"}, "initialDelaySeconds": 0},
                {"exec": {"command": ["true"]}, "periodSeconds": 2},
            ],
            [{"periodSeconds": 1}],
            25,
        )
        amounts = {
            key: self.some(cpu=self.choice(QUANTITIES), memory=self.often(QUANTITIES, ["1GB", "lots"], 40))
            for key in self.some(limits=0, requests=0)
        }
        return {
            "name": self.often([name], ["main", "A", "", "a.b"], 25),
            "image": self.often(
                ["box", "box:1", "host:5000/box", "box:latest", "box@sha256:" + "0" * 64], [""], 25
            ),
            **self.some(
                command=["sleep", "9"],
                env=[
                    {"name": "A", "value": self.often(["1", ""], [1], 25)},
                    {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
                ],
                ports=[{"containerPort": self.often([80], [0, 70000], 25), **self.some(name="http")}],
                resources=self.often([amounts], [{"limits": {"cpu": "1", "memory": "1Gi"}}], 4),
                readinessProbe=probe,
                tty=self.choice([True, False]),
                securityContext=self.choice([{}, {"privileged": False, "runAsUser": 0}]),
                imagePullPolicy=self.often(["Never"], ["Sometimes"], 25),
            ),
        }

    def pods(self):
        containers = [
            self.container(name) for name in self.often([["main"], ["main"], ["main", "side"]], [[]], 25)
        ]
        spec = self.some(
            restartPolicy=self.often(["Never", "OnFailure"], ["Once"], 25),
            terminationGracePeriodSeconds=self.choice([0, 5, 60]),
            activeDeadlineSeconds=self.often([100], [0], 25),
            automountServiceAccountToken=False,
            serviceAccountName="runner",
            nodeSelector={"pool": "boxes"},
        )
        if self.random() < 0.4 and containers:
            source = self.choice(
                [
                    {},
                    {"emptyDir": {"sizeLimit": "1024Mi"}},
                    {"hostPath": {"path": "/srv"}},
                    {"configMap": {"name": "a"}},
                    {"persistentVolumeClaim": {"claimName": "a", "readOnly": False}},
                ]
            )
            spec["volumes"] = [{"name": self.often(["v"], ["V", "w"]), **source}] * self.often([1], [2], 25)
            mount = {
                "name": "v",
                "mountPath": "/w",
                **self.some(readOnly=False, subPath=self.often(["u/1"], ["/u", "../u"])),
            }
            containers[0]["volumeMounts"] = [mount] * self.often([1], [2], 25)
        if self.random() < 0.1:
            spec["initContainers"] = [{"name": self.often(["first"], ["main"]), "image": "box"}]
        return {"spec": {"containers": containers, **spec}}

    def services(self):
        port = {
            "port": self.often([80], [0, 70000], 25),
            **self.some(name="http", targetPort=self.choice([8080, "http"])),
        }
        kind = self.often(["ClusterIP", "NodePort"], ["Internal"], 25)
        if self.random() < (0.4 if kind == "NodePort" else 0.04):
            port["nodePort"] = self.often([30001, 30002], [80])
        ports = self.often([[port]], [[], [port, {"port": 81, "name": "admin"}]], 6)
        headless = {"clusterIP": "None"} if self.random() < 0.1 else {}
        return {
            "spec": {
                "selector": self.often([{"app": "s"}], [{"app": "a b"}], 25),
                "ports": ports,
                "type": kind,
                **headless,
            }
        }

    def configmaps(self):
        return {
            "data": self.often([{}, {"k": "1"}, {"k": "", "l": "2"}], [{"a b": "1"}, {"k": 1}]),
            **self.some(immutable=self.choice([True, False])),
        }

    def secrets(self):
        return self.some(
            data={"k": self.often(["YQ==", ""], ["a b!", "abcde"])},
            stringData={"l": "b"},
            immutable=True,
            type="x.io/own",
        )

    def persistentvolumeclaims(self):
        requests = self.often([{"storage": "1024Mi"}, {"storage": "2Gi"}], [{}])
        return {
            "spec": {
                "accessModes": self.often([["ReadWriteOnce"]], [[], ["Shared"]]),
                "resources": {"requests": requests},
                **self.some(storageClassName="fast"),
            }
        }

    def leases(self):
        return {
            "spec": self.some(
                holderIdentity=self.choice(["A", "B", ""]),
                leaseDurationSeconds=self.often([15], [0]),
                renewTime=self.often(TIMES[:2], TIMES[2:], 5),
                leaseTransitions=self.often([0, 1], [-1]),
            )
        }

    def manifest(self, plural, name):
        metadata = {
            "name": name,
            "labels": self.often(LABELS, BAD_LABELS, 20),
            **self.some(annotations=self.often([{"note": "a b"}], [{"a b": "c"}])),
        }
        if self.random() < 0.15:
            metadata["finalizers"] = [self.often([HOLD], ["hold", "a b"])]
        version = "coordination.k8s.io/v1" if plural == "leases" else "v1"
        return {
            "apiVersion": version,
            "kind": PLURALS[plural],
            "metadata": metadata,
            **getattr(self, plural)(),
        }

    def patch(self, plural):
        labels = {
            "metadata": {
                "labels": self.often([{"app": "t"}, {"app": None}, {"user": "u1"}, None], [{"app": "a b"}])
            }
        }
        shared = [
            labels,
            labels,
            {"metadata": {"finalizers": self.choice([None, [HOLD], ["x.io/other"]])}},
            {},
            {"metadata": {"annotations": {"note": "c"}}},
        ]
        own = {
            "pods": [
                {"spec": {"containers": [{"name": "main", "image": "box:2"}]}},
                {"spec": {"activeDeadlineSeconds": self.choice([50, 200, None])}},
                {"spec": {"hostname": "h"}},
                {"status": {"phase": "Failed"}},
            ],
            "services": [
                {"spec": {"type": self.choice(["NodePort", "ClusterIP"])}},
                {"spec": {"selector": {"user": "u1"}}},
                {"spec": {"ports": [{"port": 82, "name": "more"}]}},
            ],
            "configmaps": [{"data": {"k": self.choice(["2", None])}}],
            "secrets": [{"stringData": {"k": "c"}}, {"type": "x.io/other"}],
            "persistentvolumeclaims": [{"spec": {"resources": {"requests": {"storage": "3Gi"}}}}],
            "leases": [{"spec": {"holderIdentity": self.choice(["C", None])}}],
        }
        kind = self.choice(["merge", "strategic-merge", "json"])
        if kind == "strategic-merge" and self.random() < 0.15:
            return kind, {
                "metadata": self.choice(
                    [
                        {"$deleteFromPrimitiveList/finalizers": [HOLD]},
                        {"labels": {"$patch": "replace", "only": "this"}},
                    ]
                )
            }
        if kind != "json":
            return kind, self.choice(shared + own[plural])
        operations = [
            {"op": "test", "path": "/metadata/labels/app", "value": "s"},
            {"op": "replace", "path": "/metadata/labels/app", "value": "u"},
            {"op": "add", "path": "/metadata/labels/x.io~1n", "value": "1"},
            {"op": "remove", "path": "/metadata/labels/user"},
            {"op": "remove", "path": "/metadata/finalizers"},
            {"op": "add", "path": "/metadata/finalizers/-", "value": "x.io/last"},
            {"op": "copy", "from": "/metadata/labels", "path": "/metadata/annotations"},
            {"op": "move", "from": "/metadata/labels/app", "path": "/metadata/labels/was"},
        ]
        return kind, self.often([self.sample(operations, self.choice([1, 1, 2]))], [labels], 20)

    def command(self, plural, name):
        kind = self.choice([plural, PLURALS[plural].lower()])
        outputs = [
            "json",
            "name",
            "jsonpath={.metadata.labels}",
            "custom-columns=NAME:.metadata.name,APP:.metadata.labels.app",
        ]
        of_many = [
            *outputs[:2],
            outputs[3],
            "jsonpath={.items[*].metadata.name}",
            'jsonpath={range .items[?(@.metadata.name!="b")]}{.metadata.name}{"\\n"}{end}',
        ]
        patch_kind, patch = self.patch(plural)
        manifest = json.dumps(self.manifest(plural, name))
        return self.choice([
            [["get", kind, name, "-o", self.choice(outputs), *self.choice([[], ["--ignore-not-found"]])]],
            [["get", kind, "-l", self.choice(SELECTORS[:8]), f"-o{self.choice(of_many)}"]],
            [["get", self.choice(["po", "svc"]), *self.choice([[], ["--no-headers"]])]],
            [["create", "-f", "-"], manifest],
            [["delete", "-f", "-", "--wait=false"], manifest],
            [["apply", "-f", "-"], json.dumps(Drawer(name).manifest(plural, "applied"))],
            [["create", *self.choice([["configmap"], ["secret", "generic"]]), name, "--from-literal=k=1"]],
            [["run", name, "--image=box", *self.choice(
                [[], ["--restart", "Never", "--labels=app=s", "--env", "A=1"],
                 ["--command", "--", "sleep", "9"]])]],
            [["delete", kind, name, "--wait=false", *self.choice(
                [[], ["--ignore-not-found"], ["--force", "--grace-period=0"], ["--now"]])]],
            [["delete", f"{kind},cm", "-l", "app=s", "--wait=false"]],
            [[self.choice(["label", "annotate"]), f"{kind}/{name}",
              self.choice(["app=t", "app-", "user=u1"]), *self.choice([[], ["--overwrite"]])]],
            [["patch", kind, name, "--type", patch_kind.partition("-")[0], "-p", json.dumps(patch)]],
            [["wait", f"pod/{name}",
             self.choice(["--for=condition=Ready", "--for=jsonpath={.status.phase}=Pending", "--for=delete"]),
              "--timeout=300ms"]],
        ])  # fmt: skip

    def step(self, plurals):
        plural, name = self.choice(plurals), self.choice(NAMES)
        verb = self.choices(
            ["create", "get", "list", "put", "patch", "delete", "node", "owned", "clear", "kubectl"],
            [24, 6, 8, 10, 14, 14, 12, 5, 1, 6],
        )[0]
        if verb == "create":
            manifest = self.manifest(plural, self.often([name], BAD_NAMES, 15))
            odd = [{"name": "", "generateName": "z-"}, {"namespace": "other"}, {"resourceVersion": "1"}]
            manifest["metadata"].update(self.often([{}], odd, 15))
            return ["create", plural, manifest, self.often([{}], [{"dryRun": "All"}], 25)]
        if verb == "owned":
            manifest = self.manifest(plural, self.choice(["c", "d"]))
            return [
                "create_owned",
                plural,
                manifest,
                self.choice(plurals),
                self.choice([*NAMES, "c"]),
                self.random() < 0.5,
            ]
        if verb == "list":
            return [
                "list",
                plural,
                self.some(
                    labelSelector=self.choice(SELECTORS),
                    fieldSelector=self.choice(FIELDS),
                    limit=self.choice("12"),
                ),
            ]
        if verb == "put":
            change = self.choice(
                [self.manifest(plural, name), {"metadata": {"labels": self.choice(LABELS)}}, {}]
            )
            return ["put", plural, name, self.choice(["fresh", "fresh", "first", "blind"]), change]
        if verb == "patch":
            return ["patch", plural, name, *self.patch(plural)]
        if verb == "delete":
            options = self.some(
                gracePeriodSeconds=self.choice([0, 0, 10, 100]),
                propagationPolicy=self.choice(["Background", "Foreground", "Orphan"]),
            )
            return [
                "delete",
                plural,
                name,
                options,
                self.often([""], ["uid", "resourceVersion"], 4),
                self.random() < 0.5,
            ]
        if verb == "node":
            return self.choice(
                [
                    ["bind", name],
                    ["bind", name],
                    ["report", name, self.choice(["Running", "Running", "Failed"])],
                    ["evict", name],
                ]
            )
        if verb == "clear":
            return ["clear", plural, self.choice(SELECTORS[:4])]
        return ["kubectl", *self.command(plural, name)] if verb == "kubectl" else ["get", plural, name]


def draw(seed):
    drawer = Drawer(seed)
    plurals = ["pods", *drawer.sample(list(PLURALS), 2)]
    steps = [drawer.step(plurals) for _ in range(drawer.randint(10, 30))]
    if drawer.random() < 0.02:
        steps += [
            ["end_namespace"],
            ["create", "configmaps", drawer.manifest("configmaps", "late"), {}],
            ["await_namespace"],
        ]
    return steps
