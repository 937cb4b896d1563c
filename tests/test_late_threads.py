"""A thread that the recorder has yet to adopt may have run a fiber."""

PROGRAM = """
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t home, away;

void leaf(void) {}
void step(void) { swapcontext(&away, &home); leaf(); }
void fiber(void) { step(); }
void *resume(void *unused) { swapcontext(&home, &away); return unused; }

int main(void)
{
    pthread_t thread;

    getcontext(&away);
    away.uc_stack = (stack_t){ malloc(1 << 16), 0, 1 << 16 };
    away.uc_link = &home;
    makecontext(&away, fiber, 0);
    kill(getppid(), SIGSTOP);
    if (!fork())
        _exit(0);
    wait(NULL);
    pthread_create(&thread, NULL, resume, NULL);
    pthread_join(thread, NULL);
    resume(NULL);
    return kill(getppid(), SIGCONT);
}
"""


def test_a_fork_before_that_thread_does_not_split_the_fiber(build, tr):
    """The recorder is stopped meanwhile, and then finds the child and the thread at once."""
    tr.record("--no-libcall", build(PROGRAM, "-pg", "-pthread"))
    assert tr.counts("-F", "fiber") == {"fiber": 1, "step": 1, "leaf": 1}
