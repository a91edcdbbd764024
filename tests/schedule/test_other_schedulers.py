"""What sla hands to systemd, launchd and Task Scheduler. Their programs are stand-ins."""

import os
import plistlib
import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.schedule.schedulers import ODD_NAME, Fake, pretend_to_be, program
from tests.support.product import init, read, tree

SYSTEMCTL = 'case $2 in enable) touch "$STATE";; disable) rm "$STATE";; is-enabled) test -e "$STATE";; esac'
LAUNCHCTL = """case $1 in
    bootstrap) test ! -e "$STATE" && cp "$3" "$STATE";; bootout) rm "$STATE";; print) test -e "$STATE";;
esac"""
SCHTASKS = 'case $1 in /Create) cp "$6" "$STATE";; /Delete) rm "$STATE";; /Query) test -e "$STATE";; esac'
KINDS = {"Linux": ("systemctl", SYSTEMCTL), "Darwin": ("launchctl", LAUNCHCTL), "Windows": ("schtasks", SCHTASKS)}


def use(box, system):
    box.env["SLA_HOME"] = str(box.root / ODD_NAME)
    pretend_to_be(box, system)
    box.sla("config", "set", "schedule.when", "Sunday 17:05")
    return Fake(box, *KINDS[system])


@pytest.mark.parametrize("system", KINDS)
def test_the_job_comes_and_goes_and_a_refusal_leaves_nothing(box, system):
    before, scheduler = tree(box.home), use(box, system)
    init(box)
    assert scheduler.state.exists() and "Nothing to change" in init(box).stdout
    scheduler.state.unlink()
    assert "missing or changed" in box.sla("schedule").stderr
    box.sla("schedule", "on")
    box.sla("config", "set", "schedule.when", "Friday 08:00")
    box.sla("schedule", "on")
    assert scheduler.state.exists() and not box.sla("schedule").stderr.count("missing or changed")
    box.sla("uninstall", "--yes")
    assert not scheduler.state.exists() and tree(box.home) == before

    program(box, KINDS[system][0], '[ "$2" = show-environment ] || { echo Denied >&2; exit 5; }')
    assert "Denied" in init(box).stderr and box.json("schedule")["scheduler"] is None
    box.sla("uninstall", "--yes")
    assert tree(box.home) == before


def test_systemds_units(box):
    systemctl = use(box, "Linux")
    box.sla("schedule", "on")
    service, timer = sorted(box.home.glob(".config/systemd/user/*"))
    assert systemctl.calls()[-2:] == [["--user", "daemon-reload"], ["--user", "enable", "--now", timer.name]]
    assert "OnCalendar=Sun *-*-* 17:05:00\nPersistent=true" in read(timer)
    if not shutil.which("systemd-analyze", path=box.env["PATH"]):
        pytest.skip("systemd-analyze is not installed")
    # It only reads the files. At this level it prints the command as it has understood it.
    variables = {"XDG_RUNTIME_DIR": box.tmp, "SYSTEMD_LOG_TARGET": "console"}
    verify = ["systemd-analyze", "--user", "--man=no", "verify", timer, service]
    assert timer.stem not in box.run(*verify, env=variables).stderr
    dump = box.run(*verify, env={**variables, "SYSTEMD_LOG_LEVEL": "debug"}).stdout
    understood = re.sub(r"\\(.)", r"\1", re.search(r'Command Line: /bin/sh "(.*)"', dump)[1])
    # `$$` is undone only at the start.
    assert understood.replace("$$", "$") == f"{box.env['SLA_HOME']}/schedule/keeper.sh" and "$$HOME" in understood


def test_cron_comes_first_and_a_systemd_that_does_not_run_is_none(box, cron):
    systemctl = Fake(box, "systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    box.sla("schedule", "on")
    assert cron.table and systemctl.calls() == []
    (box.bin / "crontab").unlink()
    assert "No scheduler was found. So the run starts with an agent" in init(box).stdout
    assert not (box.home / ".config").exists()


def test_launchds_agent(box):
    launchctl = use(box, "Darwin")
    box.sla("schedule", "on")
    (path,) = box.home.glob("Library/LaunchAgents/*.plist")
    assert launchctl.calls()[-1] == ["bootstrap", f"gui/{os.getuid()}", str(path)]
    agent = plistlib.loads(path.read_bytes())
    assert agent["Label"] == path.stem and agent["StartCalendarInterval"] == {"Weekday": 0, "Hour": 17, "Minute": 5}
    assert agent["ProgramArguments"] == ["/bin/sh", f"{box.env['SLA_HOME']}/schedule/keeper.sh"]


def test_task_schedulers_task(box):
    schtasks = use(box, "Windows")
    box.env["SLA_HOME"] = str(box.root / "R&D's 100% é")
    box.sla("schedule", "on")
    task = ElementTree.fromstring(schtasks.state.read_bytes())
    assert schtasks.state.read_bytes().startswith(b"\xff\xfe")
    assert task.find(".//{*}DaysOfWeek/{*}Monday") is not None
    assert task.findtext(".//{*}StartBoundary").endswith("T09:00:00")
    assert task.findtext(".//{*}DisallowStartIfOnBatteries") == "false"
    assert task.findtext(".//{*}Arguments").endswith(f'-m sla schedule run --home "{box.env["SLA_HOME"]}"')
    assert "for a variable" in init(box, env={"SLA_HOME": box.root / "%HOME%"}).stdout
