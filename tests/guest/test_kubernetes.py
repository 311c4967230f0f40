"""A Pod's life, Services, faults and verdicts on the fake cluster. test_kubernetes_api.py has its objects."""

import json
import textwrap

import pytest
from harness import findings_of, long_search, python_with_clients

KUBECTL = """
import json, subprocess, time, urllib.request, logging, sandglass
logging.basicConfig(level="INFO")

def kubectl(*words, stdin=None, check=True):
    done = subprocess.run(["kubectl", *words], input=stdin, capture_output=True, text=True)
    if check and done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout if check else done.stdout + done.stderr

def make(kind, name, spec, **metadata):
    manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}
    kubectl("create", "-f", "-", stdin=json.dumps(manifest))

def pod(name, container={}, **spec):
    main = {"name": "main", "image": "box", **container}
    make("Pod", name, {"containers": [main], **spec}, labels={"box": name})

def service(name, box, **spec):
    make("Service", name, {"selector": {"box": box}, "ports": [{"port": 80, "targetPort": 8080}], **spec})

def row(name):
    return " ".join(kubectl("get", "pod", name, "--no-headers", "--ignore-not-found").split()[1:4]) or "gone"

def follow(name, seconds):
    began, last = time.monotonic(), None
    time.sleep(0.05)
    while time.monotonic() < began + seconds:
        if last != (last := row(name)):
            logging.info("%d %s", time.monotonic() - began, last)
        time.sleep(0.2)

def reaches(url):
    try:
        return urllib.request.urlopen(url + "/health").status == 200
    except OSError:
        return False

def probe(delay, period=5, port=8080):
    request = {"path": "/health", "port": port}
    return {"httpGet": request, "initialDelaySeconds": delay, "periodSeconds": period}
"""
ON_CLUSTER = ("--backend", "kubernetes")


def prints(sandglass, code, *faults, **options):
    return sandglass.prints(
        code, top=KUBECTL, faults=faults, provider="custom", backend="kubernetes", **options
    )


def strikes(name, at="0s", **more):
    return {"at": at, "do": name, **more}


@pytest.mark.parametrize(
    "made, faults, life",
    [
        (
            "pod('a', {'readinessProbe': probe(5)})",
            [],
            ["0 0/1 ContainerCreating 0", "1 0/1 Running 0", "6 1/1 Running 0"],
        ),
        (
            "pod('a', {'command': ['sleep', '9']}, restartPolicy='Never')",
            [],
            ["0 0/1 ContainerCreating 0", "2 1/1 Running 0", "11 0/1 Completed 0"],
        ),
        (
            "pod('a', {'command': ['sleep', 'infinity']}, activeDeadlineSeconds=20)",
            [strikes("pod-pending", takes="10s")],
            ["0 0/1 Pending 0", "10 0/1 ContainerCreating 0", "12 1/1 Running 0", "30 0/1 Error 0"],
        ),
        (
            "pod('a', {'livenessProbe': probe(2, 3)})",
            [strikes("slow-start", takes="40s")],
            ["0 0/1 ContainerCreating 0", "20 1/1 Running 0", "28 0/1 Error 0", "29 1/1 Running 1"],
        ),
        (
            "pod('a', {'command': ['sh', '-c', 'sleep 5; exit 3']})",
            [],
            [
                "0 0/1 ContainerCreating 0",
                "1 1/1 Running 0",
                "6 0/1 Error 0",
                "7 1/1 Running 1",
                "12 0/1 CrashLoopBackOff 1",
            ],
        ),
    ],
    ids=["readiness", "a job", "no node, and a deadline", "liveness", "back-off"],
)
def test_a_pods_life(sandglass, made, faults, life):
    assert prints(sandglass, f"{made}; follow('a', 33)", *faults)[: len(life)] == life


@pytest.mark.parametrize(
    "container, faults, seconds",
    [
        ({}, [], 5),
        ({"command": ["sleep", "infinity"]}, [], 30),
        ({}, [strikes("pod-terminating", takes="60s")], 65),
        ({}, [strikes("node-lost", "14s", thread="t1", **{"for": "101s"})], 100),
    ],
    ids=["a server", "process 1 with no handler", "stuck", "a lost node"],
)
def test_a_deleted_pod_keeps_its_name_until_it_has_wound_down(sandglass, container, faults, seconds):
    code = f"""
        pod("a", {container})
        time.sleep(5)
        began = time.monotonic()
        kubectl("delete", "pod", "a", "--wait=false")
        logging.info(kubectl("run", "a", "--image=box", check=False).strip())
        kubectl("wait", "pod/a", "--for=delete", "--timeout=5m")
        logging.info(round(time.monotonic() - began))
    """
    assert prints(sandglass, code, *faults) == [
        'Error from server (AlreadyExists): object is being deleted: pods "a" already exists',
        str(seconds),
    ]


