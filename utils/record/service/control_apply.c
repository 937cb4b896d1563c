#include "record/service/control_apply.h"

#include "base/futex.h"
#include "consume/drain.h"
#include "plan/registration.h"
#include "record/events/events.h"
#include "record/ordering.h"
#include "record/recorder.h"
#include "record/service/control.h"
#include "record/warnings.h"

enum {
	FIXED_AT_START = ACTION_VALUES | ACTION_CALLSITE | ACTION_READ
};

static int add_patterns(struct filter *filter, const struct control_request *request,
                        struct bytes rest, struct error *error)
{
	if (request->match_style > MATCH_SIMPLE)
		return fail(error, "the request makes no sense");
	filter->style = request->match_style;
	while (bytes_left(&rest)) {
		const char *item = bytes_string(&rest);

		if (rest.failed || !*item || !strchr("FNCHT", *item))
			return fail(error, "only -F, -N, -C, -H, -T, -D, -t and --trace can change "
			                   "a recording in progress");
		if (filter_add(filter, *item, item + 1, error) < 0)
			return -1;
	}
	return 0;
}

/* On a filter of its own, so that a mistake changes nothing. */
static int check_patterns(const struct control_request *request, struct bytes patterns,
                          struct error *error)
{
	struct filter trial;

	filter_init(&trial);

	int result = add_patterns(&trial, request, patterns, error);
	if (result == 0 && (trial.actions & FIXED_AT_START))
		result = fail(error, "arguments, callsite and read are fixed when a "
		                     "recording starts; record again with them");
	filter_free(&trial);
	return result;
}

static void toggle_as_asked(struct recorder *recorder, uint32_t parts)
{
	uint32_t *state = &recorder->arena.header->is_off;

	if (parts & CONTROL_OFF)
		__sync_bool_compare_and_swap(state, TRACING_ON, TRACING_OFF);
	if (parts & CONTROL_ON)
		release_waiters(state);
	if (parts & (CONTROL_ON | CONTROL_OFF))
		note_toggle(&recorder->consumers, parts & CONTROL_OFF, clock_now(&recorder->clock));
}

static void note_change(struct recorder *recorder, const char *command_line)
{
	struct buffer *changes = &recorder->control.changes;

	buffer_put_text(changes, changes->size ? "; at " : "at ");
	put_timestamp(changes, clock_now(&recorder->clock));
	buffer_printf(changes, ": %s", command_line);
	write_info(recorder->trace, (const char *[]){ "changes", buffer_text(changes) }, 1);
}

/* Takes a struct control_request. Adds its warnings to the reply. */
static int apply_request(struct recorder *recorder, struct bytes message, struct error *error)
{
	struct filter *filter = recorder->planner.settings.filter;
	struct bytes fixed = bytes_take(&message, sizeof(struct control_request));
	const char *command_line = bytes_string(&message);
	size_t first_new = filter->triggers.count;
	struct control_request request;

	if (message.failed)
		return fail(error, "the request makes no sense");
	memcpy(&request, fixed.next, sizeof(request));
	if (check_patterns(&request, message, error) < 0)
		return -1;

	/* What has happened so far is judged by the old rules. */
	FOR_EACH(task, &recorder->tasks.all)
		drain_ring(&(*task)->consumer, UINT64_MAX);
	if (add_patterns(filter, &request, message, error) < 0)
		return -1;
	if (request.parts & CONTROL_DEPTH)
		filter->root.levels_left = (uint32_t)request.depth;
	if (request.parts & CONTROL_TIME)
		filter->root.min_time = request.min_time;
	judge_functions_again(&recorder->planner);
	recorder_filter_anew(recorder);
	toggle_as_asked(recorder, request.parts);
	ordering_end(recorder);
	repatch_take_over(recorder);
	recorder->repatch_state.rules_revision = ++recorder->repatch_state.revision;
	recorder->repatch_state.was_refused = false;
	note_change(recorder, command_line);
	for (struct trigger *trigger = filter->triggers.items + first_new;
	     trigger < filter->triggers.items + filter->triggers.count; trigger++) {
		if (!trigger->match_count) {
			put_unmatched_in_recording(&recorder->control.reply, recorder, trigger);
			buffer_put_byte(&recorder->control.reply, '\n');
		}
		trigger->match_count++; /* so the recorder does not say it again */
	}
	return 0;
}

void serve_control_request(struct recorder *recorder)
{
	AUTO_BUFFER struct buffer message = { 0 };
	struct error error;

	if (control_receive(&recorder->control, clock_now(&recorder->clock), &message) &&
	    apply_request(recorder, bytes_of(message.data, message.size), &error) < 0)
		control_refuse(&recorder->control, error.text);
}
