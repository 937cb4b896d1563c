"""A call that ends in a jump into a library, while its caller has no hooks either."""

import pytest

from harness import run
from test_exits import estimated

CALLBACKS = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static void nap(void) { usleep(1000); }
static void *length(void *text) { return (void *)strlen(text); }
static int order(const void *left, const void *right) { return strcmp(left, right); }
__attribute__((destructor)) static void last(void) { __asm__ volatile(""); }
int main(void)
{
    char words[2][4] = { "b", "a" };
    pthread_t thread;

    qsort(words, 2, 4, order);
    pthread_create(&thread, NULL, length, "seven!!");
    pthread_join(thread, NULL);
    atexit(nap);
    return atoi(getenv("STATUS") ?: "0");
}
"""


@pytest.mark.parametrize("options", [[], ["--no-libcall"], ["-F", "^(order|length|nap|last)$"], ["-D", "3"]])
@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-no-pie", "-fno-pie"]])
def test_callbacks_that_end_in_libc(build, tr, flags, options):
    tr.record("-P", "^(main|order|length|nap|last)$", "-R", "length@retval/i32", *options, build(CALLBACKS, "-O2", *flags))
    calls = {call.name: call for root in tr.calls() for call in root.walk()}
    assert estimated(tr) == set()
    assert calls["length"].result == "7" and calls["nap"].duration >= 1_000_000
    assert "last" in [root.name for root in tr.calls()]  # not inside the sleep, which had returned


def test_the_result_of_the_library_call_itself(build, tr):
    tr.record("--force", "-R", "strlen@retval", build(CALLBACKS, "-O2"))
    assert [call.result for root in tr.calls() for call in root.walk() if call.name == "strlen"] == ["7"]


def test_a_chain_of_jumps_through_two_libraries(build, tr):
    source = """#include <pthread.h>
        extern "C" void drop(void *block) { delete static_cast<long *>(block); }
        extern "C" void *run(void *) { pthread_key_t key; pthread_key_create(&key, drop);
                                       pthread_setspecific(key, new long); return nullptr; }
        int main() { pthread_t thread; pthread_create(&thread, nullptr, run, nullptr); pthread_join(thread, nullptr); }"""
    tr.record("-P", "drop", build(source, "-O2", suffix=".cpp"))
    assert "drop(operator delete)" in tr.shape() and estimated(tr) == set()


def test_a_library_that_is_loaded_after_libc_was_planned(build, tr):
    library = build("#include <stdlib.h>\nlong parse(const char *text) { return strtol(text, NULL, 10); }",
                    "-O2", "-shared", "-fPIC", name="liblate.so")
    program = build(f"""#include <dlfcn.h>
        int main(void) {{ long (*parse)(const char *) = dlsym(dlopen("{library}", RTLD_NOW), "parse");
                          return parse("42") != 42; }}""", "-O1")
    tr.record("-P", "parse@liblate", "-R", "parse@retval", "--no-libcall", program)
    assert [(call.name, call.result) for call in tr.calls()] == [("parse", "42")] and estimated(tr) == set()


def test_an_end_that_no_hook_can_see_is_named(build, tr):
    source = r"""#include <pthread.h>
        #include <string.h>
        #include <sys/mman.h>
        static void *(*made)(void *);
        static void *leaves(void *argument) { return made(argument); }
        int main(void) {
            pthread_t thread;
            made = memcpy(mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "\xc3", 1);
            pthread_create(&thread, NULL, leaves, NULL);
            return pthread_join(thread, NULL) != 0;
        }"""
    program = build(source, "-O2")
    run(program, cwd=tr.cwd)
    tr.record("-P", "leaves", program)
    assert tr.counts()["leaves"] == 1 and estimated(tr) == {"leaves"}