def test_a_service_leads_only_to_ready_pods_and_after_a_lag(sandglass):
    code = """
        pod("a", {"readinessProbe": probe(10), "ports": [{"containerPort": 8080}]})
        service("a", "a", type="NodePort")
        service("wrong", "a", ports=[{"port": 80, "targetPort": 9090}])
        time.sleep(5)
        port = kubectl("get", "svc", "a", "-o", "jsonpath={.spec.ports[0].nodePort}")
        address = kubectl("get", "pod", "a", "-o", "jsonpath={.status.podIP}")
        urls = "http://a.default.svc.cluster.local", f"http://localhost:{port}"
        urls += "http://wrong", f"http://{address}:8080"
        wait = lambda: kubectl("wait", "pod/a", "--for=condition=Ready")
        delete = lambda: (kubectl("delete", "svc", "a"), time.sleep(1))
        for step in (bool, wait, lambda: time.sleep(3), delete):
            step()
            logging.info("".join(str(int(reaches(each))) for each in urls))
        kubectl("delete", "svc,pod", "--all")
    """
    assert prints(sandglass, code, strikes("endpoints-lag", takes="2s")) == ["0001", "0001", "1101", "0001"]


def test_files_last_in_a_volume_and_not_in_a_container_that_is_started_again(sandglass):
    code = """
        pod("a", {"volumeMounts": [{"name": "v", "mountPath": "/kept"}]}, volumes=[{"name": "v"}])
        kubectl("wait", "pod/a", "--for=condition=Ready")
        kubectl("exec", "-i", "a", "--", "sh", "-c", "cat > /kept/f; echo x > /tmp/f", stdin="text")
        time.sleep(30)
        look = "cat /kept/f; test -e /tmp/f"
        logging.info(kubectl("exec", "a", "--", "sh", "-c", look, check=False).strip())
    """
    assert prints(sandglass, code, strikes("container-dies", "20s", thread="t1")) == [
        "textcommand terminated with exit code 1"
    ]


CLIENT = """
import logging
from kubernetes import client, config, watch
from kubernetes.stream import stream
logging.basicConfig(level="INFO")
POD = {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "main", "image": "box"}]}}
"""


def test_the_real_client_finds_its_config_and_meets_the_faults(sandglass):
    code = """
        def outcome(work):
            try:
                return work()
            except client.ApiException as error:
                return error.status
            except Exception as error:
                return type(error).__name__

        def await_running():
            for event in watch.Watch().stream(api.list_namespaced_pod, "default", timeout_seconds=20):
                if event["object"].status.phase == "Running":
                    return "running"

        config.load_incluster_config()
        config.load_kube_config()
        api = client.CoreV1Api()
        for _ in range(2):
            logging.info(outcome(lambda: api.create_namespaced_pod("default", POD).status.phase))
            time.sleep(1)
        logging.info([outcome(await_running) for _ in range(3)])
        execute = lambda *command, **more: stream(
            api.connect_get_namespaced_pod_exec, "a", "default",
            command=list(command), stdout=True, stderr=True, **more)
        writing = execute("sh", "-c", "head -c 4 > /tmp/f; exit 7", stdin=True, _preload_content=False)
        writing.write_stdin("text")
        writing.run_forever()
        logging.info([writing.returncode, execute("cat", "/tmp/f"), execute("sh", "-c", WORK)])
    """
    faults = [strikes("pod-quota", **{"for": "10.5s"}), strikes("watch-breaks"), strikes("watch-expires")]
    printed = sandglass.prints(
        code,
        "--real",
        "requests",
        top=CLIENT,
        faults=faults,
        python=python_with_clients(),
        provider="custom",
        backend="kubernetes",
    )
    assert printed == ["403", "Pending", "['ProtocolError', 410, 'running']", "[7, 'text', 'done\\n']"]


def test_what_is_not_modelled_is_refused_by_name(sandglass):
    assert "kubectl on deployments" in prints(sandglass, "kubectl('get', 'deployments')", exits=3)
    assert "Give --backend kubernetes" in sandglass.prints("kubectl('get', 'pods')", top=KUBECTL, exits=3)


BOUND = """
class Bound(sandglass.Adapter):
    def start(self): pass
    def acquire(self, thread_id, user_id):
        pod(thread_id)
        service(thread_id, thread_id)
        kubectl("wait", f"pod/{thread_id}", "--for=condition=Ready")
        return thread_id
    def call(self, sandbox, command): return kubectl("exec", sandbox, "--", "sh", "-c", command)
    def release(self, sandbox_id): kubectl("delete", "KINDS", sandbox_id)
"""


def replay(sandglass, adapter, steps, exits):
    scenario = sandglass.scenario(steps, provider="custom", backend="kubernetes")
    return sandglass.json("replay", scenario, *sandglass.adapter(KUBECTL + adapter), exits=exits)


def turn(at, on="A", **more):
    return {"at": at, "do": "turn", "on": on, "thread": "t1", "for": "10s", **more}


