"""The reasons for which CI may skip a test. Any other skip fails there, such as one for a missing tool.

Add a reason only if the test finds it out without tracery, and `make deps` cannot cure it.
"""

import re

EXPECTED_SKIPS = re.compile("|".join([
    # Another goal of make runs the test.
    "it is slow: make test-runtimes runs it",
    "a sanitized command .*",
    "qemu-user .*",
    "Debian 12's kernel has pages of 4 KB",
    # The kernel, or the container that CI runs in.
    "the kernel does not let this user record context switches",
    "this kernel keeps perf_event from ordinary users",
    "this kernel forgets the status with the zombie",
    "the kernel gives no namespaces here",
    "the kernel cannot forbid changes to code",
    "the kernel does not let addresses be fixed",
    "needs the right to mount in a namespace of its own",
    "(tracefs|tmpfs) cannot be mounted here",
    "tracefs is under debugfs too",
    "this system cannot forbid it",
    "this system syncs files at once",
    "this system has no tracepoints for single system calls",
    "the limit on locked memory is below 8 MB",
    "the file system ignores setuid",
    "(perf|the sanitizer) cannot run here",
    # What else is on the machine.
    "another program has port 9001",
    "it would replace the tracery of this machine",
    # The version of a tool.
    r"this (dwz|glibc|rustc|gcc|clang|libstdc\+\+) .*",
    "binutils has no zstd",
]))
