#include "text/locks.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "text/call_text.h"
#include "text/json.h"
#include "text/wait_text.h"

/* These limits apply to the text format. CSV and JSON list everything. */
enum {
	MAX_MUTEXES = 20,
	MAX_PATHS = 5,
};

struct listing {
	struct printer *printer;
	struct buffer *out;
	struct view *view;
	const struct contention *contention;
	struct buffer text;
};

/* The results of mutex_name() and stack_text() are valid until either is called again. */
static const char *mutex_name(struct listing *listing, const struct contended_mutex *mutex)
{
	listing->text.size = 0;
	put_variable(&listing->text, listing->view, mutex->name, mutex->address);
	return buffer_text(&listing->text);
}

/* Returns "" for the share that has no known holder. */
static const char *stack_text(struct listing *listing, const struct lock_share *share)
{
	listing->text.size = 0;
	put_path_stack(&listing->text, listing->view, &listing->contention->paths, share->path,
	               SIZE_MAX);
	return buffer_text(&listing->text);
}

static const char *site_of(const struct listing *listing, const struct lock_share *share)
{
	const char *site =
		share->path ? listing->contention->paths.steps.items[share->path].site : NULL;

	return site ? site : "";
}

static void print_title(struct listing *listing, const struct contended_mutex *mutex,
                        enum color color)
{
	const struct trace *trace = view_trace(listing->view);
	const char *name = mutex_name(listing, mutex);
	bool has_children = false;

	FOR_EACH(task, trace_tasks(trace))
		has_children |= task->record.pid != trace_task(trace, 0)->record.pid;
	print_colored(listing->printer, color, name, strlen(name));
	if (has_children)
		buffer_printf(listing->out, " in process %d", mutex->pid);
	buffer_put_byte(listing->out, '\n');
}

static void print_share(struct listing *listing, const struct contended_mutex *mutex,
                        const struct lock_share *share)
{
	uint64_t whole = share->role == LOCK_WAITER ? mutex->waited : mutex->blamed;

	print_next_time(listing->printer, share->time);
	buffer_printf(listing->out, "  %5.1f%%  %8.0" PRIu64 "  ",
	              100.0 * (double)share->time / (double)MAX(whole, 1), share->count);
	print_text(listing->printer, share->path ? stack_text(listing, share)
	                             : share->role == LOCK_WAITER
	                                     ? "(outside the traced functions)"
	                                     : "(no holder seen, as while a waiter wakes up)");
	/*
	 * A call site in a system header says nothing: every std::mutex is locked on the same line.
	 */
	if (*site_of(listing, share) && !starts_with(site_of(listing, share), "/usr/include/")) {
		buffer_put_text(listing->out, " at ");
		print_text(listing->printer, site_of(listing, share));
	}
	buffer_put_byte(listing->out, '\n');
}

static void print_shares(struct listing *listing, const struct contended_mutex *mutex,
                         enum lock_role role)
{
	size_t count = 0;

	for (size_t i = 0; i < mutex->share_count; i++) {
		if (mutex->shares[i].role != role)
			continue;
		if (count++ == 0)
			buffer_put_text(listing->out,
			                role == LOCK_WAITER ? "  Waited in\n"
			                : mutex->has_calls
			                        ? "  Held meanwhile from\n"
			                        : "  Held meanwhile, until it was released in\n");
		if (count <= MAX_PATHS)
			print_share(listing, mutex, &mutex->shares[i]);
	}
	if (count > MAX_PATHS)
		buffer_printf(listing->out, "%32s(%zu more)\n", "", count - MAX_PATHS);
}

