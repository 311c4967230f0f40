"""What the fake Docker does in time, and under faults, which a comparison with an engine cannot show."""

import pytest
from harness import python_with_clients

STATE = """
def state(name, template="{{.State.Status}} {{.State.ExitCode}} {{.RestartCount}}"):
    return docker("inspect", "-f", template, name)[1]

def took(*words):
    began = time.monotonic()
    docker(*words)
    return round(time.monotonic() - began)
"""


def dies(at):
    return {"at": at, "do": "container-dies", "thread": "t1"}


@pytest.mark.parametrize(
    "run, stop, outcome",
    [
        ("image", "", "5 exited 143 0"),
        ("image", "-t 2", "2 exited 137 0"),
        ("image", "-t 60", "30 exited 143 0"),
        ("--stop-timeout 60 image", "", "30 exited 143 0"),
        ("image sleep infinity", "", "10 exited 137 0"),
        ("--stop-timeout 40 image tail -f /dev/null", "", "40 exited 137 0"),
        ("--init image sleep infinity", "", "0 exited 143 0"),
        ("--stop-signal KILL image", "", "0 exited 137 0"),
    ],
)
def test_a_stop_lasts_as_long_as_the_program_and_the_grace_allow(sandglass, run, stop, outcome):
    code = f"""
        docker("run", "-d", "--name", "box", *{run.split()})
        print(took("stop", *{stop.split()}, "box"), state("box"))
        """
    assert sandglass.prints(code, top=STATE) == [outcome]


def test_a_kill_cuts_short_a_stop_that_is_under_way(sandglass):
    code = """
        docker("run", "-d", "--name", "box", "image")
        threading.Timer(4, docker, ["kill", "box"]).start()
        print(took("stop", "box"), state("box"))
        """
    assert sandglass.prints(code, top=STATE) == ["4 exited 137 0"]


def test_a_policy_restarts_a_container_that_dies_on_a_new_port_until_it_is_signalled(sandglass):
    code = """
        docker(*"run -d --restart always -p 127.0.0.1::80 --tmpfs /t --name box image".split())
        docker("exec", "box", "touch", "/t/a", "/tmp/a")
        for _ in range(2):
            time.sleep(10)
            print(state("box"), docker("port", "box", "80")[1])
            print(*[docker("exec", "box", "test", "-f", path)[0] for path in ("/t/a", "/tmp/a")])
            docker("kill", "-s", "HUP", "box")
        """
    assert sandglass.prints(code, top=STATE, faults=[dies("15s"), dies("25s")]) == [
        "running 0 1 127.0.0.1:32769",
        "1 0",
        "exited 137 1 ",
        "1 1",
    ]


def test_a_container_that_keeps_failing_is_restarted_ever_more_slowly(sandglass):
    code = """
        docker("run", "-d", "--restart", "on-failure", "--name", "box", "image", "sh", "-c", "echo x; exit 3")
        time.sleep(10)
        print(state("box"), len(docker("logs", "box")[1].split()), docker("exec", "box", "true")[2][-47:])
        docker("stop", "box")
        time.sleep(100)
        print(state("box"))
        """
    assert sandglass.prints(code, top=STATE) == [
        "restarting 3 7 7 restarting, wait until the container is running",
        "exited 3 7",
    ]


def test_a_health_check_passes_once_the_server_is_up(sandglass):
    code = """
        check = "--health-cmd=curl -f localhost || exit 1", "--health-interval=2s", "--health-retries=2"
        docker("run", "-d", *check, "--name", "box", "image")
        for _ in range(4):
            time.sleep(3)
            print(state("box", "{{.State.Health.Status}}"))
        """
    slow = {"at": 0, "do": "slow-start", "takes": "9s"}
    assert sandglass.prints(code, top=STATE, faults=[slow]) == [
        "starting",
        "unhealthy",
        "unhealthy",
        "healthy",
    ]


