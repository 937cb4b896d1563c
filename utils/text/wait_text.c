#include "text/wait_text.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

static const struct {
	const char *name;
	const char *purpose; /* stands between "waited" and the object */
	const char *effect;  /* on another thread's wait */
} operations[OPERATION_COUNT] = {
	[OPERATION_FUTEX_WAIT] = { "futex", "for", NULL },
	[OPERATION_FUTEX_LOCK] = { "futex", "for", NULL },
	[OPERATION_FUTEX_WAKE] = { "wake", NULL, "woke it" },
	[OPERATION_READ] = { "read", "to read", "read from it" },
	[OPERATION_WRITE] = { "write", "to write", "wrote to it" },
	[OPERATION_CLOSE] = { "close", "to close", "closed it" },
	[OPERATION_SYNC] = { "fsync", "for the disk to sync", NULL },
	[OPERATION_ACCEPT] = { "accept", "for a connection on", NULL },
	[OPERATION_CONNECT] = { "connect", "to connect to", "connected" },
	[OPERATION_OPEN] = { "open", "to open", NULL },
	[OPERATION_FILE_LOCK] = { "file lock", "for the lock of", "released it" },
	[OPERATION_POLL] = { "poll", "in a poll for", NULL },
	[OPERATION_SLEEP] = { "sleep", NULL, NULL },
	[OPERATION_CHILD] = { "wait", NULL, NULL },
	[OPERATION_SIGNAL_WAIT] = { "pause", NULL, NULL },
	[OPERATION_SIGNAL] = { "kill", NULL, "sent the signal" },
	[OPERATION_OTHER] = { "other", "in", NULL },
};

const char *operation_name(enum operation operation)
{
	return operations[operation].name;
}

const char *waker_action(const struct waker *waker, enum wait_cause cause)
{
	if (waker->kind != WAKER_CALL)
		return waker->kind == WAKER_EXIT ? "ended" : "holds it";
	if (cause == CAUSE_LOCK)
		return "released it";
	return operations[waker->call->operation].effect ? operations[waker->call->operation].effect
	                                                 : "woke it";
}

void put_variable(struct buffer *out, const struct view *view, const char *mangled,
                  uint64_t address)
{
	AUTO_BUFFER struct buffer demangled = { 0 };

	put_demangled(&demangled, mangled, view_settings(view)->demangling);
	if (!demangled.size)
		buffer_printf(&demangled, "0x%" PRIx64, address);
	put_printable(out, demangled.data, demangled.size);
}

static bool is_futex(const struct wait_object *object)
{
	return object->kind == OBJECT_FUTEX || object->kind == OBJECT_SHARED_FUTEX;
}

void put_object_name(struct buffer *out, const struct view *view, const struct wait_object *object)
{
	if (is_futex(object))
		put_variable(out, view, object->name, object->number);
	else
		put_printable(out, object->name, strlen(object->name));
}

void put_thread(struct buffer *out, const struct view *view, uint32_t task, uint64_t time,
                uint32_t beside)
{
	const struct task_record *record = &view_task(view, task)->record;
	const char *name = task_name_at(view_task(view, task), time);
	const bool is_foreign = record->pid != view_task(view, beside)->record.pid;

	buffer_printf(out, "%s %d \"",
	              is_foreign && record->pid == record->tid ? "process" : "thread", record->tid);
	put_printable(out, name, strlen(name));
	buffer_put_byte(out, '"');
	if (is_foreign && record->pid != record->tid)
		buffer_printf(out, " of process %d", record->pid);
}

static void put_object(struct buffer *out, const struct view *view,
                       const struct wait_object *object, enum wait_cause cause,
                       bool is_one_of_several)
{
	static const char *const nouns[OBJECT_KINDS][2] = {
		[OBJECT_UNKNOWN] = { "an unknown descriptor", "" },
		[OBJECT_FUTEX] = { "", "the condition or semaphore " },
		[OBJECT_SHARED_FUTEX] = { "", "the condition or semaphore " },
		[OBJECT_FILE] = { "a file", "" },
		[OBJECT_PIPE] = { "a pipe", "" },
		[OBJECT_NETWORK_SOCKET] = { "a socket", "the socket " },
		[OBJECT_LOCAL_SOCKET] = { "a local socket", "the socket " },
		[OBJECT_EVENTFD] = { "an eventfd", "" },
		[OBJECT_TIMERFD] = { "a timer", "" },
		[OBJECT_SIGNALS] = { "a signal", "" },
		[OBJECT_DEVICE] = { "a device", "" },
		[OBJECT_KERNEL_PLACE] = { "", "" },
	};
	const bool has_name = is_futex(object) || *object->name;

	if (!is_gil(object))
		buffer_put_text(out, is_futex(object) && cause == CAUSE_LOCK
		                             ? "the lock "
		                             : nouns[object->kind][has_name]);
	put_object_name(out, view, object);
	buffer_put_text(out, is_one_of_several ? " and others" : "");
}

static void put_purpose(struct buffer *out, const struct view *view,
                        const struct wait_causes *causes, const struct wait_phrase *phrase)
{
	const struct wait *wait = phrase->wait;
	const enum wait_cause cause = cause_of(causes, phrase->task, wait);
	const enum operation operation = wait->operation;

	if (cause == CAUSE_CHILD || operation == OPERATION_SIGNAL_WAIT) {
		buffer_put_text(out, operation == OPERATION_SIGNAL_WAIT ? " for a signal"
		                     : operation == OPERATION_CHILD     ? " for a child to end"
		                                                        : " for a thread to end");
		return;
	}
	if (operation == OPERATION_POLL &&
	    !awaited_object(&causes->index, phrase->task, wait)->kind) {
		buffer_put_text(out, " in a poll");
		return;
	}
	if (!operations[operation].purpose)
		return;
	buffer_printf(out, " %s ", operations[operation].purpose);
	if (phrase->bytes) {
		put_grouped(out, phrase->bytes);
		buffer_put_text(out, phrase->bytes == 1 ? " byte " : " bytes ");
	}
	buffer_put_text(out, operation == OPERATION_READ    ? "from "
	                     : operation == OPERATION_WRITE ? "to "
	                                                    : "");
	put_object(out, view, awaited_object(&causes->index, phrase->task, wait), cause,
	           phrase->has_several_objects);
}

void put_wait(struct buffer *out, const struct view *view, const struct wait_causes *causes,
              const struct wait_phrase *phrase)
{
	const struct wait *wait = phrase->wait;

	buffer_put_text(out, wait->operation == OPERATION_SLEEP ? "slept" : "waited");
	if (phrase->count > 1) {
		buffer_put_byte(out, ' ');
		put_grouped(out, phrase->count);
		buffer_put_text(out, " times");
	}
	put_purpose(out, view, causes, phrase);
	if (!phrase->count)
		return;
	if (wait->flags & WAIT_BEGAN_EARLIER)
		buffer_put_text(out, ", since before the recording");
	if (wait->flags & WAIT_UNFINISHED)
		buffer_put_text(out, ", until the recording ended");
	else if ((wait->flags & WAIT_INTERRUPTED) || wait->result == -EINTR)
		buffer_put_text(out, ", until a signal came");
	else if ((wait->result == -ETIMEDOUT && !is_gil(object_of(&causes->index.table, wait))) ||
	         (wait->operation == OPERATION_POLL && !wait->result))
		buffer_put_text(out, ", until it timed out");
}
