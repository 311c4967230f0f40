import pytest

# Each command, its exit code, and what its output has in it.
SESSION = [
    ("create --name one -l pool=p --label=age=1 -e A=b -v /a:/b:ro --memory 1g image sleep infinity", 0, ""),
    ("ps -a --format {{.Names}}:{{.State}}", 0, "one:created"),
    ("exec one true", 1, "is not running"),
    ("start one", 0, "one"),
    ("run -d --name one image", 125, 'The container name "/one" is already in use'),
    ("run -dit --rm --name two -p 127.0.0.1:9000:8080 image", 0, ""),
    ("run -d --rm -p 9000:80 image", 125, "port is already allocated"),
    (
        "container ls --filter label=pool=p --filter label=age --format '{{.Names}} {{.Label \"age\"}}'",
        0,
        "one 1",
    ),
    (
        "inspect -f '{{index .Config.Labels \"pool\"}} {{json .Config.Env}} {{(index .Mounts 0).RW}}' one",
        0,
        'p ["A=b"] false',
    ),
    (
        "inspect -f '{{range $p, $c := .NetworkSettings.Ports}}{{$p}}={{(index $c 0).HostPort}}{{end}}' two",
        0,
        "8080/tcp=9000",
    ),
    (
        "inspect -f '{{if eq .State.Status \"paused\"}}a{{else if .State.Running}}b{{else}}c{{end}}' two",
        0,
        "b",
    ),
    ("port two", 0, "8080/tcp -> 127.0.0.1:9000"),
    ("exec -u root -w /tmp one pip install numpy", 0, ""),
    ("cp /bin/sh one:/tmp", 0, ""),
    ("pause one", 0, "one"),
    ("exec one echo", 1, "is paused"),
    ("unpause one", 0, "one"),
    ("rename one first", 0, ""),
    ("rm first", 1, "stop the container before removing"),
    ("restart -t 1 first", 0, "first"),
    ("kill first", 0, "first"),
    ("wait first", 0, "137"),
    ("ps --filter status=exited --format {{.Names}}", 0, "first"),
    ("stop two missing", 1, "No such container: missing"),
    ("run --rm --name pause image sleep 2", 0, ""),
    ("inspect two", 1, "No such object: two"),
    ("rm -f first missing", 0, "first"),
    ("run --name job image echo hello", 0, "hello"),
    ("logs job", 0, "hello"),
    ("run -d --name brief image sleep 30", 0, ""),
    ("wait brief", 0, "0"),
    ("image inspect -f {{.RepoTags}} image", 0, "[image:latest]"),
    ("pull image:2", 0, "image:2"),
    ("images --format {{.Repository}}:{{.Tag}}", 0, "image:2"),
    ("network inspect net", 1, "network net not found"),
    ("network create --internal --label a=b net", 0, ""),
    ("network create net", 1, "already exists"),
    ("network ls --filter label=a=b --format {{.Name}}", 0, "net"),
    ("network rm net", 0, "net"),
    ("version --format {{.Server.Version}}", 0, "28."),
]


@pytest.mark.parametrize(
    "runner",
    [
        "done = subprocess.run(words, capture_output=True, text=True); "
        "code, text = done.returncode, done.stdout + done.stderr",
        "child = subprocess.Popen(words, stdout=-1, stderr=-2, text=True); "
        "text, code = child.stdout.read(), child.wait()",
    ],
    ids=["run", "Popen"],
)
def test_each_verb_does_what_dockers_does(sandglass, runner):
    code = f"""
        import shlex
        for command in {[row[0] for row in SESSION]!r}:
            words = ["docker", *shlex.split(command)]
            {runner}
            print(code, text.replace(chr(10), " "))
        """
    lines = sandglass.prints(code)
    assert len(lines) == len(SESSION)
    for (command, code, text), line in zip(SESSION, lines):
        assert line.startswith(str(code)) and text in line[1:], command


@pytest.mark.parametrize(
    "command, named",
    [
        ("run --frobnicate image", "docker run --frobnicate"),
        ("run -d --network host image", "the host's network"),
        ("stats", "docker stats"),
        ("ps --filter isolation=default", "the Docker filter isolation"),
        ("info -f {{.Swarm}}", "the field Swarm of Docker's info"),
        ("info -f {{.Frobnicate}}", "the Docker format {{.Frobnicate}}"),
        ("events", "docker events without --format"),
    ],
)
def test_what_would_have_a_bearing_is_refused_by_name(sandglass, command, named):
    assert named in sandglass.prints(f"docker(*{command.split()})", exits=3)


def test_a_supplied_verb_can_build_on_the_modelled_one(sandglass):
    top = """
        def run(words):
            return docker("run", *[word for word in words if word != "--frobnicate"])
        sandglass.supply_docker("run", run)
        sandglass.supply_docker("ps", lambda words: (0, "mine", "") if "--size" in words else None)
        sandglass.supply_module("os.path", mine=1)
        """
    code = """
        import os.path
        subprocess.Popen(["docker", "run", "-d", "--frobnicate", "--name", "box", "image"]).wait()
        print(docker("ps", "--size")[1], docker("ps", "--format", "{{.Names}}")[1])
        print(os.path.mine, os.path.basename(os.getcwd()))
        """
    assert sandglass.prints(code, top=top) == ["mine box", "1 app"]
