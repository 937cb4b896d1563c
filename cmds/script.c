#include "script.h"

#include "commands.h"
#include "reading.h"
#include "script/tap.h"
#include "terminal.h"

static struct script_settings settings_of(const struct options *options, bool is_recording)
{
	return (struct script_settings){
		.path = options->script.path,
		.version = version_line(),
		.words = options->words.items,
		.word_count = options->words.count,
		.is_recording = is_recording,
		.omits_values = options->replay.omits_values,
		.match_style = options->match_style,
		.demangling = options->demangling,
		.tell = tell,
	};
}

int record_with_script(const struct options *options, const char *directory, bool *has_trace,
                       struct error *error)
{
	if (!options->script.path)
		return record_into(options, directory, has_trace, error);

	struct script_settings settings = settings_of(options, true);
	struct options tapped = *options;
	*has_trace = false;
	if (!(tapped.record.store.tap = script_tap_create(&settings, error)))
		return -1;

	int status = record_into(&tapped, directory, has_trace, error);
	int script_status = script_tap_close(tapped.record.store.tap, error);
	return script_status && status >= 0 ? script_status : status;
}

static int run_over_trace(const struct options *options, struct error *error)
{
	struct script_settings settings = settings_of(options, false);
	struct script *script = NULL;
	struct reading reading;
	int status = -1;

	if (reading_open(&reading, trace_directory(options), options,
	                 options->keeps_trace ? AFTER_RECORDING : FOR_READING, error) == 0 &&
	    (script = script_open(&settings, error))) {
		script_feed(script, reading.view, cursor_open_all(reading.view));
		script_check_function_list(script, reading.view);
		status = script_close(script, error);
	}
	reading_close(&reading);
	return status;
}

int run_script(const struct options *options, struct error *error)
{
	bool has_trace = true;
	int status = 0;

	if (!options->script.path)
		return fail(error, "name a script, as in 'tracery script -S count.py'");
	if (options->keeps_trace && options->record.store.host)
		return fail(error, "--host leaves no trace here for the script; use 'record -S'");
	if (options->keeps_trace)
		status = record_into(options, trace_directory(options), &has_trace, error);
	if (status < 0 || !has_trace)
		return status;

	int script_status = run_over_trace(options, error);
	return script_status ? script_status : status;
}
