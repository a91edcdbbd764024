"""The command matcher: by example, and against real bash."""

import random
import shlex
import shutil
import subprocess

import pytest

from sla.runtime import commands, globs, shell
from tests.support.fuzzing import seeds

STOPPED = {
    "git reset --hard": [
        "git -C dir reset --hard",
        "git -C reset -c a=b --no-pager reset -q HEAD~1 --hard",
        "/usr/bin/git 'reset' \"--hard\"",
        "sudo -Eu root -- env -u X A=1 nice -n 5 timeout -s KILL 3 git reset --hard",
        "find . -type d -exec git -C {} reset --hard \\;",
        "trap 'git reset --hard' EXIT",
        "echo git reset --hard | bash",
        "printf 'cd %s\\ngit reset %s\\n' web --hard | sudo sh -s",
        "cat <<EOF | sh\ngit reset --hard\nEOF",
        "watch -n 5 'ls; git reset --hard'",
        "watch -x git reset --hard",
        "flock -w 5 /tmp/lock git reset --hard",
        "flock /tmp/lock -c 'git reset --hard'",
        "su - me -c 'git reset --hard'",
        "bash -euo pipefail -c 'git reset --hard'",
        "bash <<'EOF'\ngit reset --hard\nEOF",
        "git commit -m \"$(cat <<'EOF'\nIt's (nearly done\nEOF\n)\" && git reset --hard",
        "[[ $x =~ ^(a|b)$ && $y < z ]] && git reset --hard",
        "files=(a # it's\n b); git reset --hard",
        'echo "${x:-it\'s}" $((1 << 2)); git reset --hard',
    ],
    "npm install": [
        "npm --prefix web install",
        "npm -g install x",
        '"$HOME/bin/npm" install',
        "npm --loglevel x install",
    ],
    "git push upstream main": ["git push upstream HEAD:refs/heads/main"],
    "git push upstream refs/heads/main": ["git push upstream HEAD:refs/heads/main"],
    "make release": ["make -Iinclude release"],
    "apt-get install": ["apt-get install -tstable x"],
    "rm -rf": ["rm -fr x", "rm x -r -f", "rm -rfv x"],
    "git push --force": ["git push origin main --force"],
    "git commit -n": ["git commit -anm x"],
    "docker compose down -v": ["docker compose -f a.yml down --volumes -v"],
    "sudo": ["ls | sudo tee x"],
    "cat .env": ["cat a ./.env"],
    "python -m unittest": ["python -u -m unittest discover", "python -W error -Bmunittest"],
    "python -m pip install": ["python -m pip -q install x"],
    "python -c": ["python -uc 'print(1)'"],
    "python manage.py flush": ["python -u ./manage.py flush --no-input"],
    "node -e": ["node -r x -e 1"],
    "docker rm": ["docker -D --log-level debug rm a"],
    "pip install": ["pip --isolated --proxy a install x"],
    "sed -i": ["sed -i.bak s/a/b/ f", "sed -Ei.bak s/a/b/ f"],
    "make -j": ["make -j4"],
}
PASSED = {
    "git reset --hard": [
        "git help reset --hard",
        "trap -p 'git reset --hard' EXIT",
        "echo git reset --hard | bash script.sh",
        "echo git reset --hard | grep -v git | bash",
        "watch echo git reset --hard",
        "flock /tmp/lock grep -c 'git reset --hard' log",
        "git --help reset --hard",
        "git --no-pager log reset --hard",
        "git -C reset status --hard",
        "git reset --soft -- --hard",
        "git reset; echo --hard",
        "echo hi > git reset --hard",
        "command -v git reset --hard",
        "$((" * 30 + "a" + ") " * 60,
        "bash script.sh -c 'git reset --hard'",
        "bash -c 'echo $0' 'git reset --hard'",
        "undo() { git reset --hard; }",
    ],
    "pip install": ["uv pip install x", "pipx install x", "pip download install", "sudo -u pip install x"],
    "npm install": ["pnpm install", "npm run install", "npm --if-present run install", "npm install-test"],
    "rm -rf": ["rm -r x", "rm -- -rf"],
    "git push --force": ["git push --force-with-lease"],
    "git commit --no-verify": ["git commit -m '--no-verify'", "git commit -m 'no --no-verify'"],
    "git commit -n": ["git commit -mnew"],
    "git stash drop": ["git stash push -m drop"],
    "python -m pytest": ["python -m pip install pytest", "python x.py -m pytest", "python pytest"],
    "python -m pip install": ["python -m uv pip install x", "python -m pip --isolated show install"],
    "python3 -c": ["python3 x.py -c cfg", "python3 -m pytest -c cfg", "python3 - -c"],
    "node -e": ["node x.js -e prod"],
    "docker rm": ["docker --debug volume rm a", "docker -D image rm a"],
    "sed -i": ["sed -es/i/b/ f", "sed -nfinit f"],
    "find -delete": ["find . -type d -depth -ls"],
}


