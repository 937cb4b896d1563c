/* Which callback an event of the trace is for, and what it is told. */
#include "script/script.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "base/bytes.h"
#include "export/happening.h"
#include "script/value.h"

enum {
	LARGEST_SCRIPT = 16 << 20,
	FIRST_OTHER_EVENT = 1000000,
};

const char *const callback_names[CALLBACK_COUNT] = { "uftrace_begin", "uftrace_entry",
	                                             "uftrace_exit", "uftrace_event",
	                                             "uftrace_end" };

enum choice {
	UNDECIDED,
	WANTED,
	UNWANTED,
};

struct script {
	const struct script_settings *settings;
	const struct language *language;
	int state; /* what the last step returned */
	struct error failure;
	bool has[CALLBACK_COUNT];
	ARRAY(struct pattern) patterns;
	ARRAY(uint8_t) choices;  /* by function */
	uint32_t task_after_gap; /* plus 1 */
	struct script_call call;
	struct buffer texts;
};

bool output_is_closed(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	if (poll(&output, 1, 0) <= 0 || !(output.revents & (POLLERR | POLLHUP)))
		return false;

	AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	dup2(null, STDOUT_FILENO);
	return true;
}

static const struct language *language_of(const char *path, struct error *error)
{
	static const struct language *const languages[] = { &python_language, &lua_language };
	const char *suffix = strrchr(path, '.');

	for (size_t i = 0; suffix && i < COUNT_OF(languages); i++) {
		const struct language *language = languages[i];

		if (strcasecmp(suffix, language->suffix) != 0)
			continue;
		if (language->library)
			return language;
		fail(error,
		     "this tracery was built without %s; install %s, and configure and build it "
		     "again",
		     language->name, language->build_package);
		return NULL;
	}
	fail(error, "the name of a script ends in .py or .lua, and %s does not", path);
	return NULL;
}

int script_read(const char *path, struct buffer *text, struct error *error)
{
	if (!language_of(path, error))
		return -1;
	if (buffer_read_file(text, path, LARGEST_SCRIPT) < 0)
		return errno == EFBIG ? fail(error, "a script may have %d MB at most",
		                             LARGEST_SCRIPT >> 20)
		                      : fail_errno(error, "cannot read the script %s", path);
	if (strlen(buffer_text(text)) != text->size)
		return fail(error, "%s has zero bytes, as UTF-16 does; save it as UTF-8", path);
	return 0;
}

/* Global, since modules written in C look for the interpreter's symbols there. */
static int load_library(const struct language *language, struct error *error)
{
	void *library = dlopen(language->library, RTLD_LAZY | RTLD_GLOBAL);

	if (library && language->bind(library))
		return 0;
	return fail(error, "cannot load %s; install %s (%s)", language->name, language->package,
	            dlerror());
}

bool script_is_running(const struct script *script)
{
	return script->state == 0;
}

void script_run_out_of_memory(struct script *script)
{
	script->state = fail_memory(&script->failure);
}

/* C's streams, which Lua writes to, only remember that a write has failed. */
static void check_output(struct script *script)
{
	if (script_is_running(script) && ferror(stdout))
		script->state = output_is_closed() ? EXIT_WITH(0)
		                                   : fail(&script->failure,
		                                          "cannot write the script's output");
}

static void flush_output(struct script *script)
{
	if (script_is_running(script) && script->language->flush)
		script->state = script->language->flush();
	fflush(stdout);
	check_output(script);
}

static void read_function_list(struct script *script)
{
	AUTO_BUFFER struct buffer names = { 0 };

	if (script->language->list_functions(&names) < 0)
		script->state =
			fail(&script->failure, "%s: " FUNCTION_LIST " must be a list of strings",
		             script->settings->path);
	for (struct bytes rest = bytes_of(names.data, names.size); bytes_left(&rest);)
		if (!ARRAY_EXTEND(&script->patterns, script->patterns.count + 1) ||
		    !pattern_init(&ARRAY_LAST(&script->patterns), bytes_string(&rest),
		                  script->settings->match_style)) {
			script_run_out_of_memory(script);
			return;
		}
}

static void begin(struct script *script, struct buffer *text)
{
	const struct language *language = script->language;

	fail(&script->failure, "the script %s has failed", script->settings->path);
	script->state = language->load(script->settings->path, text, &script->failure);
	if (script_is_running(script) && language->find(CALLBACK_BEGIN))
		script->state = language->begin(script->settings);
	if (script_is_running(script))
		read_function_list(script);
	for (int i = CALLBACK_ENTRY; script_is_running(script) && i < CALLBACK_COUNT; i++)
		script->has[i] = language->find(i);
	flush_output(script);
}

struct script *script_open(const struct script_settings *settings, struct error *error)
{
	const struct language *language = language_of(settings->path, error);
	AUTO_BUFFER struct buffer text = { 0 };

	if (!language || script_read(settings->path, &text, error) < 0 ||
	    load_library(language, error) < 0)
		return NULL;

	struct script *script = calloc(1, sizeof(*script));
	if (!script) {
		fail_memory(error);
		return NULL;
	}
	script->settings = settings;
	script->language = language;
	signal(SIGPIPE, SIG_IGN);
	begin(script, &text);
	if (script->state >= 0)
		return script;
	script_close(script, error);
	return NULL;
}

