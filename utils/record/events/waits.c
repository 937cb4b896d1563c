#include "record/events/waits.h"

#include <errno.h>
#include <linux/futex.h>

#include "base/units.h"
#include "old_calls.h"
#include "process/proc.h"

#define LONG_WAIT (5 * MILLISECOND)

/* The runtime has told nothing of this call's descriptor, so only a futex has an object. */
void note_earlier_wait(struct task *task, const struct thread_state *state, uint64_t time)
{
	const uint64_t *arguments = state->arguments;
	struct call_words call = { operation_of(successor_of_call(state->system_call)),
		                   .subject = arguments[0] };

	if (state->system_call == SYS_futex) {
		call.operation = futex_operation(arguments[1]);
		call.object_kind = futex_kind(arguments[1]);
		call.value = (uint32_t)arguments[2];
	} else if (call.operation == OPERATION_OTHER) {
		call.value = (uint32_t)state->system_call;
	}
	if (task->consumer.shared->planner->settings.records_waits && call.operation &&
	    call.operation < OPERATION_COUNT) {
		begin_earlier_wait(&task->consumer, state->sp, &call, time);
		look_for_holder(task, time + LONG_WAIT);
	}
}

static bool is_thread_of(pid_t pid, int32_t tid)
{
	return tid > 0 && (syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM);
}

/*
 * A mutex has its owner two words after its futex, and a read-write lock three or four. A futex
 * that is robust, or that passes priority on, holds its owner itself.
 */
void look_for_holder(struct task *task, uint64_t now)
{
	struct open_wait *open = &task->consumer.waits.open;
	uint32_t words[5];

	if (!expects_a_lock(&open->wait) || now < open->wait.start + LONG_WAIT ||
	    task->owner.foreign_ids ||
	    !read_memory(task->owner.tid, open->words.subject, words, sizeof(words)))
		return;
	words[1] = *words & FUTEX_WAITERS ? *words & FUTEX_TID_MASK : 0;
	for (size_t i = 1; i < COUNT_OF(words); i++) {
		if (is_thread_of(task->owner.pid, (int32_t)words[i])) {
			open->wait.thread = (int32_t)words[i];
			return;
		}
	}
}