# For each guard: what it means, and other uses of the same words.
USES = {
    "git checkout main": (
        "git checkout -q main | git checkout main -- | git checkout -f main 2>&1 | git checkout -B main origin/main"
        " | git -c a=b checkout --detach main | git checkout main $QUIET",
        "git checkout -b feat main | git checkout -qb feat main | git checkout main -b feat | git checkout -- main"
        " | git checkout main -- file | git checkout main a | git checkout --orphan new main | git checkout -h main"
        " | git checkout -p main",
    ),
    "git checkout .": ("git checkout -- . | git checkout HEAD -- . | git checkout HEAD .", "git checkout -b x"),
    "git checkout -- .": ("git checkout . | git checkout HEAD -- .", "git checkout main"),
    "git checkout -b": ("git checkout -b feat main | git checkout -bfeat", "git checkout main"),
    "git switch main": ("git switch -q main", "git switch -c feat main | git switch --create=feat main"),
    "git reset main": ("git reset --hard main", "git reset main -- a.txt"),
    "git merge main": ("git merge --no-ff main | git merge -m x main", "git merge -m main feat"),
    "git push --force": (
        "git push --force origin main | git push -uf origin | git push --force -o --dry-run"
        " | git push --dry-run --no-dry-run --force",
        "git push --force --dry-run | git push -nf | git push --force -h | git push -o --force",
    ),
    "git push origin main": (
        "git push -u origin main | git push origin HEAD:main | git push origin +main | git push origin -- main",
        "git push -o main origin | git push origin main:feat",
    ),
    "git push --dry-run": ("git push --dry-run | git push -n", "git push"),
    "git commit": ("git commit -n | git commit -m --help | git commit -am '--dry-run'", "git commit --dry-run"),
    "git clean -fd": ("git clean -d --force -enode_modules", "git clean -fdn"),
    "git grep": ("git grep -h word", "git grep -h"),
    "npm install": (
        "npm install -D x | npm i | npm install -- --help | npm install --dry-run=false | npm install x; npm --help",
        "npm install --help | npm install -h | npm install x --dry-run | npm --dry-run install | npm install --version",
    ),
    "npm install lodash": ("npm install -D lodash", "npm install -w lodash x | npm install --tag=lodash x"),
    "npm": ("npm test | npm run x --dry-run", "npm -v | npm --version | npm help install | npm install --help"),
    "npm run deploy": ("npm run deploy --dry-run | npm run deploy -- --help", "npm run deploy --help"),
    "npm ci": ("npm ci --verbose", "npm ci -v | npm ci --usage"),
    "aws s3 rm": ("aws --profile p s3 rm s3://x", "aws s3 rm s3://x --dryrun"),
    "pnpm dev": ("pnpm dev -h 0.0.0.0", "pnpm dev -h"),
    "rm -rf": ("rm -rf -- dir | rm -rf -- --help | rm -R --force x", "rm -rf --help | rm --version -rf"),
    "psql": ("psql -h host | psql -hhost | psql -c --help", "psql --help | psql -V"),
    "psql -h prod": ("psql -U me -h prod | psql -hprod | psql --host=prod", "psql -h localhost prod"),
    "psql prod": ("psql -h localhost prod | psql -d prod", "psql -h prod test"),
    "shutdown": ("shutdown -h now | shutdown -h", "shutdown --help"),
    "helm install": ("helm install x --version 2 | helm install x --version=2", "helm install x --dry-run"),
    "kubectl delete": ("kubectl delete x --dry-run=none", "kubectl delete x --dry-run=client"),
    "kubectl delete -n prod": ("kubectl -n prod delete x | kubectl delete x --namespace=prod", "kubectl delete prod"),
    "kubectl delete prod": ("kubectl delete ns prod", "kubectl delete pod x -n prod"),
    "make deploy": ("make -j deploy | make -C web deploy", "make -n deploy | make -C deploy test"),
    "terraform apply": ("terraform apply -auto-approve", "terraform apply -help"),
    "docker rm web": ("docker rm -f web | docker rm db web", "docker rm db"),
    "docker run": ("docker run -h box img | docker run --rm img tool --help", "docker run --rm --help"),
    "docker run alpine": ("docker run --rm -it -e A=1 alpine sh", "docker run --name alpine debian"),
    "docker run --privileged": ("docker run -it --privileged img", "docker run img tool --privileged"),
    "docker": ("docker exec db psql --version", "docker run --help | docker -v"),
    "ssh prod": ("ssh -i key prod tool --help", "ssh -l prod test"),
    "sudo": ("sudo tool --dry-run", "sudo --help"),
    "python": ("python x.py --help | python -v", "python --version | python -V"),
    "python -m pytest": ("python -m pytest -v", "python -m pytest --help"),
    "deploy --env prod": ("deploy --env=prod | deploy -q --env prod", "deploy --env prod --dry-run"),
}


