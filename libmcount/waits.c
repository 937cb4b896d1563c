#include "waits.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>

#include "capture.h"
#include "descriptors.h"
#include "emit.h"
#include "old_calls.h"
#include "peek.h"

enum {
	OPEN_FILE_LOCK_WAIT = 38, /* F_OFD_SETLKW, which libc's header keeps for _GNU_SOURCE */
	NAME_INTERVAL = 10000,    /* in slow calls */
	VERY_SLOW = 100,
};

/* A vfork child has its own descriptors, and must leave what is known of its parent's alone. */
static bool are_waits_watched(void)
{
	return session.active && session.settings.records_waits &&
	       !(this_thread()->guests && owns_current_ring(this_thread()));
}

static void emit_call(enum ring_note note, uintptr_t sp, const struct call_words *words)
{
	struct ring_event events[1 + ring_values_slots(sizeof(*words) / sizeof(uint64_t))];
	struct call_words *copy = (struct call_words *)((struct ring_values *)(events + 1))->words;

	*copy = *words;
	emit_values(events, sp, note_tag(note),
	            words->facts.kind ? (const uint64_t *)(copy + 1)
	                              : (const uint64_t *)&copy->facts);
}

static bool is_on_descriptor(enum operation operation)
{
	return operation == OPERATION_READ || operation == OPERATION_WRITE ||
	       operation == OPERATION_SYNC || operation == OPERATION_ACCEPT ||
	       operation == OPERATION_FILE_LOCK;
}

static enum operation operation_for(uint64_t number, const uint64_t *arguments)
{
	int command = (int)arguments[1];

	if (number == SYS_futex)
		return futex_operation(arguments[1]);
	if (number == SYS_fcntl && command != F_SETLKW && command != OPEN_FILE_LOCK_WAIT)
		return OPERATION_NONE;
	return operation_of((long)number);
}

/* Returns whether the call is worth recording. */
static bool describe_call(const struct system_call *call, struct call_words *words)
{
	int descriptor = (int)call->arguments[0];

	*words = (struct call_words){ call->operation, .subject = (uint32_t)descriptor };
	if (call->number == SYS_futex) {
		words->object_kind = futex_kind(call->arguments[1]);
		words->subject = call->arguments[0];
		words->value = (uint32_t)call->arguments[2];
	} else if (is_on_descriptor(call->operation)) {
		describe_descriptor(descriptor, &words->facts);
	} else if (call->operation == OPERATION_CLOSE) {
		describe_before_closing(descriptor, &words->facts);
		return session.settings.names_descriptors ||
		       (words->facts.kind >= OBJECT_PIPE &&
		        words->facts.kind <= OBJECT_LOCAL_SOCKET);
	} else if (call->operation == OPERATION_SIGNAL) {
		words->object_kind = OBJECT_SIGNALS;
		return descriptor > 0 && (int)call->arguments[call->number == SYS_kill ? 1 : 2];
	} else if (call->operation == OPERATION_OTHER) {
		words->value = call->number;
	}
	return call->operation && call->operation < OPERATION_COUNT;
}

/* Before the call, since another thread may get the same number as soon as it is free. */
static void forget_what_closes(const struct system_call *call)
{
	uint32_t first = (uint32_t)call->arguments[0], second = (uint32_t)call->arguments[1];

	if (call->number == SYS_close)
		forget_descriptors(first, first);
	else if (call->operation == OPERATION_REPLACE)
		forget_descriptors(call->number == SYSCALL_CLOSE_RANGE ? first : second, second);
}

/* Of the descriptor, unless there is a path. Apart, so that few calls need this much of the stack.
 */
static __attribute__((noinline)) void emit_name(uintptr_t sp, int descriptor, uintptr_t path)
{
	struct ring_event events[1 + ring_values_slots(MAX_FILE_NAME / sizeof(uint64_t) + 1)];
	uint64_t *words = ((struct ring_values *)(events + 1))->words;
	char *name = (char *)words;
	size_t length = path ? read_untrusted(name, path, MAX_FILE_NAME)
	                     : name_descriptor(descriptor, name);

	name[length] = '\0';
	length = strlen(name);
	if (length)
		emit_values(events, sp, note_tag(NOTE_FILE_NAME),
		            words + length / sizeof(*words) + 1);
}

static void name_at_once(const struct system_call *call)
{
	if (call->operation == OPERATION_OPEN && call->arguments[1])
		emit_name(call->sp, -1, call->arguments[1]);
	else if (is_on_descriptor(call->operation) || call->operation == OPERATION_CLOSE)
		emit_name(call->sp, (int)call->arguments[0], 0);
}

void hook_before_wait(struct registers *regs, bool is_at_wrapper)
{
	uint64_t number = (uint64_t)successor_of_call(
		(long)(is_at_wrapper ? *argument_register(regs, 1) : syscall_number(regs)));
	struct system_call call = { (uintptr_t)slot_of(regs), .number = (uint16_t)number,
		                    .recording = recording_number() };
	struct call_words words;

	if (!are_waits_watched())
		return;
	for (unsigned i = 0; i < sizeof(call.arguments) / sizeof(*call.arguments); i++)
		call.arguments[i] =
			is_at_wrapper ? *argument_register(regs, 2 + i) : syscall_argument(regs, i);
	call.operation = operation_for(number, call.arguments);
	call.is_recorded = !LOAD(session.arena->is_off) && describe_call(&call, &words);
	if (call.is_recorded)
		emit_call(NOTE_CALL_BEGINS, call.sp, &words);
	if (call.is_recorded && session.settings.names_descriptors)
		name_at_once(&call);
	forget_what_closes(&call);
	/* The address of a futex or of a network socket is its name. */
	if (call.is_recorded && call.number != SYS_futex &&
	    words.facts.kind != OBJECT_NETWORK_SOCKET)
		call.ticks = (uint32_t)read_ticks() | 1;
	this_thread()->system_call = call;
}

