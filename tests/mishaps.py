"""Something befalls the recorder at an exact point of its talk with the runtime."""

from harness import preloading

LIBRARY = """
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int count, is_due;

/* The recorder copies the text of each request with this, and then wakes the program with the other. */
void *memccpy(void *to, const void *from, int last, size_t size)
{
    is_due = ++count == atoi(getenv("REQUEST"));
    return stpncpy(to, from, size);
}

long wake(long, long, long, long, long, long, long) __asm__("syscall");
long wake(long number, long a, long b, long c, long d, long e, long f)
{
    long result = ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);

    if (is_due)
        MISHAP;
    is_due = 0;
    return result;
}
"""


def after_request(build, number, mishap):
    """An environment in which the recorder runs this C once it has answered so many requests.

    Each module of a program is announced in one, and then each is planned in one or more.
    """
    library = build(LIBRARY, "-D_GNU_SOURCE", f"-DMISHAP={mishap}", "-shared", "-fPIC", name="libmishap.so")
    return preloading(library) | {"REQUEST": str(number)}
