/*
 * Decides which callback an event of the trace is for, and what the callback gets. A zeroed
 * translator is ready for use.
 */
#pragma once

#include "script/language.h"

struct translator {
	bool has[CALLBACK_COUNT]; /* whether the script defines it */
	bool omits_values;
	ARRAY(struct pattern) patterns; /* of FUNCTION_LIST */
	/* By function; the caller extends it to all of a view's functions. */
	ARRAY(uint8_t) choices;
	uint32_t task_after_gap; /* plus 1 */

	struct script_call call;
	struct buffer texts; /* the texts of that call */
};

void translator_free(struct translator *translator);

/* False when memory runs out. */
bool translator_add_pattern(struct translator *translator, const char *text,
                            enum match_style style);

/* Whether FUNCTION_LIST lets the script see this function. */
bool translator_wants(struct translator *translator, struct view *view, uint32_t function);

/* Fills in `call`, or returns false if the script should not see this event. */
bool translate_event(struct translator *translator, struct view *view, const struct event *event);
