/* Each round gives the script the chunks that have come since the last, and then drops them. */
#include "script/tap.h"

#include <signal.h>

#include "base/units.h"
#include "read/live_trace.h"

#define TIME_BETWEEN_ROUNDS (100 * MILLISECOND)

struct script_tap {
	struct store_tap tap;
	const struct script_settings *settings;
	struct script *script;

	struct live_trace live;
	struct filter no_filter;
	struct view *view; /* NULL once there are new functions */
};

static int begin(struct store_tap *base, struct error *error)
{
	struct script_tap *tap = (struct script_tap *)base;

	return (tap->script = script_open(tap->settings, error)) ? 0 : -1;
}

static void take(struct store_tap *base, const struct block_header *block)
{
	struct script_tap *tap = (struct script_tap *)base;

	if (!script_is_running(tap->script))
		return;
	if (block->kind == BLOCK_FUNCTIONS) {
		view_free(tap->view);
		tap->view = NULL;
	}
	if (!live_trace_add(&tap->live, block))
		script_run_out_of_memory(tap->script);
}

static bool has_view(struct script_tap *tap)
{
	struct view_settings settings = { .filter = &tap->no_filter,
		                          .demangling = tap->settings->demangling,
		                          .hidden = hidden_by_default() };
	struct error error;

	if (!tap->view && !(tap->view = view_create(tap->live.trace, &settings, &error)))
		script_run_out_of_memory(tap->script);
	return tap->view != NULL;
}

static void run_round(struct script_tap *tap)
{
	if (!script_is_running(tap->script) || !tap->live.spans.count || !has_view(tap))
		return;
	script_feed(tap->script, tap->view, live_trace_read(&tap->live, tap->view));
	live_trace_drop_chunks(&tap->live);
}

/*
 * The recorder acts on Ctrl-C only after the round, so a second one must end a script that is
 * stuck.
 */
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
	};
	filter_init(&tap->no_filter);
	if (live_trace_open(&tap->live))
		return &tap->tap;
	fail_errno(error, "cannot prepare for the script");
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
		if (trace_tasks(tap->live.trace)->count && script_is_running(tap->script) &&
		    has_view(tap))
			script_check_function_list(tap->script, tap->view);
		status = script_close(tap->script, error);
	}
	view_free(tap->view);
	filter_free(&tap->no_filter);
	live_trace_close(&tap->live);
	free(tap);
	return status;
}
