"""What the kernel offers. A test never asks tracery for this, or a fault in tracery would skip its own tests."""

import ctypes
import os
import platform
import struct

import pytest


def has_context_switches():
    """Whether perf_event_open lets this user follow the context switches of a process."""
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    software, dummy, size = 1, 9, 112
    exclude_kernel, exclude_hv, context_switch = 1 << 5, 1 << 6, 1 << 26
    attributes = struct.pack("IIQ24xQ", software, size, dummy, exclude_kernel | exclude_hv | context_switch)
    descriptor = ctypes.CDLL(None).syscall(ctypes.c_long(number), attributes.ljust(size, b"\0"),
                                           *map(ctypes.c_long, (0, -1, -1, 0)))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


HAS_CONTEXT_SWITCHES = has_context_switches()


def require_context_switches():
    if not HAS_CONTEXT_SWITCHES:
        pytest.skip("the kernel does not let this user record context switches")
