"""The sandbox's shell, beside the real one."""

import json
import subprocess

SCRIPTS = [
    "cat missing",
    "test -f missing || echo first",
    "echo one > a && echo two >> a && cat a && wc -l < a",
    "mkdir -p d/e && touch d/e/f d/.g && ls d && ls -A d && rm -rf d/* && ls -A d",
    "printf '%s-%s\\n' a b c | tee p | grep b && cat p",
    "if [ -s a ]; then echo full; elif true; then echo empty; else echo never; fi",
    'for f in a p; do cp $f "d/$f copy"; done; mv "d/a copy" d/b; cat d/b d/p*',
    "cat > h <<'END'\nit's $here\nEND\ncat h",
    "X=d; (cd $X && rm b && exit 3); echo $?; [ ! -e d/b ] && [ -d d ]",
    "set -e; false || true; rm missing 2>/dev/null; echo never",
    "echo aGk= | base64 -d > i; base64 i; wc -c i",
    "rm -f '*'; rm d; mkdir d; ls",
    "mkdir -p x/y; touch x/y/z.txt x/w.log; find x -name '*.txt'; find x -mindepth 1 -delete; find x",
    "! sh -c 'exit 2' && { echo a; echo b >&2; } 2>&1 | cat",
    "mkdir -p s/t; printf 'One two\\nthree\\none\\n' > s/t/u.txt",
    "find s \\( -type f -o -type d \\) -print | head -2",
    "find s -maxdepth 1 -type f -o -type d; find s ! -type d -printf '%s\\t%p %f\\n'; head -c 5 s/t/u.txt",
    "grep -r -n -H -I -i -E -e one s; grep -rF --include=*.txt -m1 -- e s; grep -r --include=*.py e s",
    "grep -n three s/t/u.txt; grep -x one s/t/u.txt a; head -n 2 s/t/u.txt",
    "find s -mtime +3 -delete; find s -name '*.txt' -exec rm -f {} +; find s",
    "touch 's/a b'; find s -name '*.tmp' | xargs -r rm; find s -type f -print0 | xargs -0 rm -f; find s",
    "echo s/none | xargs rm 2>/dev/null; echo $?; echo a b | xargs echo c",
]


def test_set_up_commands_do_what_a_real_shell_does(sandglass, tmp_path_factory):
    code = f"""
        docker("run", "-d", "--name", "box", "-w", "/tmp", "image")
        for script in {SCRIPTS!r}:
            print(json.dumps(docker("exec", "box", "sh", "-c", script)[:2]))
            docker("restart", "box")
    """
    folder = tmp_path_factory.mktemp("real")
    real = [
        subprocess.run(["sh", "-c", each], cwd=folder, capture_output=True, text=True) for each in SCRIPTS
    ]
    assert list(map(json.loads, sandglass.prints(code))) == [
        [each.returncode, each.stdout.strip()] for each in real
    ]


def test_what_rests_on_the_image_or_on_an_unknown_program_does_not_fail(sandglass):
    code = """
        docker("run", "-d", "--name", "box", "image")
        for script in ["test -f /tmp/made", "cat /etc/os-release", "pip list | grep -q flask",
                       "test -f /tmp/made", "rm -f /tmp/made", "test -f /tmp/made"]:
            print(docker("exec", "box", "sh", "-c", script)[0])
    """
    assert sandglass.prints(code) == ["1", "0", "0", "0", "0", "1"]


def test_files_cross_between_the_host_and_a_container(sandglass):
    code = """
        os.makedirs("/srv/in/deep")
        open("/srv/in/deep/a", "w").write("copied")
        docker("run", "-d", "--name", "box", "-v", "/srv/shared:/shared", "-v", "/srv/in:/in:ro", "image")
        docker("cp", "/srv/in", "box:/tmp")
        docker("exec", "-i", "box", "sh", "-c", "cat /tmp/in/deep/a > /shared/b; cat > /tmp/c", input="piped")
        docker("cp", "box:/tmp/c", "/srv")
        print(open("/srv/shared/b").read(), open("/srv/c").read(), docker("exec", "box", "touch", "/in/d")[0])
    """
    assert sandglass.prints(code) == ["copied piped 1"]


def test_an_archive_is_unpacked_from_a_pipe(sandglass):
    code = """
        open("/tmp/a", "w").write("packed")
        packed = subprocess.run(["tar", "czf", "-", "-C", "/tmp", "a"], capture_output=True).stdout
        docker("run", "-d", "--name", "box", "image")
        subprocess.run(["docker", "exec", "-i", "box", "tar", "xzf", "-", "-C", "/work"], input=packed)
        print(docker("exec", "box", "cat", "/work/a")[1])
    """
    assert sandglass.prints(code) == ["packed"]