@pytest.mark.parametrize(
    "check, command, before, after",
    [
        ("curl -f localhost || true", "serve", "healthy", "healthy"),
        ("curl -f localhost; exit 0", "serve", "healthy", "healthy"),
        ("python -V", "serve", "healthy", "healthy"),
        ("curl -f localhost && test -f /tmp/never", "sleep infinity", "unhealthy", "unhealthy"),
        ("curl -s localhost | grep -q ok", "serve", "unhealthy", "healthy"),
        ("curl -o /tmp/said localhost && test -s /tmp/said", "serve", "unhealthy", "healthy"),
        (
            "test -f /tmp/ready",
            "serve & until curl x; do sleep 1; done; touch /tmp/ready",
            "unhealthy",
            "healthy",
        ),
        ("test -f /tmp/ready", "touch /tmp/ready; serve", "healthy", "healthy"),
    ],
)
def test_the_shell_around_a_health_checks_question_is_run(sandglass, check, command, before, after):
    code = f"""
        check = "--health-cmd={check}", "--health-interval=1s", "--health-retries=1"
        docker("run", "-d", "-p", "8080", *check, "--name", "box", "image", "sh", "-c", "{command}")
        for _ in range(2):
            time.sleep(6)
            print(state("box", "{{{{.State.Health.Status}}}}"))
        """
    slow = {"at": 0, "do": "slow-start", "takes": "9s"}
    assert sandglass.prints(code, top=STATE, faults=[slow]) == [before, after]


@pytest.mark.parametrize(
    "command, check, before, after",
    [
        ("sleep infinity", "curl -f localhost", "unhealthy 1 dropped", "healthy 0 200"),
        (
            "touch /tmp/a && tail -f /dev/null 2>&1",
            "python probe.py localhost",
            "unhealthy 1 dropped",
            "healthy 0 200",
        ),
        ("while true; do sleep 1; done", "pgrep sleep", "healthy 1 dropped", "healthy 0 200"),
        ("sleep infinity", "curl -f https://example.org", "healthy 1 dropped", "healthy 0 200"),
        ("serve & sleep infinity", "curl -f localhost", "healthy 0 200", "healthy 0 200"),
    ],
)
def test_a_container_has_no_server_until_a_command_may_have_started_one(
    sandglass, command, check, before, after
):
    code = f"""
        import urllib.request
        check = "--health-cmd={check}", "--health-interval=1s", "--health-retries=1"
        docker("run", "-d", "-p", "9000:8080", *check, "--name", "box", "image", "sh", "-c", "{command}")
        for _ in range(2):
            time.sleep(10)
            try:
                reply = urllib.request.urlopen("http://localhost:9000/health").status
            except OSError:
                reply = "dropped"
            assert docker("exec", "box", "curl", "-O", "https://example.org/file")[0] == 0
            probe = docker("exec", "box", "curl", "localhost:8080")[0]
            print(state("box", "{{{{.State.Health.Status}}}}"), probe, reply)
            docker("exec", "-d", "box", "serve")
        """
    assert sandglass.prints(code, top=STATE) == [before, after]


def test_a_kill_that_comes_just_after_a_job_has_ended_leaves_its_exit_code(sandglass):
    code = """
        docker("run", "-d", "--name", "box", "image", "sh", "-c", "exit 3")
        print(docker("kill", "box")[0], state("box"))
        """
    assert sandglass.prints(code, top=STATE) == ["0 exited 3 0"]


def test_a_second_removal_succeeds_only_as_the_first_ends(sandglass):
    code = """
        for lag in (0.05, 0.101, 0.2):
            docker("create", "--name", "box", "image")
            with subprocess.Popen(["docker", "rm", "box"], stdout=subprocess.DEVNULL):
                time.sleep(lag)
                said = subprocess.run(["docker", "rm", "box"], capture_output=True, text=True).stderr
                print(said[-21:].strip() or "removed")
        """
    assert sandglass.prints(code) == ["already in progress", "removed", "such container: box"]


def test_a_death_is_an_event_and_leaves_the_name_taken_for_a_moment(sandglass):
    code = """
        docker("run", "-d", "--rm", "--name", "box", "image")
        words = "docker events --filter event=die --filter event=destroy --format".split()
        template = "{{.Action}} {{.Actor.Attributes.name}} {{.Actor.Attributes.exitCode}}"
        events = subprocess.Popen([*words, template], stdout=subprocess.PIPE, text=True)
        for _ in range(2):
            event = events.stdout.readline().strip()
            print(event, round(time.monotonic()), docker("create", "--name", "box", "image")[0])
        events.kill()
        """
    assert sandglass.prints(code, faults=[dies("50s")]) == ["die box 137 50 1", "destroy box <no value> 50 0"]