/* The kernel has just read or written each array that this and the next functions look at. */
static int first_in_set(const uint64_t *set, int count)
{
	for (int word = 0; set && word * 64 < count; word++)
		if (set[word])
			return word * 64 + __builtin_ctzll(set[word]);
	return -1;
}

/* Returns -1 if it is not known. */
static int first_ready(const struct system_call *call, uint32_t *is_for_writing)
{
	const uint64_t *arguments = call->arguments;

	if (call->number == SYS_ppoll) {
		const struct pollfd *list = (const struct pollfd *)arguments[0];

		for (uint32_t i = 0; i < (uint32_t)arguments[1]; i++) {
			*is_for_writing = list[i].revents == POLLOUT;
			if (list[i].revents)
				return list[i].fd;
		}
		return -1;
	}
	if (call->number == SYS_pselect6) {
		int readable = first_in_set((const uint64_t *)arguments[1], (int)arguments[0]);

		*is_for_writing = readable < 0;
		return readable >= 0
		               ? readable
		               : first_in_set((const uint64_t *)arguments[2], (int)arguments[0]);
	}

	const struct epoll_event *event = (const struct epoll_event *)arguments[1];
	*is_for_writing = event->events == EPOLLOUT;
	return descriptor_with_epoll_data((int)arguments[0], event->data.u64);
}

static void note_new_descriptors(const struct system_call *call, long result)
{
	struct descriptor_facts facts;

	if (call->number == SYS_socketpair) {
		describe_socket_pair((const int *)call->arguments[3]);
	} else if (call->number == SYS_eventfd2) {
		forget_descriptors((uint32_t)result, (uint32_t)result);
		describe_descriptor((int)result, &facts);
	} else if (call->number == SYS_epoll_ctl && (int)call->arguments[1] != EPOLL_CTL_DEL) {
		note_epoll_data((int)call->arguments[0], (int)call->arguments[2],
		                ((const struct epoll_event *)call->arguments[3])->data.u64);
	} else if (call->operation == OPERATION_OPEN || call->operation == OPERATION_ACCEPT) {
		/* Its last owner may have been closed where there is no hook. */
		forget_descriptors((uint32_t)result, (uint32_t)result);
	}
}

/* A name takes microseconds to find, so readers share it among the calls on one file. */
static void name_if_slow(const struct system_call *call, int descriptor, struct call_words *words)
{
	uint64_t slow = LOAD(session.arena->slow_call_ticks);
	uint64_t ticks = call->ticks ? ((uint32_t)read_ticks() | 1) - call->ticks : 0;

	if (descriptor < 0 || ticks < slow)
		return;
	if (call->operation == OPERATION_OPEN)
		describe_descriptor(descriptor, &words->facts);
	if (is_name_due(descriptor, ticks < VERY_SLOW * slow ? NAME_INTERVAL * slow : 0))
		emit_name(call->sp, descriptor, 0);
}

/* Returns the descriptor that the call has waited for, or -1. */
static int describe_outcome(const struct system_call *call, long result, struct call_words *words)
{
	const siginfo_t *child = (const siginfo_t *)call->arguments[2];
	int descriptor = (int)call->arguments[0];

	if (call->operation == OPERATION_POLL) {
		descriptor = result > 0 ? first_ready(call, &words->value) : -1;
		if (descriptor >= 0)
			describe_descriptor(descriptor, &words->facts);
		return descriptor;
	}
	if (call->operation == OPERATION_CONNECT &&
	    (result == 0 || result == -EINPROGRESS || result == -ETIMEDOUT ||
	     result == -ECONNREFUSED)) {
		describe_connection(descriptor, (const void *)call->arguments[1],
		                    (uint32_t)call->arguments[2], &words->facts);
		return descriptor;
	}
	if (call->number == SYS_waitid && result == 0 && child)
		words->subject = (uint64_t)child->si_pid;
	return call->operation == OPERATION_OPEN   ? (int)result
	       : is_on_descriptor(call->operation) ? descriptor
	                                           : -1;
}

/*
 * The thread's open call is another one if a signal handler has made calls meanwhile, or if this
 * one began before the recording. The recorder then knows it by its stack pointer.
 */
void hook_after_wait(struct registers *regs)
{
	struct system_call call = this_thread()->system_call;
	uintptr_t sp = (uintptr_t)slot_of(regs) + POPPED_BY_RETURN;
	long result = (long)*syscall_result_register(regs);
	struct call_words words = { .subject = (uint64_t)result };
	bool is_known = call.sp == sp && call.recording == recording_number();

	if (!are_waits_watched())
		return;
	this_thread()->system_call.sp = 0;
	if (is_known && result >= 0)
		note_new_descriptors(&call, result);
	if (is_known && call.is_recorded)
		name_if_slow(&call, describe_outcome(&call, result, &words), &words);
	if (is_known ? call.is_recorded : session.is_attached || this_thread()->own.ring)
		emit_call(NOTE_CALL_ENDS, sp, &words);
}
