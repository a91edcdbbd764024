"""Ends a program's child processes on Windows, which has no process groups to kill."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def job_holding(pid: int) -> Iterator[None]:
    """Puts the process into a job object. Windows ends the job's processes when it is closed, even if sla dies."""
    if sys.platform == "win32":
        import ctypes
        import struct
        from ctypes import wintypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION (class 9), with LimitFlags set to KILL_ON_JOB_CLOSE.
        limits = ctypes.create_string_buffer(144 if struct.calcsize("P") == 8 else 112)
        struct.pack_into("I", limits, 16, 0x2000)
        kernel.SetInformationJobObject(job, 9, limits, len(limits))
        # PROCESS_SET_QUOTA and PROCESS_TERMINATE.
        process = wintypes.HANDLE(kernel.OpenProcess(0x0101, False, pid))
        kernel.AssignProcessToJobObject(job, process)
        kernel.CloseHandle(process)
        try:
            yield
        finally:
            kernel.CloseHandle(job)
    else:
        yield