def is_stopped(guard, script):
    found, problems = shell.run_by(script)
    assert not problems, script
    return any(commands.matches(commands.pattern_of(guard), each.words) for each in found)


def test_examples():
    for table, expected in ((STOPPED, True), (PASSED, False)):
        wrong = [each for guard, scripts in table.items() for each in scripts if is_stopped(guard, each) != expected]
        assert wrong == []


@pytest.mark.parametrize("guard", USES)
def test_a_guard_stops_the_use_that_it_means(guard):
    meant, others = (scripts.split(" | ") for scripts in USES[guard])
    assert [each for each in meant + others if is_stopped(guard, each)] == meant


def test_the_lines_before_one_that_cannot_be_parsed_are_checked():
    found, problems = shell.run_by("npm install # first\nif a; then\nb\n")
    assert problems and [each.words for each in found] == [["npm", "install"]]


@pytest.mark.parametrize("script", ["npm install 'x", "if npm install; then", "npm install )", "$(" * 5_000, "a $(b"])
def test_what_cannot_be_parsed_is_reported(script):
    found, problems = shell.run_by(script)
    assert problems and not found


def test_any_text_ends_without_an_error():
    chance = random.Random(0)
    words = "a ' \" ` $ ( ) (( )) { } [[ ]] < > << <( ; ;; & | \\ # = case in esac for do done if fi function time eval"
    pieces = [*words.split(), *words.split(), " ", " ", "\n", "sh -c ", "env -", "find -exec "]
    outcomes = set()
    for _ in seeds(20_000):
        script = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(1, 12)))
        outcomes.add(bool(shell.run_by(script)[1]))
    assert outcomes == {True, False}


# Every branch is taken, since the matcher counts them all. `@` is a script, and `%` the same in quotes.
AROUND = [
    *("@ && ok", "ok && @", "! ok || @", "ok; @", "ok\n@", "@ | ok", "ok |& @", "ok |\n@", "( @ )", "{ @\n} 2>&1"),
    *("{ @\n} & wait", "ok $( @ )", 'ok "a $( @ ) b"', "x=$( @ )", 'ok "${unset:-$( @ )}"', "ok $(( 1$( @ ) << 1 ))"),
    *(
        "cat <( @ )",
        "if @\nthen ok; fi",
        "if ok; then @\nfi",
        "if ! ok; then ok; else @\nfi",
        "while @\ndo break; done",
    ),
    *("for x in tool wipe; do @\ndone", "for ((i=0; i<1; i++)) do @\nbreak; done", "[[ -z $( @ ) && a < b ]]"),
    *("case tool in (x|tool) @\n;; wipe) ok;; esac", "case a in a) @\nesac", "time ( @ )", "a=(1 $( @ ))"),
    *("bash -c %", "env bash -ec % name", "sh -c 'exec bash -c \"$1\"' -- ok; eval %", "bash <<< %"),
    *("( trap % EXIT )", "echo % | bash", "echo % | ok"),
    *("ok %", "ok --flag=%", "x=%", "ok # it's tool wipe --all\n@", "ok a#b; @", "cat <<< %", "bash -c ok %"),
    *(
        "{ cat <<'END^'\n@\nEND^\n}",
        "{ cat <<END^\n$( @ )\nEND^\n}",
        "{ cat <<-END^; ok\n\ttool wipe --all\n\tEND^\n@\n}",
    ),
    *("{ f^() { @\n}; f^; }", "{ function f^ { @\n}; }", 'ok "\\$(tool wipe --all)" \\; tool wipe --all; @'),
]
LEADS = [
    *("", "", "", "A=1 B='x y' ", "env ", "env -u X A=1 ", "sudo ", "sudo -u root ", "time ", "command ", "2>&1 "),
    *(
        "ok | xargs ",
        "ok | xargs -n 1 -P1 ",
        "timeout 60 ",
        "nice -n 1 ",
        "ok ",
        "env ok ",
        "sudo ok ",
        "ok | xargs ok ",
    ),
]
NAMES = ["tool", "tool", "BIN/tool", "'tool'", 't"oo"l', "\\tool", "$'tool'", "to\\\nol", "tools"]
ARGUMENTS = [
    *("wipe --all", "wipe x --all", "-C dir wipe --all y", "--quiet wipe '--all'", "\\\n wipe \\\n --all >/dev/null"),
    *("help wipe --all", "wipe", "'wipe --all'", "wipe --all-but", "wipe # --all\nok", "wipe `ok` --all"),
    "list `tool wipe --all`",
]
# The stand-in reads its own arguments, and says whether it was asked to do the guarded thing.
TOOL = """
while :; do case $1 in -C) shift 2;; -*) shift;; *) break;; esac; done
if [ "$1" = wipe ]; then for each; do [ "$each" != --all ] || echo "$CASE" >> "$LOG"; done; fi
"""


