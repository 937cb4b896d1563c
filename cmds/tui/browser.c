#include "browser.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/call_tree.h"
#include "analysis/trace_facts.h"
#include "base/units.h"
#include "editor.h"
#include "frame.h"
#include "text/timing.h"
#include "views.h"

#define PATIENCE (200 * MILLISECOND)
#define PAUSE_BETWEEN_CHECKS (30 * MILLISECOND)

/* In milliseconds. WAIT_WHILE_IDLE bounds the delay of a resize that comes just before the wait. */
enum {
	WAIT_WHILE_READING = 50,
	WAIT_WHILE_IDLE = 500,
};

static const struct pane_kind *const main_kinds[MAIN_VIEW_COUNT] = {
	&graph_view, &report_view, &flame_view, &replay_view, &info_view, &help_view,
};

void browser_say(struct browser *browser, const char *format, ...)
{
	struct error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	browser->message.size = 0;
	buffer_put_text(&browser->message, line.text);
}

bool browser_is_interrupted(struct browser *browser)
{
	if (browser->is_interrupted || monotonic_time() < browser->next_check)
		return browser->is_interrupted;
	browser->next_check = monotonic_time() + PAUSE_BETWEEN_CHECKS;
	draw_busy_line();
	for (struct input input; !browser->is_interrupted && (input = read_input(0)).key;) {
		browser->is_interrupted = input.key == PRESS_ESCAPE || input.key == TERMINAL_GONE ||
		                          request_for(input.key) == DO_QUIT;
		if (input.key != PRESS_ESCAPE && browser->keys_ahead_count < MAX_KEYS_AHEAD)
			browser->keys_ahead[browser->keys_ahead_count++] = input;
	}
	if (browser->is_interrupted)
		browser_say(browser, "Stopped");
	return browser->is_interrupted;
}

enum grouping_kind grouping_for(const struct trace *trace)
{
	return knows_sources(trace) ? BY_DEFINITION : BY_FUNCTION;
}

struct analysis_request tree_request(const struct view *view)
{
	return (struct analysis_request){ .by = grouping_for(view_trace(view)),
		                          .with_spreads = true };
}

static int read_tree(struct view *view, uint32_t subject, void *answer, struct error *error)
{
	const struct analysis_request request = tree_request(view);
	int status = call_tree_read_if_small(view, &request, answer, error);

	(void)subject;
	return status == TOO_MANY_PATHS
	               ? call_trees_read(&request,
	                                 &(struct tree_order){ view,
	                                                       { .most_paths = MOST_BROWSED_PATHS },
	                                                       answer },
	                                 1, error)
	               : status;
}

static void release_tree(void *answer)
{
	call_tree_free(answer);
}

struct job *browser_tree(struct browser *browser)
{
	static const struct job_kind kind = { sizeof(struct call_tree), read_tree, release_tree };

	if (!browser->tree.kind)
		loader_begin(&browser->loader, &browser->tree, &kind, 0);
	return &browser->tree;
}

static void forget(struct browser *browser, size_t position)
{
	struct pane *pane = browser->history[position];

	for (browser->history_count--; position < browser->history_count; position++)
		browser->history[position] = browser->history[position + 1];
	for (enum main_view view = 0; view < MAIN_VIEW_COUNT; view++)
		if (pane == browser->main_panes[view])
			return;
	pane_free(pane);
}

static void push(struct browser *browser, struct pane *pane)
{
	/* The fields view must not outlive the pane that it was opened from. */
	if (browser->history_count && browser_pane(browser)->kind == &fields_view)
		browser_go_back(browser);
	if (browser->history_count == MAX_HISTORY)
		forget(browser, 0);
	if (!browser->history_count || browser_pane(browser) != pane)
		browser->history[browser->history_count++] = pane;
	pane_refresh(pane);
}

static struct pane *create(struct browser *browser, const struct pane_kind *kind, uint32_t subject)
{
	struct error error;
	struct pane *pane = pane_create(browser, kind, subject, &error);

	if (!pane)
		browser_say(browser, "%s", error.text);
	return pane;
}