def test_a_service_that_outlasts_its_pod_is_a_leak(sandglass):
    replay(sandglass, BOUND.replace("KINDS", "svc,pod"), [turn(0)], 0)
    leaky = BOUND.replace("KINDS", "pod").replace("service(thread_id,", "service(f's{int(time.time())}',")
    kinds = {each["kind"] for each in findings_of(replay(sandglass, leaky, [turn(0)], 1), "no-leak")}
    assert kinds == {"accessory"}


def test_a_delete_under_another_gateways_turn_is_a_kill(sandglass):
    sharing = BOUND.replace("KINDS", "svc,pod").replace(
        "        pod(thread_id)\n",
        "        if row(thread_id) != 'gone': return thread_id\n        pod(thread_id)\n",
    )
    assert findings_of(
        replay(sandglass, sharing, [turn(0), turn(5, "B", takes="30s")], 1), "no-cross-instance-kill"
    )


POOL = """
import itertools, threading

class Pool(sandglass.Adapter):
    pooled = single_tenant = never_stops = True
    callers = ("turn",)
    refusals = (IndexError,)

    def start(self):
        self.lent, self.lock, self.numbers = set(), threading.Lock(), itertools.count()
        threading.Thread(target=self.fill, daemon=True).start()

    def rows(self):
        return [each.split() for each in kubectl("get", "pods", "--no-headers").splitlines()]

    def fill(self):
        while True:
            if sum(COUNTS for each in self.rows()) < 2:
                pod(f"p{next(self.numbers)}", {"readinessProbe": probe(0, 1)})
            time.sleep(10)

    def acquire(self, thread_id, user_id):
        ready = [each[0] for each in self.rows() if each[1] == "1/1"]
        with self.lock:
            self.lent.add(name := [each for each in ready if each not in self.lent][0])
        return name

    def call(self, sandbox, command): return kubectl("exec", sandbox, "--", "sh", "-c", command)
    def release(self, sandbox_id): self.lent.discard(sandbox_id)
"""


@long_search
@pytest.mark.parametrize("counts, exits", [("each[1] == '1/1'", 1), ("1", 0)])
def test_a_pool_that_counts_only_ready_pods_overshoots_its_size(sandglass, counts, exits):
    result = sandglass.json(
        *("check", *ON_CLUSTER, *sandglass.adapter(KUBECTL + POOL.replace("COUNTS", counts))),
        *(
            "--config",
            sandglass.write("pool.json", json.dumps({"replicas": 2})),
            "--invariant",
            "capacity-bound",
        ),
        *("--gateways", 1, "--fault", "slow-start", "--strategy", "aimed", "--runs", 32, "--no-shrink"),
        exits=exits,
    )
    assert {each["kind"] for each in result["findings"]} == ({"over-limit"} if exits else set())


def test_a_pod_whose_command_is_the_tool_call_runs_it(sandglass):
    jobs = """
        class Jobs(sandglass.Adapter):
            pooled = True
            def start(self): self.count = 0
            def acquire(self, thread_id, user_id): return ""
            def call(self, sandbox, command):
                self.count += 1
                pod(name := f"j{self.count}", {"command": ["sh", "-c", command]}, restartPolicy="Never")
                kubectl("wait", f"pod/{name}", "--for=jsonpath={.status.phase}=Succeeded")
                printed = kubectl("logs", name)
                kubectl("delete", "pod", name)
                return printed
            def release(self, sandbox_id): pass
    """
    result = replay(sandglass, textwrap.dedent(jobs), [turn(0)], 0)
    assert result["judged"]["tenant-isolation"] and not result["errors"]


def test_a_pod_is_prepared_before_its_container_runs(sandglass):
    code = """
        mounts = [{"name": "data", "mountPath": "/data", "subPathExpr": "$(WHO)"}]
        own = {"volumeMounts": mounts, "env": [{"name": "WHO", "value": "ann"}]}
        whole = [{"name": "data", "mountPath": "/all"}]
        first = {"name": "first", "image": "box", "volumeMounts": whole}
        first["command"] = ["sh", "-c", "mkdir -p /all/ann; echo init > /all/ann/a"]
        own["lifecycle"] = {"postStart": {"exec": {"command": ["sh", "-c", "echo hook > /data/b"]}}}
        own["envFrom"] = [{"secretRef": {"name": "box1-key"}}, {"configMapRef": {"name": "shared"}}]
        pod("box1", own, initContainers=[first], volumes=[{"name": "data", "emptyDir": {}}])
        time.sleep(30)
        logging.info(row("box1").split()[0])
        kubectl("create", "secret", "generic", "box1-key", "--from-literal=a=b")
        kubectl("wait", "--for=condition=Ready", "pod/box1")
        logging.info(kubectl("exec", "box1", "--", "cat", "/data/a", "/data/b").replace("\\n", " ").strip())
    """
    assert prints(sandglass, code) == ["0/1", "init hook"]
