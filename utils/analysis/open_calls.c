#include "analysis/open_calls.h"

bool open_calls_start(struct open_calls *open)
{
	return open->known || (open->known = calloc(1 << KNOWN_PATH_BITS, sizeof(*open->known)));
}

void open_calls_free(struct open_calls *open)
{
	free(open->calls.items);
	free(open->known);
}

bool open_calls_reach(struct open_calls *open, const struct path_sketch *sketch,
                      const struct event *event)
{
	if (!ARRAY_EXTEND(&open->calls, (size_t)event->depth + 2))
		return false;
	open->calls.items->hash = sketch->tasks[event->task].hash;
	return true;
}

const struct event *next_outermost_exit(struct open_calls *open, const struct path_sketch *sketch,
                                        struct call_list *rest)
{
	const uint32_t *groups = sketch->source->groups, function = sketch->source->part.function;

	for (const struct event *const *item = pass_focused(&open->focus, *rest), *const *end =
	                                                                                  rest->end;
	     item < end;) {
		const struct event *call = *item++;

		if (UNLIKELY(!open_calls_have_reached(open, call)) &&
		    (open->has_failed = !open_calls_reach(open, sketch, call)))
			break;
		stack_call(open->calls.items, groups, call);
		if (LIKELY(groups[call->function] != function))
			continue;
		open->focus = (struct focus){ true, call->depth };
		rest->begin = item;
		if (call->kind == EVENT_EXIT)
			return call;
		item = pass_focused(&open->focus, *rest);
	}
	return NULL;
}