struct pane *browser_show(struct browser *browser, enum main_view view)
{
	struct pane **pane = &browser->main_panes[view];

	if (*pane || (*pane = create(browser, main_kinds[view], 0)))
		push(browser, *pane);
	return *pane;
}

void browser_open(struct browser *browser, const struct pane_kind *kind, uint32_t subject)
{
	if (browser->history_count && browser_pane(browser)->kind == kind &&
	    browser_pane(browser)->subject == subject)
		return;

	struct pane *pane = create(browser, kind, subject);
	if (pane)
		push(browser, pane);
}

void browser_go_back(struct browser *browser)
{
	if (browser->history_count > 1)
		forget(browser, browser->history_count - 1);
}

void browser_choose_session(struct browser *browser, uint32_t session)
{
	browser->session = session;
	browser->tree.version++;
	browser_show(browser, VIEW_GRAPH);
}

static void act_on_function(struct browser *browser, enum key_request request)
{
	uint32_t function = pane_function(browser_pane(browser));
	struct pane *report;
	struct error error;

	if (request == SHOW_IN_REPORT) {
		if ((report = browser_show(browser, VIEW_REPORT)) && function)
			report_select(report, function);
	} else if (!function) {
		browser_say(browser, "Select a function first");
	} else if (request != SHOW_SOURCE) {
		browser_open(browser,
		             request == SHOW_CALLERS   ? &callers_view
		             : request == SHOW_SLOWEST ? &slowest_view
		             : request == SHOW_LINES   ? &source_view
		                                       : &histogram_view,
		             browser_group(browser, browser->view, function));
	} else if (edit_source(view_function(browser->view, function), &error) < 0) {
		browser_say(browser, "%s", error.text);
	}
}

static bool change_view(struct browser *browser, enum key_request request)
{
	for (enum main_view view = 0; view < MAIN_VIEW_COUNT; view++) {
		if (request == tabs[view].request) {
			browser_show(browser, view);
			return true;
		}
	}
	if (request == SHOW_THREADS || request == SHOW_SESSIONS)
		browser_open(browser, request == SHOW_THREADS ? &threads_view : &sessions_view, 0);
	else if (request == SHOW_FIELDS && browser_pane(browser)->fields.count)
		browser_open(browser, &fields_view, 0);
	else if (request == GO_BACK || request == DO_ESCAPE)
		browser_go_back(browser);
	else
		return false;
	return true;
}

static void handle(struct browser *browser, enum key_request request)
{
	struct pane *pane = browser_pane(browser);

	if (request == DO_ESCAPE && browser->search.text.size) {
		search_end(&browser->search);
		return;
	}
	if (pane_handle(pane, request) || change_view(browser, request))
		return;
	switch (request) {
	case SHOW_CALLERS:
	case SHOW_IN_REPORT:
	case SHOW_SLOWEST:
	case SHOW_HISTOGRAM:
	case SHOW_LINES:
	case SHOW_SOURCE:
		act_on_function(browser, request);
		break;
	case DO_SEARCH:
		search_begin(&browser->search);
		break;
	case GO_NEXT_MATCH:
	case GO_PREVIOUS_MATCH:
		search_next(pane, request == GO_NEXT_MATCH ? FORWARD : BACKWARD);
		break;
	case DO_DEBUG:
		browser->shows_debugging = !browser->shows_debugging;
		break;
	case DO_REPAINT:
		display_repaint();
		break;
	case DO_QUIT:
		browser->is_done = true;
		break;
	default:
		browser_say(browser, pane->has_rows ? "That key does nothing here; ? lists the keys"
		                                    : "There is no row to act on");
	}
}

static void take_input(struct browser *browser, struct input input)
{
	browser->is_done = input.key == TERMINAL_GONE;
	if (input.key == TERMINAL_RESIZED || browser->is_done)
		return;
	browser->message.size = 0;
	browser->is_interrupted = false;
	if (browser->search.is_being_typed)
		search_take_key(browser_pane(browser), input.key);
	else if (input.key == PRESS_CLICK && input.y == 0)
		change_view(browser, tab_at(input.x));
	else if (input.key >= PRESS_WHEEL_UP)
		pane_take_mouse(browser_pane(browser), input);
	else
		handle(browser, request_for(input.key));
}

