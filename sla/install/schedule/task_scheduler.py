"""Schedules the job with the Windows Task Scheduler.

https://learn.microsoft.com/en-us/windows/win32/taskschd/task-scheduler-schema

The task is XML, because the options of `schtasks` cannot let a task run on battery or after a missed start, and
limit its command to 261 characters.
"""

import os
import re
import subprocess
import sys
from html import escape

from sla.core.errors import SlaError
from sla.install.schedule import job, programs, record
from sla.install.schedule.when import When
from sla.runtime import files

TITLE = "Task Scheduler"
# A start with no time zone is local time. Any date in the past will do.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{description}</Description></RegistrationInfo>
  <Triggers>
    <CalendarTrigger>
      <StartBoundary>2024-01-01T{when.hour:02}:{when.minute:02}:00</StartBoundary>
      <ScheduleByWeek><WeeksInterval>1</WeeksInterval><DaysOfWeek><{when.day}/></DaysOfWeek></ScheduleByWeek>
    </CalendarTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author"><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>"{python}"</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


def location() -> str:
    return f"the task {job.name()}"


def own_files() -> list[str]:
    return [record.path("task.xml")]


def is_available() -> bool:
    return bool(programs.find("schtasks"))


def has_job() -> bool:
    return is_available() and programs.attempt("schtasks", "/Query", "/TN", job.name()).returncode == 0


def is_current(when: When) -> bool:
    return files.read(own_files()[0]) == _encoded(when) and has_job()


def preview(when: When) -> str:
    # This Python opens no window.
    windowless = os.path.join(os.path.dirname(sys.executable), "pythonw.exe")
    python = windowless if os.path.exists(windowless) else sys.executable
    arguments = subprocess.list2cmdline([*job.AS_MODULE, *job.arguments()])
    for name in re.findall("%(?=([^%]+)%)", f"{python} {arguments}"):
        if name in os.environ:
            raise SlaError(f"{TITLE} would take the %{name}% in sla's path for a variable.")
    return _TASK.format(
        description=job.DESCRIPTION,
        when=when,
        python=escape(python, quote=False),
        arguments=escape(arguments, quote=False),
    )


def add(when: When) -> None:
    (path,) = own_files()
    files.replace(path, _encoded(when))
    try:
        programs.run("schtasks", "/Create", "/F", "/TN", job.name(), "/XML", path)
    except SlaError:
        files.remove(path)
        raise


def remove() -> None:
    programs.run("schtasks", "/Delete", "/F", "/TN", job.name())
    files.remove(own_files()[0])


def _encoded(when: When) -> bytes:
    return preview(when).replace("\n", "\r\n").encode("utf-16", "surrogatepass")
