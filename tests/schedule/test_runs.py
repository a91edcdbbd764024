"""When the job runs, and when it does not."""

import os
import sys

from tests.schedule.schedulers import later, program
from tests.support.product import hook, init, read, remember, say, told, write

WEEK = 7 * 24


def runs_after(box, hours, start=told, **env):
    """Whether a start this far in the future led to a try."""
    path = box.home / ".sla/schedule/runs.json"
    before = path.exists() and read(path)
    start(box, env=later(hours) | env)
    assert box.settle()
    return before != (path.exists() and read(path))


def enrol(box):
    """The week's time is an hour ago, so every test has the same distance to the next."""
    box.sla(
        "config", "set", "schedule.when", box.run("date", "-d", "1 hour ago", "+%A %H:%M", env={"LANG": "C"}).stdout
    )
    init(box, "claude-code", "cursor")


def test_an_agents_start_makes_up_for_a_missed_run_once(box):
    enrol(box)
    remember(box, "Use pnpm.")  # Under the shifted clock, a fact that doctor lends would be swept as abandoned.
    assert not runs_after(box, 0) and not runs_after(box, WEEK - 3)
    assert not runs_after(box, WEEK, SLA_OFF="1") and not runs_after(box, WEEK, SLA_REVIEW="1")
    assert not runs_after(box, WEEK, lambda box, env: say(box, "hello", env=env))
    assert not runs_after(box, WEEK, lambda box, env: box.sla("doctor", env=env))
    init(box, env=later(WEEK))
    assert box.json("schedule", env=later(WEEK))["missed"]

    assert runs_after(box, WEEK, lambda box, env: hook(box, "cursor", "sessionStart", env=env))
    state = box.json("schedule", env=later(WEEK))
    assert state["last_run"] and not state["missed"] and not state["last_error"]

    box.sla("schedule", "off")
    assert not runs_after(box, 3 * WEEK)
    box.sla("schedule", "on", env=later(3 * WEEK))
    assert not runs_after(box, 3 * WEEK)
    box.sla("config", "set", "schedule.enabled", "false")
    assert not runs_after(box, 5 * WEEK)


def test_a_run_that_keeps_failing_backs_off(box):
    enrol(box)
    box.sla("config", "set", "keeper.unused_days", "777")
    write(box.home / ".sla/config.toml", read(box.home / ".sla/config.toml").replace("777", "-1"))
    tried = [hours for hours in (0, 1, 7, 8, 30, 32, 100, WEEK) if runs_after(box, WEEK + hours)]
    assert tried == [0, 7, 32, WEEK]
    assert "clean-up failed. keeper.unused_days" in box.sla("schedule").stderr


def test_a_run_without_its_model_stays_due_for_the_next_start(box):
    def finish(fully):
        code = (
            "from sla.core.workspace import Workspace; from sla.install.schedule import timing; w = Workspace(); "
            f"timing.mark_done(w, fully={fully}); print(timing.is_due(w))"
        )
        return box.run(sys.executable, "-c", code).stdout.strip()

    enrol(box)
    assert finish(fully=False) == "True" and "without a model" in box.sla("schedule").stdout
    assert runs_after(box, 0)
    assert finish(fully=True) == "False" and not runs_after(box, 48)
    assert not runs_after(box, 48, lambda box, env: box.run("sh", box.home / ".sla/schedule/keeper.sh", env=env))


def test_the_job_outlives_a_move_to_another_python_and_is_silent_without_sla(box):
    enrol(box)
    script = box.home / ".sla/schedule/keeper.sh"
    write(script, read(script).replace(f"{sys.executable} ", "/gone/python "))
    assert runs_after(box, 0, lambda box, env: box.run("env", "-i", "/bin/sh", script))
    (box.bin / "sla").unlink()
    done = box.run("env", "-i", "/bin/sh", script)
    assert done.stdout + done.stderr == ""


def test_an_agent_stays_within_reach_when_its_shells_link_is_gone(box):
    program(box, "codex", "exit 1")
    real, link = box.root / "versions/20", box.root / "this shell"
    real.mkdir(parents=True)
    (box.bin / "codex").rename(real / "codex")
    link.symlink_to(real)
    init(box, "aider", "codex", env={"PATH": f"{link}{os.pathsep}{box.env['PATH']}"})
    link.unlink()
    assert "It uses Codex" in box.sla("schedule", "on").stdout
    box.sla("config", "set", "review.agent", "opencode")
    assert "It uses OpenCode" in box.sla("schedule").stdout
    box.sla("config", "set", "review.command", "true")
    assert "It uses review.command" in box.sla("schedule").stdout
