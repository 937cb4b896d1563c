#include "control.h"

#include <errno.h>
#include <signal.h>

#include "record/service/control.h"
#include "terminal.h"

bool wants_to_attach(const struct options *options)
{
	return options->record.duration || options->record.takes_children || options->words.count ||
	       was_given(options, 'P');
}

static int make_request(struct buffer *out, const struct options *options, struct error *error)
{
	struct control_request request = {
		.parts = (!options->has_tracing ? 0
		          : options->starts_off ? CONTROL_OFF
		                                : CONTROL_ON) |
		         (was_given(options, 'D') ? CONTROL_DEPTH : 0) |
		         (was_given(options, 't') ? CONTROL_TIME : 0),
		.match_style = options->match_style,
		.depth = options->depth,
		.min_time = options->min_time,
	};

	if (was_given(options, 'Z') || was_given(options, 'a'))
		return fail(error,
		            "-Z and -a are fixed when a recording starts; record again with them");
	if (!request.parts && !options->patterns.count)
		return fail(error,
		            "say what to change, with --trace, -F, -N, -C, -H, -D, -t or -T; or "
		            "attach to the process with --duration or 'tracery record -p'");
	buffer_put(out, &request, sizeof(request));
	buffer_put_string(out, options->command_line);
	FOR_EACH(option, &options->patterns) {
		buffer_put_byte(out, (uint8_t)option->letter);
		buffer_put_string(out, option->items);
	}
	return out->failed ? fail_memory(error) : 0;
}

static int send_change(pid_t pid, const struct buffer *request, struct error *error)
{
	AUTO_BUFFER struct buffer warnings = { 0 };
	int result = control_send(pid, request, &warnings, error);

	if (result == NO_RECORDING && kill(pid, 0) < 0 && errno == ESRCH)
		return fail(error, "there is no process %d", pid);
	if (result == NO_RECORDING)
		return fail(error,
		            "process %d is not being recorded; start with 'tracery record -p %d', "
		            "or give the recorder's own id",
		            pid, pid);
	tell_each_line(&warnings);
	return result;
}

int change_recording(const struct options *options, struct error *error)
{
	AUTO_BUFFER struct buffer request = { 0 };

	if (make_request(&request, options, error) < 0)
		return -1;
	FOR_EACH(pid, &options->record.pids)
		if (send_change(*pid, &request, error) < 0)
			return -1;
	return 0;
}