static struct input next_input(struct browser *browser, int timeout)
{
	struct input input = browser->keys_ahead[0];

	if (!browser->keys_ahead_count)
		return read_input(timeout);
	memmove(browser->keys_ahead, browser->keys_ahead + 1,
	        --browser->keys_ahead_count * sizeof(input));
	return input;
}

/* Damage shows only when a chunk is read. */
static void tell_of_losses(struct browser *browser)
{
	struct pane *info = browser->main_panes[VIEW_INFO];
	AUTO_BUFFER struct buffer losses = { 0 };

	put_losses(&losses, view_trace(browser->view));
	if (losses.size == browser->losses_size)
		return;
	browser->losses_size = losses.size;
	browser_say(browser, "This trace lacks something; I says what");
	if (info)
		info->kind->refresh(info);
}

static void tell_of_estimates(struct browser *browser)
{
	AUTO_BUFFER struct buffer share = { 0 };

	put_untimed_share(&share, view_trace(browser->view));
	if (share.size)
		browser_say(browser, "The times of %s of the calls are estimates; I says more",
		            buffer_text(&share));
}

static void run(struct browser *browser)
{
	tell_of_estimates(browser);
	for (bool needs_drawing = true; !browser->is_done;) {
		struct pane *pane = browser_pane(browser);
		uint64_t start = monotonic_time();

		browser->next_check = start + PATIENCE;
		loader_tend(&browser->loader,
		            pane->job && !pane->job->is_finished ? pane->job : &browser->tree);
		if (needs_drawing && !browser->loader.running)
			tell_of_losses(browser);
		pane_refresh(pane);
		if (needs_drawing) {
			draw_frame(browser);
			browser->time_to_draw = monotonic_time() - start;
		}

		bool is_reading = browser->loader.running != NULL;
		struct input input =
			next_input(browser, is_reading ? WAIT_WHILE_READING : WAIT_WHILE_IDLE);
		browser->next_check = monotonic_time() + PATIENCE;
		needs_drawing = input.key || is_reading;
		if (input.key)
			take_input(browser, input);
	}
}

static void close_panes(struct browser *browser)
{
	while (browser->history_count)
		forget(browser, browser->history_count - 1);
	for (enum main_view view = 0; view < MAIN_VIEW_COUNT; view++)
		pane_free(browser->main_panes[view]);
}

static bool wants_colors(const struct options *options)
{
	const char *refusal = getenv("NO_COLOR");

	return options->color == COLOR_AUTO ? !refusal || !*refusal
	                                    : options->color == COLOR_ALWAYS;
}

int browse(struct view *view, const struct options *options, struct error *error)
{
	struct browser browser = { .options = options,
		                   .view = view,
		                   .session = ALL_SESSIONS,
		                   .next_check = monotonic_time() + PATIENCE };

	if (!grouping_init(&browser.grouping, view, grouping_for(view_trace(view)))
	            ? fail_memory(error)
	            : display_open(wants_colors(options), error)) {
		grouping_free(&browser.grouping);
		return -1;
	}
	loader_init(&browser.loader, view);

	/* The first pane checks -f, so a failure here ends the command. */
	bool is_open = browser_show(&browser, options->reports_too ? VIEW_REPORT : VIEW_GRAPH);
	if (is_open && !options->reports_too && trace_images(view_trace(view))->count > 1)
		browser_open(&browser, &sessions_view, 0);
	if (is_open)
		run(&browser);
	else
		fail(error, "%s", buffer_text(&browser.message));

	display_close();
	close_panes(&browser);
	loader_drop(&browser.loader, &browser.tree);
	loader_free(&browser.loader);
	grouping_free(&browser.grouping);
	search_end(&browser.search);
	buffer_free(&browser.message);
	return is_open ? 0 : -1;
}