static void print_deadlocks(struct listing *listing)
{
	const struct contention *contention = listing->contention;
	struct buffer *text = &listing->text;

	FOR_EACH(link, &contention->deadlocks) {
		if (link->is_first)
			print_colored(listing->printer, COLOR_RED, "Deadlock\n",
			              strlen("Deadlock\n"));
		text->size = 0;
		buffer_put_text(text, "  ");
		put_thread(text, listing->view, link->task, link->wait->end, link->task);
		buffer_put_byte(text, ' ');
		put_wait(text, listing->view, &contention->causes,
		         &(struct wait_phrase){ .task = link->task, .wait = link->wait });
		buffer_put_text(text,
		                cause_of(&contention->causes, link->task, link->wait) == CAUSE_LOCK
		                        ? ", held by "
		                        : ": ");
		put_thread(text, listing->view, link->next_task, link->wait->end, link->task);
		buffer_put_text(text, link->path ? "\n    in " : "");
		put_path_stack(text, listing->view, &contention->paths, link->path, SIZE_MAX);
		buffer_put_text(text, link->is_last ? "\n\n" : "\n");
		print_text(listing->printer, buffer_text(text));
	}
}

/* For a figure that only the calls of a mutex can tell. */
static void put_if_known(struct buffer *out, const struct contended_mutex *mutex, const char *lead,
                         uint64_t number, const char *otherwise)
{
	buffer_put_text(out, lead);
	if (mutex->has_calls)
		put_decimal(out, number);
	else
		buffer_put_text(out, otherwise);
}

static void print_row(struct listing *listing, const struct contended_mutex *mutex)
{
	struct buffer *out = listing->out;

	print_next_time(listing->printer, mutex->waited);
	print_next_time(listing->printer, mutex->longest);
	if (mutex->has_calls)
		print_next_time(listing->printer, mutex->held);
	else
		buffer_printf(out, "%12s", "-");
	buffer_printf(out, "  %10" PRIu64 "  %10" PRIu64 "  ", mutex->waits, mutex->failures);

	const size_t start = out->size;
	put_if_known(out, mutex, "", mutex->locks, "-");
	pad_left(out, start, DURATION_WIDTH);
	buffer_put_text(out, "  ");
	print_title(listing, mutex, COLOR_NONE);
}

static void print_as_text(struct listing *listing)
{
	const struct contended_mutex *mutexes = listing->contention->mutexes.items;
	size_t total = listing->contention->mutexes.count, count = MIN(total, MAX_MUTEXES);

	print_deadlocks(listing);
	buffer_put_text(
		listing->out,
		"      Waited     Longest        Held       Waits      Failed       Locks  Mutex\n"
		"  ==========  ==========  ==========  ==========  ==========  ==========  "
		"====================\n");
	for (size_t i = 0; i < count; i++)
		print_row(listing, &mutexes[i]);
	if (count < total)
		buffer_printf(listing->out, "  (%zu more; --format=csv lists them all)\n",
		              total - count);
	for (size_t i = 0; i < count; i++) {
		buffer_put_byte(listing->out, '\n');
		print_title(listing, &mutexes[i], COLOR_BOLD);
		print_shares(listing, &mutexes[i], LOCK_WAITER);
		print_shares(listing, &mutexes[i], LOCK_HOLDER);
	}
}

/* A row for each call path, which repeats the figures of its mutex. */
static void print_as_csv(struct listing *listing)
{
	struct buffer *out = listing->out;

	buffer_put_text(out, "mutex,address,pid,waited_ns,longest_ns,held_ns,waits,failed,locks,"
	                     "role,time_ns,count,stack,site\n");
	FOR_EACH(mutex, &listing->contention->mutexes) {
		for (size_t i = 0;
		     i < mutex->share_count && output_continues(&listing->printer->output); i++) {
			const struct lock_share *share = &mutex->shares[i];

			put_csv_cell(out, mutex_name(listing, mutex));
			buffer_printf(out, ",0x%" PRIx64 ",%d,%" PRIu64 ",%" PRIu64, mutex->address,
			              mutex->pid, mutex->waited, mutex->longest);
			put_if_known(out, mutex, ",", mutex->held, "");
			buffer_printf(out, ",%" PRIu64 ",%" PRIu64, mutex->waits, mutex->failures);
			put_if_known(out, mutex, ",", mutex->locks, "");
			buffer_printf(out, ",%s,%" PRIu64 ",%" PRIu64 ",",
			              share->role == LOCK_WAITER ? "waiter" : "holder", share->time,
			              share->count);
			put_csv_cell(out, stack_text(listing, share));
			buffer_put_byte(out, ',');
			put_csv_cell(out, site_of(listing, share));
			buffer_put_byte(out, '\n');
		}
	}
}