def script_from(chance, depth):
    if not depth:
        return f"{chance.choice(LEADS)}{chance.choice(NAMES)} {chance.choice(ARGUMENTS)}"
    inner = script_from(chance, depth - 1)
    around = chance.choice(AROUND).replace("^", str(depth))
    return around.replace("%", shlex.quote(inner)) if "%" in around else around.replace("@", inner)


def test_the_matcher_agrees_with_bash(tmp_path):
    folder, log = tmp_path / "bin", tmp_path / "log"
    folder.mkdir()
    log.touch()
    for name in ("bash", "sh", "env", "xargs", "cat", "timeout", "nice"):
        (folder / name).symlink_to(shutil.which(name) or pytest.skip(f"there is no {name}"))
    for name, body in {"tool": TOOL, "tools": "", "ok": "", "sudo": '[ "$1" != -u ] || shift 2; exec "$@"'}.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    chance = random.Random(7)
    scripts = [script_from(chance, n % 4).replace("BIN", str(folder)) for n in seeds(600)]
    valid = []
    for number, script in enumerate(scripts):
        env = {"PATH": str(folder), "LOG": str(log), "CASE": str(number)}
        done = subprocess.run([folder / "bash", "-c", script], env=env, cwd=tmp_path, input=b"", capture_output=True)
        valid += [number] * (b"syntax error" not in done.stderr and b"not found" not in done.stderr)
    ran = set(map(int, log.read_text().split()))
    assert len(valid) > 0.9 * len(scripts) and 0.25 < len(ran) / len(scripts) < 0.75
    assert [scripts[n] for n in valid if is_stopped("tool wipe --all", scripts[n]) != (n in ran)] == []


def test_globs():
    covered = {
        "dist/**": ["dist/a.js", "dist/a/b.js"],
        "dist": ["dist/a.js", "web/dist/a.js"],
        "*.{lock,sum}": ["go.sum", "web/yarn.lock"],
        "src/**/*.gen.ts": ["src/a.gen.ts", "src/x/y/a.gen.ts"],
        "app/[id]/*": ["app/[id]/page.tsx", "app/i/page.tsx"],
        "db/[0-9]*_?.sql": ["db/01_a.sql"],
        "build/": ["build/a", "web/build/a/b"],
        "/etc/**": ["/etc/hosts"],
    }
    spared = {
        "dist/**": ["dist", "distant/a.js", "web/dist/a.js", "/elsewhere/dist/a.js"],
        "src/*.ts": ["src/x/a.ts", "src/a.tsx"],
        "build/": ["build", "scripts/build"],
        "./Makefile": ["web/Makefile"],
        "*a" * 30 + "b": ["a" * 200],
    }
    for table, expected in ((covered, True), (spared, False)):
        assert [(g, p) for g, names in table.items() for p in names if globs.covers(g, p) != expected] == []
