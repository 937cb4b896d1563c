#include "commands.h"
#include "reading.h"
#include "script_settings.h"

static int run_over_trace(const struct options *options, struct error *error)
{
	struct script_settings settings = script_settings_of(options, false);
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
