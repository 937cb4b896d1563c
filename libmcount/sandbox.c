#include "sandbox.h"

#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/prctl.h>
#include <linux/rseq.h>

#include "peek.h"
#include "protocol/runtime_calls.h"
#include "protocol/seccomp_filter.h"
#include "thread.h"

struct sandbox {
	const struct sandbox *outer;         /* the filter that was there before */
	const struct sandbox *shared_before; /* `of_all_threads` at that time */
	uint32_t length; /* 0 if it could not be copied: it then lets nothing pass */
	struct sock_filter program[];
};

enum {
	POOL_WORDS = 1 << 16, /* twice the kernel's limit for the filters of one thread */
	HEAD_WORDS = sizeof(struct sandbox) / sizeof(uint64_t),
	FLAG_NEW_LISTENER = 1 << 3, /* of Linux 5.0 */
};

/* An earlier filter may forbid mmap. */
static uint64_t pool[POOL_WORDS];
static uint32_t pool_used;
static const struct sandbox uncopied, *newest, *of_all_threads;

static uint32_t verdict_of(const struct sandbox *sandbox, const struct seccomp_data *call)
{
	uint32_t verdict = SECCOMP_RET_ALLOW;

	/* As in the kernel, the action with the lowest signed number wins. */
	for (; sandbox; sandbox = sandbox->outer) {
		uint32_t own = run_seccomp_filter(sandbox->program, sandbox->length, call);

		verdict = (int32_t)own < (int32_t)verdict ? own : verdict;
	}
	return verdict;
}

static uint32_t verdict_on(long number, const uint64_t arguments[6])
{
	struct seccomp_data call = {
		(int)number, SECCOMP_ARCHITECTURE, (uintptr_t)verdict_on, { 0 }
	};

	memcpy(call.args, arguments, sizeof(call.args));

	uint32_t own = verdict_of(this_thread()->sandbox, &call);
	uint32_t shared = verdict_of(LOAD(of_all_threads), &call);
	return (int32_t)own < (int32_t)shared ? own : shared;
}

static bool passes(long number, const uint64_t arguments[6])
{
	return (int32_t)verdict_on(number, arguments) >= (int32_t)SECCOMP_RET_LOG;
}

/* Nothing is missing from the trace if the runtime spins instead of sleeping, or blocks no signal.
 */
static bool passes_or_counts(long number, const uint64_t arguments[6])
{
	bool is_passed = passes(number, arguments);

	if (!is_passed && number != SYS_futex && number != SYS_rt_sigprocmask && session.active)
		count_loss(LOSS_SANDBOX);
	return is_passed;
}

/* Many threads may install the same filter. `description` is 0 for the strict mode. */
static const struct sandbox *copy_filter(const struct sandbox *outer, uintptr_t description)
{
	struct sock_fprog given = { 0 };

	if (description)
		read_untrusted(&given, description, sizeof(given));

	uint32_t words = HEAD_WORDS + given.len;
	uint32_t end = __atomic_add_fetch(&pool_used, words, __ATOMIC_SEQ_CST);
	if (end > POOL_WORDS) {
		STORE(pool_used, POOL_WORDS);
		return &uncopied;
	}

	struct sandbox *copy = (struct sandbox *)&pool[end - words];
	const struct sandbox *last = LOAD(newest);
	size_t size = given.len * sizeof(*copy->program);
	bool is_read = size && read_untrusted(copy->program, (uintptr_t)given.filter, size) == size;
	copy->shared_before = LOAD(of_all_threads);
	copy->outer = outer ? outer : copy->shared_before;
	copy->length = is_read ? given.len : 0;
	if (last && last->outer == copy->outer && last->shared_before == copy->shared_before &&
	    last->length == copy->length &&
	    memcmp(last->program, copy->program, is_read ? size : 0) == 0) {
		SWAP_IF(pool_used, end, end - words);
		return last;
	}
	STORE(newest, copy);
	return copy;
}

bool sandbox_expect(struct registers *regs)
{
	bool is_prctl = syscall_number(regs) == SYS_prctl;
	uint32_t mode = (uint32_t)syscall_argument(regs, is_prctl) + !is_prctl;
	uintptr_t description = mode == SECCOMP_MODE_FILTER ? syscall_argument(regs, 2) : 0;
	struct thread *thread = this_thread();

	/* Libraries probe with a null filter. */
	if (mode != SECCOMP_MODE_STRICT && !description)
		return false;
	thread->seccomp_mode = (uint8_t)mode;
	thread->seccomp_flags = is_prctl ? 0 : (uint8_t)syscall_argument(regs, 1);
	thread->sandbox = copy_filter(thread->sandbox, description);
	STORE(may_make_syscall, passes_or_counts);
	if (description && (thread->seccomp_flags & SECCOMP_FILTER_FLAG_TSYNC))
		STORE(of_all_threads, thread->sandbox);
	return true;
}

void sandbox_conclude(long result)
{
	struct thread *thread = this_thread();
	/* A positive result is a descriptor if one was asked for, else a thread that is in the way.
	 */
	bool is_refused = result < 0 || (result && !(thread->seccomp_flags & FLAG_NEW_LISTENER));

	if (is_refused && thread->sandbox != &uncopied) {
		if (thread->seccomp_flags & SECCOMP_FILTER_FLAG_TSYNC)
			SWAP_IF(of_all_threads, thread->sandbox, thread->sandbox->shared_before);
		thread->sandbox = thread->sandbox->outer;
	} else if (!is_refused && thread->seccomp_mode == SECCOMP_MODE_STRICT) {
		/* That forbids even the cycle counter. */
		count_loss(LOSS_STRICT_SANDBOX);
		session.active = false;
		close_quick_paths(thread);
	}
	thread->seccomp_mode = 0;
}

bool sandbox_passes(struct registers *regs)
{
	uint64_t arguments[6];

	for (unsigned i = 0; i < 6; i++)
		arguments[i] = syscall_argument(regs, i);
	return passes((long)syscall_number(regs), arguments);
}

bool sandbox_spares_new_runtime(void)
{
	for (size_t i = 0; i < RUNTIME_CALL_COUNT; i++) {
		const struct runtime_call *call = &runtime_calls[i];

		if (call->purpose != FOR_ATTACHING && call->purpose != FOR_RECEIVING &&
		    is_fatal_verdict(verdict_on(call->number, call->arguments)))
			return false;
	}
	return true;
}
