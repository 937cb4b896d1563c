#include "script/script.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/bytes.h"
#include "script/lint.h"
#include "script/script_cwd.h"
#include "script/translator.h"

enum {
	MAX_SCRIPT_SIZE = 16 << 20
};

struct script {
	const struct script_settings *settings;
	const struct language *language;
	int state; /* what the last step returned */
	struct error failure;
	struct translator translator;
	struct script_cwd script_cwd;
};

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
	if (buffer_read_file(text, path, MAX_SCRIPT_SIZE) < 0)
		return errno == EFBIG ? fail(error,
		                             "a script may have %d MB at most; let it load the "
		                             "rest from another file",
		                             MAX_SCRIPT_SIZE >> 20)
		                      : fail_errno(error, "cannot read the script %s", path);
	if (strlen(buffer_text(text)) != text->size)
		return fail(error, "%s has zero bytes, as UTF-16 does; save it as UTF-8", path);
	return 0;
}

/*
 * RTLD_GLOBAL is needed, since extension modules in C look for the interpreter's symbols in the
 * global scope.
 */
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

/* Lua writes to C's streams, which only remember that a write has failed, and not why. */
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
		if (!translator_add_pattern(&script->translator, bytes_string(&rest),
		                            script->settings->match_style)) {
			script_run_out_of_memory(script);
			return;
		}
}

static void check_callbacks(const struct script *script)
{
	AUTO_BUFFER struct buffer definitions = { 0 };

	script->language->list_definitions(&definitions);
	tell_of_missing_callbacks(script->settings, script->translator.has, &definitions);
}

static void begin(struct script *script, struct buffer *text)
{
	const struct language *language = script->language;

	fail(&script->failure, "the script %s has failed", script->settings->path);
	script->state = language->load(script->settings->path, text, &script->failure);
	script->translator.has[CALLBACK_BEGIN] =
		script_is_running(script) && language->find(CALLBACK_BEGIN);
	if (script->translator.has[CALLBACK_BEGIN])
		script->state = language->begin(script->settings);
	if (script_is_running(script))
		read_function_list(script);
	for (int i = CALLBACK_ENTRY; script_is_running(script) && i < CALLBACK_COUNT; i++)
		script->translator.has[i] = language->find(i);
	flush_output(script);
	if (script_is_running(script))
		check_callbacks(script);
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
	script->translator.omits_values = settings->omits_values;
	signal(SIGPIPE, SIG_IGN);
	script->script_cwd = script_cwd_open();
	begin(script, &text);
	script_cwd_leave(&script->script_cwd);
	if (script->state >= 0)
		return script;
	script_close(script, error);
	return NULL;
}

int script_close(struct script *script, struct error *error)
{
	script_cwd_enter(&script->script_cwd);
	if (script_is_running(script) && script->translator.has[CALLBACK_END])
		script->state =
			script->language->call(&(struct script_call){ .callback = CALLBACK_END });
	flush_output(script);

	int closing = script->language->close();
	int state = script->state ? script->state : closing;
	if (state < 0)
		*error = script->failure;
	script_cwd_leave(&script->script_cwd);
	script_cwd_close(&script->script_cwd);
	translator_free(&script->translator);
	free(script);
	return state > 0 ? state - EXIT_WITH(0) : state;
}

void script_check_function_list(struct script *script, struct view *view)
{
	if (script_is_running(script) &&
	    ARRAY_EXTEND(&script->translator.choices, trace_functions(view_trace(view))->count))
		tell_of_unmatched_list(script->settings, &script->translator, view);
}

static void take_event(struct script *script, struct view *view, const struct event *event)
{
	if (!translate_event(&script->translator, view, event))
		return;
	if (script->translator.texts.failed)
		script_run_out_of_memory(script);
	else
		script->state = script->language->call(&script->translator.call);
}

void script_feed(struct script *script, struct view *view, struct cursor *cursor)
{
	struct batch batch;

	if (!cursor ||
	    !ARRAY_EXTEND(&script->translator.choices, trace_functions(view_trace(view))->count))
		script_run_out_of_memory(script);
	script_cwd_enter(&script->script_cwd);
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
	script_cwd_leave(&script->script_cwd);
}