def test_a_restart_goes_on_when_its_client_has_given_up(sandglass):
    code = """
        docker("run", "-d", "--name", "box", "image")
        try:
            docker("restart", "box", timeout=1)
        except subprocess.TimeoutExpired:
            time.sleep(10)
            print(state("box", "{{.State.Status}} {{.State.FinishedAt}}")[:27])
        """
    assert sandglass.prints(code, top=STATE) == ["running 2026-01-01T00:00:15"]


def test_neither_a_connection_nor_a_command_shows_that_the_server_is_up(sandglass):
    code = """
        import httpx, socket
        docker("run", "-d", "-p", "9000:8080", "--name", "box", "image")
        print(socket.create_connection(("localhost", 9000)).recv(1), docker("exec", "box", "true")[0])
        for port in (9000, 9001):
            try:
                httpx.get(f"http://localhost:{port}/health")
            except httpx.TransportError as error:
                print(type(error).__name__)
        """
    assert sandglass.prints(code) == ["b'' 0", "RemoteProtocolError", "ConnectError"]


def test_a_connection_is_kept_until_its_sandbox_ends_and_does_not_reach_the_next(sandglass):
    code = """
        from http.client import HTTPConnection
        def run():
            docker("run", "-d", "-p", "9000:8080", "-p", "9001:8081", "--name", "box", "image")
            time.sleep(5)
        def ask():
            connection.request("GET", "/health")
            return connection.getresponse().read(), connection.sock
        run()
        connection = HTTPConnection("localhost", 9001)
        first = ask()
        print(first[1] is not None, ask() == first)
        docker("rm", "-f", "box")
        run()
        try:
            ask()
        except ConnectionError as error:
            print(type(error).__name__)
        """
    assert sandglass.prints(code) == ["True True", "RemoteDisconnected"]


def test_a_pull_and_a_log_come_in_pieces(sandglass):
    code = """
        from docker import from_env
        client = from_env()
        print([list(each) for each in client.api.pull("image", stream=True, decode=True)])
        box = client.containers.run("image", ["sh", "-c", "echo a; sleep 5; echo b; sleep 5"], detach=True)
        for line in box.logs(stream=True, follow=True):
            print(line, round(time.monotonic()))
        print(round(time.monotonic()))
        """
    lines = sandglass.prints(code, python=python_with_clients())
    assert lines == ["[['status']]", "b'a\\n' 10", "b'b\\n' 15", "20"]


@pytest.mark.parametrize(
    "reading",
    [
        'config["Cmd"]',
        'config.get("Cmd")',
        'list(dict(config)["Cmd"])',
        'docker("image", "inspect", "-f", "{{.Config.Cmd}}", "image")',
    ],
)
def test_reading_a_field_that_only_the_real_thing_knows_ends_the_run(sandglass, reading):
    code = f"""
        config = json.loads(docker("image", "inspect", "image")[1])[0]["Config"]
        json.dumps(config), repr(config)
        try:
            {reading}
        except BaseException:
            pass
        """
    problem = sandglass.prints(code, exits=3)
    assert "not modelled: the field Cmd of a Docker image" in problem and reading in problem


def test_a_field_that_docker_lacks_too_is_the_readers_mistake(sandglass):
    code = """
        config = json.loads(docker("image", "inspect", "image")[1])[0]["Config"]
        print(config.get("Command"), "Cmd" in config, config["Labels"])
        """
    assert sandglass.prints(code) == ["None True {}"]


def test_the_command_makes_a_relative_mount_absolute(sandglass):
    code = """
        docker("run", "-d", "-v", "./out:/out", "--name", "box", "image")
        docker("exec", "box", "touch", "/out/file")
        print(state("box", "{{range .Mounts}}{{.Type}} {{.Source}}{{end}}"), os.listdir("out"))
        """
    assert sandglass.prints(code, top=STATE) == ["bind /app/out ['file']"]
