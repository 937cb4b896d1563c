/*
 * The meta blocks build up a trace in memory, whose only chunks are those since the last round.
 * Each round reads them through a cursor like any trace: a chunk knows the calls that are open at
 * its start, so depths and durations are right without any state from the round before.
 */
#include "script/tap.h"

#include <signal.h>
#include <sys/mman.h>

#include "base/units.h"
#include "format/block.h"
#include "read/meta.h"
#include "read/native.h"

#define TIME_BETWEEN_ROUNDS (100 * MILLISECOND)

struct script_tap {
	struct store_tap tap;
	const struct script_settings *settings;
	struct script *script;

	struct trace *trace;
	int file; /* in memory: this round's blocks */
	uint64_t file_size;
	span_list spans; /* of the tasks that have chunks */
	struct filter no_filter;
	struct view *view; /* NULL once there are new functions */
};

static int begin(struct store_tap *base, struct error *error)
{
	struct script_tap *tap = (struct script_tap *)base;

	return (tap->script = script_open(tap->settings, error)) ? 0 : -1;
}

/* By image and module, as trace_function_address() needs them. */
static void order_last_load(struct trace *trace)
{
	struct trace_load last = ARRAY_LAST(&trace->loads), *place = &ARRAY_LAST(&trace->loads);

	for (; place > trace->loads.items &&
	       (place[-1].image != last.image ? place[-1].image > last.image
	                                      : place[-1].module > last.module);
	     place--)
		*place = place[-1];
	*place = last;
}

static bool add_meta_block(struct script_tap *tap, const struct block_header *block)
{
	AUTO_BUFFER struct buffer body = { 0 };

	if (block->kind == BLOCK_FUNCTIONS) {
		view_free(tap->view);
		tap->view = NULL;
	}
	if (!block_unpack_body(tap->file, tap->file_size, block, &body))
		return false;

	const void *kept = pool_copy(&tap->trace->pool, body.data, body.size);
	if (!kept || !read_meta_block(tap->trace, block->kind, bytes_of(kept, body.size)))
		return false;
	if (block->kind == BLOCK_LOAD)
		order_last_load(tap->trace);
	return true;
}

static bool add_chunk(struct script_tap *tap, const struct block_header *block)
{
	struct trace_task *task = trace_task_with_id(tap->trace, block->task);
	struct chunk chunk = { .header = *block, .offset = tap->file_size };

	if (!task || (!task->chunks.count &&
	              !ARRAY_PUSH(&tap->spans,
	                          (struct chunk_range){
					  .task = (uint32_t)(task - tap->trace->tasks.items) })))
		return false;
	/* The chunks of earlier rounds are no gap. */
	chunk.header.sequence = (uint32_t)task->chunks.count;
	tap->file_size += block_size(block);
	return ARRAY_PUSH(&task->chunks, chunk);
}

/* The facts are left out: some would have the view filter again what the recorder has filtered. */
static bool is_needed(enum block_kind kind)
{
	return kind == BLOCK_CHUNK || (kind >= BLOCK_MODULE && kind <= BLOCK_TASK);
}

static void take(struct store_tap *base, const struct block_header *block)
{
	struct script_tap *tap = (struct script_tap *)base;

	if (!script_is_running(tap->script) || !is_needed(block->kind))
		return;
	if (pwrite(tap->file, block, block_size(block), (off_t)tap->file_size) !=
	            (ssize_t)block_size(block) ||
	    !(block->kind == BLOCK_CHUNK ? add_chunk : add_meta_block)(tap, block))
		script_run_out_of_memory(tap->script);
}

static bool has_view(struct script_tap *tap)
{
	struct view_settings settings = { .filter = &tap->no_filter,
		                          .demangling = tap->settings->demangling,
		                          .hidden = hidden_by_default() };
	struct error error;

	if (!tap->view && !(tap->view = view_create(tap->trace, &settings, &error)))
		script_run_out_of_memory(tap->script);
	return tap->view != NULL;
}

static void run_round(struct script_tap *tap)
{
	struct trace *trace = tap->trace;

	if (!script_is_running(tap->script) || !tap->spans.count || !has_view(tap))
		return;
	FOR_EACH(span, &tap->spans)
		span->end_chunk = (uint32_t)trace->tasks.items[span->task].chunks.count;
	script_feed(tap->script, tap->view,
	            cursor_open(tap->view, tap->spans.items, tap->spans.count));
	FOR_EACH(span, &tap->spans) {
		struct trace_task *task = &trace->tasks.items[span->task];

		free(task->chunks.items);
		memset(&task->chunks, 0, sizeof(task->chunks));
	}
	tap->spans.count = tap->file_size = 0;
}

/* The recorder acts on Ctrl-C only after the round, so a second one must end a script that is
 * stuck. */
static void catch_up(struct store_tap *base)
{
	struct sigaction usual, once;

	sigaction(SIGINT, NULL, &usual);
	once = usual;
	once.sa_flags |= (int)SA_RESETHAND;
	sigaction(SIGINT, &once, NULL);
	run_round((struct script_tap *)base);
	sigaction(SIGINT, &usual, NULL);
	base->due_time = monotonic_time() + TIME_BETWEEN_ROUNDS;
}

struct store_tap *script_tap_create(const struct script_settings *settings, struct error *error)
{
	struct script_tap *tap = malloc(sizeof(*tap));

	if (!tap) {
		fail_memory(error);
		return NULL;
	}
	*tap = (struct script_tap){
		.tap = { .begin = begin, .take = take, .catch_up = catch_up },
		.settings = settings,
		.trace = trace_create(&native_source),
		.file = memfd_create("chunks", MFD_CLOEXEC),
	};
	filter_init(&tap->no_filter);
	if (tap->trace && tap->file >= 0 &&
	    ARRAY_PUSH(&tap->trace->files, (struct trace_file){ "", tap->file }))
		return &tap->tap;
	fail_errno(error, "cannot prepare for the script");
	close_descriptor_at(&tap->file);
	script_tap_close(&tap->tap, error);
	return NULL;
}

int script_tap_close(struct store_tap *base, struct error *error)
{
	struct script_tap *tap = (struct script_tap *)base;
	int status = 0;

	if (tap->script) {
		signal(SIGPIPE, SIG_IGN);
		run_round(tap);
		if (tap->trace->tasks.count && script_is_running(tap->script) && has_view(tap))
			script_check_function_list(tap->script, tap->view);
		status = script_close(tap->script, error);
	}
	view_free(tap->view);
	filter_free(&tap->no_filter);
	trace_close(tap->trace);
	free(tap->spans.items);
	free(tap);
	return status;
}