int script_close(struct script *script, struct error *error)
{
	if (script_is_running(script) && script->has[CALLBACK_END])
		script->state =
			script->language->call(&(struct script_call){ .callback = CALLBACK_END });
	flush_output(script);

	int closing = script->language->close();
	int state = script->state ? script->state : closing;
	if (state < 0)
		*error = script->failure;
	FOR_EACH(pattern, &script->patterns)
		pattern_free(pattern);
	free(script->patterns.items);
	free(script->choices.items);
	buffer_free(&script->texts);
	free(script);
	return state > 0 ? state - EXIT_WITH(0) : state;
}

static bool is_wanted(struct script *script, struct view *view, uint32_t function)
{
	uint8_t *choice = &script->choices.items[function];

	if (LIKELY(*choice != UNDECIDED))
		return *choice == WANTED;

	const char *mangled = view->trace->functions.items[function].name;
	AUTO_BUFFER struct buffer simple = { 0 };
	put_demangled(&simple, mangled ? mangled : "", DEMANGLE_SIMPLE);
	*choice = script->patterns.count ? UNWANTED : WANTED;
	FOR_EACH(pattern, &script->patterns)
		if (pattern_matches(pattern, buffer_text(&simple)) ||
		    pattern_matches(pattern, name_of(&view->names, function)->text))
			*choice = WANTED;
	return *choice == WANTED;
}

/*
 * A call is entered once, though its stack may be suspended and resumed. One that was entered in a
 * gap is entered after it, so that its exit has a match.
 */
static bool is_news(struct script *script, const struct event *event)
{
	bool follows_gap = script->task_after_gap == event->task + 1;

	if (event->kind == EVENT_ENTRY && (event->flags & EVENT_REOPENED))
		return follows_gap;
	script->task_after_gap = event->kind == EVENT_GAP ? event->task + 1 : 0;
	return event->kind != EVENT_GAP &&
	       (event->kind == EVENT_ENTRY ||
	        !(event->flags & (EVENT_SUSPENDED | EVENT_CLIPPED | CALL_UNFINISHED)));
}

/* The numbers that uftrace gives the events that it shares with us. */
static uint64_t event_number(const char *name, uint32_t function)
{
	static const struct {
		const char *name;
		uint64_t number;
	} known[] = {
		{ "linux:sched-in", 200001 },  { "linux:sched-out", 200002 },
		{ "linux:task-new", 200004 },  { "linux:task-exit", 200005 },
		{ "linux:task-name", 200006 }, { "linux:sched-out (pre-empted)", 200007 },
		{ "read:proc/statm", 100001 }, { "read:page-fault", 100002 },
		{ "diff:proc/statm", 100003 }, { "diff:page-fault", 100004 },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (equals(name, known[i].name))
			return known[i].number;
	return FIRST_OTHER_EVENT + function;
}

static bool describe_event(struct script *script, struct view *view, const struct event *event)
{
	struct script_call *call = &script->call;

	if (!script->has[CALLBACK_EVENT] ||
	    !(call->name = happening_name(&view->names, event, false)))
		return false;
	call->callback = CALLBACK_EVENT;
	call->function = 0;
	call->address = event_number(call->name, event->function);
	convert_event_data(call, view->trace, event, &script->texts);
	return true;
}

static bool describe_call(struct script *script, struct view *view, const struct event *event)
{
	const struct trace *trace = view->trace;
	struct script_call *call = &script->call;

	call->callback = event->kind == EVENT_ENTRY ? CALLBACK_ENTRY : CALLBACK_EXIT;
	if (!script->has[call->callback] || !is_wanted(script, view, event->function))
		return false;
	call->function = event->function;
	call->name = name_of(&view->names, event->function)->text;
	call->address = trace_function_address(trace, &trace->tasks.items[event->task],
	                                       event->function, event->start);
	call->value_count = 0;
	if (event->values && !script->settings->omits_values)
		convert_values(call, trace, event, &script->texts);
	return true;
}

static void take_event(struct script *script, struct view *view, const struct event *event)
{
	struct script_call *call = &script->call;

	if (!is_news(script, event) ||
	    !(is_happening(view->trace, event->function) ? describe_event
	                                                 : describe_call)(script, view, event))
		return;
	call->tid = view->trace->tasks.items[event->task].record.tid;
	call->depth = event->depth;
	call->time = event->kind == EVENT_ENTRY ? event->start : event->time;
	call->duration = call->callback == CALLBACK_EXIT ? event->total : 0;
	if (script->texts.failed)
		script_run_out_of_memory(script);
	else
		script->state = script->language->call(call);
}

void script_feed(struct script *script, struct view *view, struct cursor *cursor)
{
	struct batch batch;

	if (!cursor || !ARRAY_EXTEND(&script->choices, view->trace->functions.count))
		script_run_out_of_memory(script);
	while (script_is_running(script) && cursor_read(cursor, &batch)) {
		for (const struct event *event = batch.begin;
		     event < batch.end && script_is_running(script); event++)
			take_event(script, view, event);
		check_output(script);
	}
	if (cursor_has_failed(cursor))
		script_run_out_of_memory(script);
	cursor_close(cursor);
	flush_output(script);
}
