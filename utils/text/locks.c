#include "text/locks.h"

#include <inttypes.h>

#include "base/text.h"
#include "text/call_text.h"
#include "text/json.h"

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
	ARRAY(uint32_t) callers;
};

/* The results of mutex_name() and stack_text() are valid until either is called again. */
static const char *mutex_name(struct listing *listing, const struct contended_mutex *mutex)
{
	AUTO_BUFFER struct buffer demangled = { 0 };

	put_demangled(&demangled, mutex->name, view_settings(listing->view)->demangling);
	if (!demangled.size)
		buffer_printf(&demangled, "0x%" PRIx64, mutex->address);
	listing->text.size = 0;
	put_printable(&listing->text, demangled.data, demangled.size);
	return buffer_text(&listing->text);
}

/* Valid until the next call. The share must have a path. */
static struct call_path path_of(struct listing *listing, const struct lock_share *share)
{
	const struct lock_path *steps = listing->contention->paths.steps.items;
	size_t depth = 0;

	for (uint32_t at = steps[share->path].parent; at; at = steps[at].parent)
		depth++;
	if (!ARRAY_RESERVE(&listing->callers, depth)) {
		listing->out->failed = true;
		depth = 0;
	}
	for (size_t level = depth, at = steps[share->path].parent; level; at = steps[at].parent)
		listing->callers.items[--level] = steps[at].function;
	return (struct call_path){ listing->callers.items, depth, 0, steps[share->path].function };
}

/* Returns "" for the share that has no known holder. */
static const char *stack_text(struct listing *listing, const struct lock_share *share)
{
	listing->text.size = 0;
	if (share->path)
		put_call_stack(&listing->text, listing->view, path_of(listing, share), " > ");
	return buffer_text(&listing->text);
}

static const char *site_of(const struct listing *listing, const struct lock_share *share)
{
	return share->path ? listing->contention->paths.steps.items[share->path].site : "";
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
			buffer_put_text(listing->out, role == LOCK_WAITER
			                                      ? "  Waited in\n"
			                                      : "  Held meanwhile from\n");
		if (count <= MAX_PATHS)
			print_share(listing, mutex, &mutex->shares[i]);
	}
	if (count > MAX_PATHS)
		buffer_printf(listing->out, "%32s(%zu more)\n", "", count - MAX_PATHS);
}

static void print_as_text(struct listing *listing)
{
	const struct contended_mutex *mutexes = listing->contention->mutexes.items;
	size_t total = listing->contention->mutexes.count, count = MIN(total, MAX_MUTEXES);

	buffer_put_text(
		listing->out,
		"      Waited     Longest        Held       Waits      Failed       Locks  Mutex\n"
		"  ==========  ==========  ==========  ==========  ==========  ==========  "
		"====================\n");
	for (size_t i = 0; i < count; i++) {
		print_next_time(listing->printer, mutexes[i].waited);
		print_next_time(listing->printer, mutexes[i].longest);
		print_next_time(listing->printer, mutexes[i].held);
		buffer_printf(listing->out, "  %10" PRIu64 "  %10" PRIu64 "  %10" PRIu64 "  ",
		              mutexes[i].waits, mutexes[i].failures, mutexes[i].locks);
		print_title(listing, &mutexes[i], COLOR_NONE);
	}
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
			buffer_printf(out,
			              ",0x%" PRIx64 ",%d,%" PRIu64 ",%" PRIu64 ",%" PRIu64
			              ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%s,%" PRIu64 ",%" PRIu64
			              ",",
			              mutex->address, mutex->pid, mutex->waited, mutex->longest,
			              mutex->held, mutex->waits, mutex->failures, mutex->locks,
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
		if (share->path)
			put_json_frames(out, listing->view, path_of(listing, share));
		buffer_put_text(out, "], \"site\": ");
		put_json_text(out, site_of(listing, share));
		buffer_put_byte(out, '}');
		separator = ",";
	}
	buffer_put_byte(out, ']');
}

static void print_as_json(struct listing *listing)
{
	struct buffer *out = listing->out;

	buffer_put_text(out, "{\"mutexes\": [");
	FOR_EACH(mutex, &listing->contention->mutexes) {
		buffer_put_text(out, mutex == listing->contention->mutexes.items ? "" : ",");
		buffer_put_text(out, "\n{\"mutex\": ");
		put_json_text(out, mutex_name(listing, mutex));
		buffer_printf(
			out,
			", \"address\": \"0x%" PRIx64 "\", \"pid\": %d, \"waited_ns\": %" PRIu64
			", \"longest_ns\": %" PRIu64 ", \"held_ns\": %" PRIu64
			", \"waits\": %" PRIu64 ", \"failed\": %" PRIu64 ", \"locks\": %" PRIu64,
			mutex->address, mutex->pid, mutex->waited, mutex->longest, mutex->held,
			mutex->waits, mutex->failures, mutex->locks);
		put_json_shares(listing, mutex, LOCK_WAITER);
		put_json_shares(listing, mutex, LOCK_HOLDER);
		buffer_put_byte(out, '}');
	}
	buffer_put_text(out, "\n]}\n");
}

void print_contention(struct printer *printer, struct view *view,
                      const struct contention *contention, enum listing_format format)
{
	struct listing listing = { printer, &printer->output.text, view, .contention = contention };

	(format == LISTING_CSV    ? print_as_csv
	 : format == LISTING_JSON ? print_as_json
	                          : print_as_text)(&listing);
	buffer_free(&listing.text);
	free(listing.callers.items);
}