static void put_json_shares(struct listing *listing, const struct contended_mutex *mutex,
                            enum lock_role role)
{
	struct buffer *out = listing->out;
	const char *separator = "";

	buffer_printf(out, ",\n \"%s\": [", role == LOCK_WAITER ? "waiters" : "holders");
	for (size_t i = 0; i < mutex->share_count && output_continues(&listing->printer->output);
	     i++) {
		const struct lock_share *share = &mutex->shares[i];

		if (share->role != role)
			continue;
		buffer_printf(out,
		              "%s\n  {\"time_ns\": %" PRIu64 ", \"count\": %" PRIu64
		              ", \"stack\": [",
		              separator, share->time, share->count);
		put_path_frames(out, listing->view, &listing->contention->paths, share->path);
		buffer_put_text(out, "], \"site\": ");
		put_json_text(out, site_of(listing, share));
		buffer_put_byte(out, '}');
		separator = ",";
	}
	buffer_put_byte(out, ']');
}

static void put_json_deadlocks(struct listing *listing)
{
	const struct contention *contention = listing->contention;
	struct buffer *out = listing->out;

	FOR_EACH(link, &contention->deadlocks) {
		buffer_put_text(out,
		                link == contention->deadlocks.items ? ", \"deadlocks\": [" : ",");
		buffer_printf(out, "\n%s{\"tid\": %d, \"waits_for_tid\": %d, \"mutex\": ",
		              link->is_first ? "[" : " ",
		              view_task(listing->view, link->task)->record.tid,
		              view_task(listing->view, link->next_task)->record.tid);
		listing->text.size = 0;
		if (cause_of(&contention->causes, link->task, link->wait) == CAUSE_LOCK)
			put_object_name(&listing->text, listing->view,
			                object_of(&contention->causes.index.table, link->wait));
		put_json_text(out, buffer_text(&listing->text));
		buffer_put_text(out, ", \"stack\": [");
		put_path_frames(out, listing->view, &contention->paths, link->path);
		buffer_put_text(out, link->is_last ? "]}]" : "]}");
	}
	buffer_put_text(out, contention->deadlocks.count ? "\n]" : "");
}

static void print_as_json(struct listing *listing)
{
	struct buffer *out = listing->out;

	buffer_put_text(out, "{\"mutexes\": [");
	FOR_EACH(mutex, &listing->contention->mutexes) {
		buffer_put_text(out, mutex == listing->contention->mutexes.items ? "" : ",");
		buffer_put_text(out, "\n{\"mutex\": ");
		put_json_text(out, mutex_name(listing, mutex));
		buffer_printf(out,
		              ", \"address\": \"0x%" PRIx64
		              "\", \"pid\": %d, \"waited_ns\": %" PRIu64
		              ", \"longest_ns\": %" PRIu64,
		              mutex->address, mutex->pid, mutex->waited, mutex->longest);
		put_if_known(out, mutex, ", \"held_ns\": ", mutex->held, "null");
		buffer_printf(out, ", \"waits\": %" PRIu64 ", \"failed\": %" PRIu64, mutex->waits,
		              mutex->failures);
		put_if_known(out, mutex, ", \"locks\": ", mutex->locks, "null");
		put_json_shares(listing, mutex, LOCK_WAITER);
		put_json_shares(listing, mutex, LOCK_HOLDER);
		buffer_put_byte(out, '}');
	}
	buffer_put_text(out, "\n]");
	put_json_deadlocks(listing);
	buffer_put_text(out, "}\n");
}

void print_contention(struct printer *printer, struct view *view,
                      const struct contention *contention, enum listing_format format)
{
	struct listing listing = { printer, &printer->output.text, view, .contention = contention };

	(format == LISTING_CSV    ? print_as_csv
	 : format == LISTING_JSON ? print_as_json
	                          : print_as_text)(&listing);
	buffer_free(&listing.text);
}
