"""Zones, marks and counters of tracery.h."""

import pytest

from harness import MODES, PROGRAMS, ROOT, rows_of, run, with_coroutines
from services import Service, attached, changed_files

SERVED = "serve(request 0(parse(leaf)) request 1(parse(leaf)) leaf)"
INSTANTS = ["/* mark: parsed */", "/* counter: queue = 5 */", "/* mark: parsed */", "/* counter: queue = -5 */"]
TANGLED = "end a TRACERY_ZONE before a co_await"
ALONE = ["-U", "."]  # no function is patched


def instants(tr, *options):
    return [row for row in rows_of(tr("replay", "--no-event", *options).stdout) if row.startswith("/*")]


def as_cxx(build, *flags, cc="gcc"):
    return build((PROGRAMS / "marks.c").read_text(), *flags, cc=cc, suffix=".cpp")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_the_header_is_clean_in_every_standard(tmp_path, cc):
    for language, standard, *more in [("c", "c89"), ("c", "c2x"), ("c", "c11", "-DTRACERY_DISABLE"),
                                      ("c++", "c++98"), ("c++", "c++20", "-Wold-style-cast")]:
        assert run(cc, "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Wshadow",
                   "-Wconversion", *more, "-fsyntax-only", f"-I{ROOT}/include", PROGRAMS / "marks.c",
                   cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("mode, cc, level", [("pg", "gcc", "-O0"), ("cyg", "clang", "-O1"), ("dynamic", "gcc", "-O1")])
def test_zones_nest_among_the_calls(build, tr, mode, cc, level):
    flags, options = MODES[mode]
    program = as_cxx(build, level, *flags, cc=cc)

    def shape(way):
        assert TANGLED not in tr.record("--no-libcall", *options, program, way).stderr
        return tr.shape("-F", way)

    assert shape("serve") == SERVED and instants(tr) == INSTANTS
    assert tr.counts()["parse"] == 2
    assert shape("unbalanced") == \
        "unbalanced(outer(forget(forgotten!(leaf)) stray scoped(left open!) leaf) leaf)"
    assert shape("jump") == "jump(around(leap!(left!)) leaf)"
    assert shape("exception") == "exception(around(fail!(scoped)) leaf)"
    assert shape("quiet") == "quiet(leaf)" and instants(tr) == ["/* mark: seen */"]


@pytest.mark.parametrize("flags", ["-O2", "-O0 -no-pie -fno-pie", "-O2 -static -s",
                                   "-O2 -flto -fdata-sections -Wl,--gc-sections"])
def test_a_program_with_nothing_else_to_hook(build, tr, flags):
    program = build("marks.c", *flags.split())
    assert run(program, cwd=tr.cwd).stderr == ""
    assert tr.record(*ALONE, program).stderr == ""
    assert tr.shape() == "request 0(parse) request 1(parse)" and instants(tr) == INSTANTS
    tr.record(*ALONE, program, "jump")
    assert tr.shape() == "around(left!)"


def test_a_library_that_is_loaded_later_marks_and_switches(build, tr):
    library = build("""
        #include "tracery.h"
        void plug(void (*back)(void))
        {
            TRACERY_ZONE("plugged");
            back();
            tracery_off();
            back();
            tracery_on();
            back();
        }
    """, "-shared", "-fPIC", name="plug.so")
    tr.record("--no-libcall", build("""
        #include <dlfcn.h>
        void back(void) {}
        void both(void) { back(); }
        int main(int argc, char **argv)
        {
            for (int round = 0; round < 2; round++) {
                both();
                void *library = dlopen(argv[1], RTLD_NOW);
                ((void (*)(void (*)(void)))dlsym(library, "plug"))(both);
                dlclose(library);
            }
        }
    """, "-pg"), library)
    once = "both(back) plugged(both(back) both(back))"
    assert tr.shape() == f"main({once} {once})"


@pytest.mark.parametrize("options", ["-F parse", "-F ^request -D 2", "-N parse", "-N serve", "-D 3", "-C parse",
                                     "-C leaf", "-C parsed", "-t 10s", "-t 10s -T parse@trace"])
def test_filters_mean_the_same_early_and_late(build, tr, options):
    program = build("marks.c", "-pg")
    tr.record("--no-event", "--no-libcall", program)
    late = rows_of(tr("replay", *options.split()).stdout)
    tr.record("--no-event", "--no-libcall", *options.split(), program)
    assert rows_of(tr("replay").stdout) == late


@pytest.mark.parametrize("options", [
    "-T parse@trace_off", "--trace off -T parse@trace_on", "-T parse@trace_off -T 1$@trace_on",
    "-N 0$ -T parse@trace_off", "-F 1$ -T parse@trace_off"])
def test_zones_switch_tracing_early_as_they_do_late(build, tr, options):
    program = build("marks.c", "-pg")
    tr.record("--no-event", "--no-libcall", program)
    everything, late = tr.paths(), tr.paths(*options.split())
    assert tr.record("--no-event", "--no-libcall", *options.split(), program).stderr == ""
    assert late and tr.paths() == late != everything


def test_a_zone_finishes_the_recording(build, tr):
    tr.record(*ALONE, "-T", "1$@finish", build("marks.c"))
    assert tr.paths("--no-event", "-H", "parsed", "-H", "queue") == ["request 0", "request 0/parse", "request 1"]


def test_a_watched_change_shows_in_its_zone(build, tr):
    tr.record(*ALONE, "--no-event", "-W", "var:stock", build("""
        #include "tracery.h"
        volatile int stock;
        int main(void)
        {
            { TRACERY_ZONE("open"); }
            { TRACERY_ZONE("idle"); }
            { TRACERY_ZONE("sell"); stock = 2; }
        }
    """, "-O2"))
    assert tr.paths() == ["open", "open/watch:var", "idle", "sell", "sell/watch:var"]


def test_what_cannot_work_on_zones_is_said(build, tr):
    program = build("marks.c")
    assert "read= works on functions only" in tr.record(*ALONE, "-T", "parse@read=page-fault", program).stderr
    said = tr.record(*ALONE, "-F", "prase", program).stderr
    assert "-F waited for a zone" in said and "did you mean parse" in said.replace("'", "")
    assert tr.record(*ALONE, "-F", "parse", program).stderr == ""


def test_odd_names_and_too_many(build, tr):
    done = tr.record(*ALONE, build(r"""
        #include <stdio.h>
        #include <string.h>
        #include "tracery.h"
        int main(void)
        {
            char name[1000] = "";
            tracery_mark(NULL);
            tracery_mark("\033[2J\n");
            tracery_mark(memset(name, 'x', 999));
            for (int i = 0; i < 66000; i++) {
                sprintf(name, "%d", i);
                tracery_begin(name);
                tracery_end();
            }
        }
    """))
    assert "over 65536 different names" in done.stderr
    assert instants(tr) == ["/* mark: (unnamed) */", r"/* mark: \x1b[2J\n */", f"/* mark: {'x' * 255} */"]
    assert tr.counts()["(other)"] == 66003 - 65536


def test_names_stay_right_when_their_table_is_full(build, tr):
    tr.record(*ALONE, build(r"""
        #include <stdio.h>
        #include "tracery.h"
        int main(void)
        {
            char name[256];
            for (int i = 0; i < 2 * 20000; i++) {
                sprintf(name, "%0250d", i % 20000);
                TRACERY_ZONE(name);
                if (i == 19999)
                    tracery_counter("late", -7);
            }
        }
    """))
    assert tr.counts("--no-event") == {"late": 1, **{f"{i:0250}": 2 for i in range(20000)}}
    assert instants(tr) == ["/* counter: late = -7 */"]


@pytest.mark.parametrize("options", ["", "-D 2", "-t 1min -T 3@trace"])
def test_threads_and_processes_share_names_in_reused_buffers(build, tr, options):
    tr.record(*ALONE, "--no-event", *options.split(), build(r"""
        #include <pthread.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #include "tracery.h"
        static void *work(void *first)
        {
            char name[] = "a long name ?";
            for (int i = 0; i < 30000; i++) {
                name[12] = *(char *)first + i % 3;
                TRACERY_ZONE(name);
                tracery_begin(name + 12);
                tracery_end();
            }
            return NULL;
        }
        int main(int argc, char **argv)
        {
            pthread_t thread;
            int child = argc > 1 ? -1 : fork();
            pthread_create(&thread, NULL, work, argc > 1 ? "4" : "1");
            work(child ? "2" : "3");
            pthread_join(thread, NULL);
            if (!child)
                execl(argv[0], argv[0], "again", NULL);
            wait(NULL);
        }
    """, "-O2", "-pthread"))
    rounds = {"3": 5} if "-t" in options else {"1": 2, "2": 4, "3": 5, "4": 4, "5": 2, "6": 1}
    assert tr.counts() == {start + end: count * 10000 for end, count in rounds.items()
                           for start in ("a long name ", "")}


def test_threads_and_a_forked_child_end_their_own_zones(build, tr):
    tr.record(*ALONE, build("""
        #include <pthread.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #include "tracery.h"
        static void *work(void *unused) { TRACERY_ZONE("thread"); return unused; }
        int main(void)
        {
            pthread_t thread;
            int child;
            {
                TRACERY_ZONE("before");
                pthread_create(&thread, NULL, work, NULL);
                pthread_join(thread, NULL);
                child = fork();
            }
            if (child)
                wait(NULL);
            TRACERY_ZONE(child ? "parent" : "child");
        }
    """, "-pthread"))
    assert sorted(tr.paths("--no-event")) == ["before", "child", "parent", "thread"]


SLOW_ONCE = """
    #include <unistd.h>
    #include "tracery.h"
    void handle(int wait) { TRACERY_ZONE("event"); usleep(wait); }
    int main(int argc, char **argv)
    {
        handle(1);
        handle(300000);
        if (argc > 1)
            tracery_snapshot();
        usleep(100000);
    }
"""


@pytest.mark.parametrize("options, arguments, snapshots", [
    ("", "", 0), ("", "ask", 1), ("-T event@snapshot=250ms", "", 1), ("-T handle@snapshot=1min", "", 0),
    ("-t 1min -A handle@arg1 -T handle@snapshot=250ms", "", 1)])
def test_a_slow_call_or_the_program_asks_for_a_snapshot(build, tr, options, arguments, snapshots):
    done = tr.record("--flight=1M", *options.split(), build(SLOW_ONCE, "-pg"), *arguments.split())
    assert done.stderr.count("snapshot 1 is in") == snapshots


def test_a_snapshot_is_not_lost_in_a_full_buffer(build, tr):
    program = build(r"""
        #include <signal.h>
        #include <unistd.h>
        #include "tracery.h"
        void step(void) {}
        int main(void)
        {
            kill(getppid(), SIGSTOP);
            for (int i = 0; i < 1000000; i++)
                step();
            tracery_snapshot();
            kill(getppid(), SIGCONT);
            while (access("tr.data/calls-000001", F_OK) != 0)
                usleep(1000);
        }
        """, "-pg")
    assert "snapshot 1 is in" in tr.record("--flight=1M", "-b", "64K", program).stderr


def test_marks_and_probes_come_and_go_with_the_recorder(build, tr):
    program = build(r"""
        #define _SDT_HAS_SEMAPHORES 1
        #include <stdio.h>
        #include <sys/sdt.h>
        #include "tracery.h"
        __attribute__((section(".probes"))) volatile unsigned short service_line_semaphore;
        int main(void)
        {
            char line[64];
            for (setbuf(stdout, NULL); fgets(line, sizeof(line), stdin);) {
                {
                    TRACERY_ZONE("answer");
                    STAP_PROBE1(service, line, line);
                }
                puts(service_line_semaphore ? "watched" : "ok");
            }
        }
    """, "-O1")
    with Service(program) as service:
        for word in ("tea", "milk"):
            with attached(tr, service.pid, "--no-libcall", "-E", "service:line@arg1/s"):
                assert service.say(word) == "watched"
            service.ask()
            assert not changed_files(service.pid) and tr.counts()["answer"] == 1
            assert f'/* service:line (arg1="{word}\\n") */' in rows_of(tr("replay", "-F", "answer").stdout)


TAKING_TURNS = """
    #include <coroutine>
    #include <unistd.h>
    #include "tracery.h"
    struct task {
        struct promise_type {
            task get_return_object() { return { std::coroutine_handle<promise_type>::from_promise(*this) }; }
            std::suspend_always initial_suspend() { return {}; }
            std::suspend_always final_suspend() noexcept { return {}; }
            void return_void() {}
            void unhandled_exception() {}
        };
        std::coroutine_handle<promise_type> handle;
    };
    task across(const char *name, const char *mark)
    {
        TRACERY_ZONE(name);
        co_await std::suspend_always{};
        tracery_mark(mark);
    }
    task around(const char *name, const char *mark)
    {
        { TRACERY_ZONE(name); }
        co_await std::suspend_always{};
        { TRACERY_ZONE(name); tracery_mark(mark); }
    }
    void descend(int levels) { TRACERY_ZONE("level"); if (levels) descend(levels - 1); }
    int main(int argc, char **argv)
    {
        auto start = argc > 1 ? across : around;
        task a = start("A", "of_a"), b = start("B", "of_b");
        a.handle.resume(); b.handle.resume(); a.handle.resume(); b.handle.resume();
        descend(2);
    }
"""


@pytest.mark.parametrize("cc, flags", [("gcc", "-O0"), ("gcc", "-O3"), ("clang", "-O2"), ("gcc", "-O0 -pg")])
def test_a_zone_across_a_suspension_is_warned_of(build, tr, cc, flags):
    program = build(TAKING_TURNS, *with_coroutines(cc), *flags.split(), cc=cc, suffix=".cpp")
    assert tr.record(*ALONE, program).stderr == ""
    assert (tr.counts()["A"], tr.counts()["B"], tr.counts()["level"]) == (2, 2, 3)
    assert TANGLED in tr.record(*ALONE, program, "across").stderr
    assert tr.counts("-F", "A")["of_b"] == 0


def test_zones_of_the_released_header_work_and_are_warned_of(build, tr):
    by_line = TAKING_TURNS.replace('#include "tracery.h"', """
        #undef __cpp_impl_coroutine
        #include "tracery.h"
    """)
    program = build(by_line, *with_coroutines("gcc"), "-O3", "-w", suffix=".cpp")
    assert tr.record(*ALONE, program).stderr == "" and tr.shape() == "A B A B level(level(level))"
    assert TANGLED in tr.record(*ALONE, program, "across").stderr


def test_zones_on_fibers_and_in_signal_handlers(build, tr):
    done = tr.record(*ALONE, build("""
        #include <signal.h>
        #include <ucontext.h>
        #include "tracery.h"
        static ucontext_t home, away;
        static char stack[1 << 16];
        static void handler(int number) { TRACERY_ZONE("handler"); }
        static void fiber(void)
        {
            TRACERY_ZONE("fiber");
            swapcontext(&away, &home);
            TRACERY_ZONE("resumed");
        }
        int main(void)
        {
            TRACERY_ZONE("all");
            getcontext(&away);
            away.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
            away.uc_link = &home;
            makecontext(&away, fiber, 0);
            swapcontext(&home, &away);
            {
                TRACERY_ZONE("between");
                signal(SIGUSR1, handler);
                raise(SIGUSR1);
            }
            swapcontext(&home, &away);
            TRACERY_ZONE("after");
        }
    """))
    assert done.stderr == "" and tr.shape() == "all(between(handler) after) fiber(resumed)"


@pytest.mark.parametrize("flags", [[], ["-pg"]])
def test_a_zone_that_a_jump_leaves_within_its_function(build, tr, flags):
    done = tr.record(*ALONE * (not flags), "--no-libcall", "--no-event", build("""
        #include <setjmp.h>
        #include <tracery.h>
        int main(void)
        {
            static jmp_buf back;
            for (volatile int turn = 0; turn < 3; turn++)
                if (!setjmp(back)) {
                    TRACERY_ZONE("round");
                    longjmp(back, 1);
                }
        }
    """, *flags))
    assert TANGLED not in done.stderr
    assert tr.paths() == (["main", *["main/round"] * 3] if flags else ["round"] * 3)


def test_a_time_filter_keeps_the_marks_of_many_suspended_fibers(build, tr):
    tr.record("--no-libcall", build("""
        #include <stdlib.h>
        #include <tracery.h>
        #include <ucontext.h>
        #include <unistd.h>

        static ucontext_t home, fibers[600];

        static void request(int number)
        {
            tracery_mark("accepted");
            swapcontext(&fibers[number], &home);
            usleep(1000);
        }

        int main(void)
        {
            for (int i = 0; i < 600; i++) {
                getcontext(&fibers[i]);
                fibers[i].uc_stack = (stack_t){ malloc(1 << 16), 0, 1 << 16 };
                fibers[i].uc_link = &home;
                makecontext(&fibers[i], (void (*)(void))request, 1, i);
                swapcontext(&home, &fibers[i]);
            }
            for (int i = 0; i < 600; i++)
                swapcontext(&home, &fibers[i]);
        }
    """, "-pg"))
    assert instants(tr, "-t", "900us").count("/* mark: accepted */") == tr.counts("-t", "900us")["request"] == 600
