#include "crash.h"

#include <signal.h>
#include <sys/wait.h>

#include "read/cursor.h"
#include "reading.h"

enum {
	MAX_LISTED_THREADS = 8,
	MAX_CALLS = 32,
	LAST_CHUNKS = 2
};

bool is_crash(int wait_status)
{
	int number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;

	return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE ||
	       number == SIGILL || number == SIGTRAP || number == SIGSYS;
}

/* Returns false if the thread was in no call. */
static bool tell_of_thread(struct view *view, const struct trace_task *task)
{
	uint32_t end = (uint32_t)task->chunks.count;
	struct chunk_range span = { (uint32_t)(task - trace_tasks(view_trace(view))->items),
		                    end - MIN(end, LAST_CHUNKS), end };
	struct cursor *cursor = end ? cursor_open(view, &span, 1) : NULL;
	size_t count = 0;

	for (struct batch batch; cursor && cursor_read(cursor, &batch);) {
		for (const struct event *event = batch.begin;
		     event < batch.end && count <= MAX_CALLS; event++) {
			if (!(event->flags & CALL_UNFINISHED))
				continue;
			if (count++ == 0)
				tell_formatted("thread %d (%s) was in:", task->record.tid,
				               task->record.name);
			tell_formatted("  [%u] %s", event->depth,
			               count <= MAX_CALLS ? view_name(view, event->function)
			                                  : "... (replay shows all)");
			count = event->depth == 0 ? MAX_CALLS + 1 : count;
		}
	}
	cursor_close(cursor);
	return count > 0;
}

static int by_end_backwards(const void *left, const void *right)
{
	return COMPARE((*(const struct trace_task *const *)right)->record.end,
	               (*(const struct trace_task *const *)left)->record.end);
}

/*
 * The runtime has no crash handler, so it is not known which thread crashed. The last one active is
 * listed first.
 */
static void tell_of_threads(struct view *view, pid_t pid)
{
	ARRAY(const struct trace_task *) threads = { 0 };
	size_t shown = 0;

	FOR_EACH(task, trace_tasks(view_trace(view))) {
		if (task->record.pid == pid && (task->record.flags & TASK_STARTS_IMAGE))
			threads.count = 0;
		if (task->record.pid == pid && !ARRAY_PUSH(&threads, task))
			break;
	}
	if (threads.count)
		qsort(threads.items, threads.count, sizeof(void *), by_end_backwards);
	for (size_t i = 0; i < threads.count && shown < MAX_LISTED_THREADS; i++)
		shown += tell_of_thread(view, threads.items[i]);
	free(threads.items);
}

void tell_of_crash(const char *directory, const struct record_result *result)
{
	struct reading reading;
	struct error ignored;

	if (!is_crash(result->wait_status))
		return;
	tell_formatted("the program crashed: %s", strsignal(WTERMSIG(result->wait_status)));
	if (reading_open(&reading, directory, &(struct options){ 0 }, AFTER_RECORDING, &ignored) ==
	    0)
		tell_of_threads(reading.view, result->pid);
	reading_close(&reading);
}
