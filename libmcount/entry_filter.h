/*
 * Filtering on entry, so that a call that is left out costs no clock read. The recorder applies the
 * same rules again to whatever is sent; so whenever there is doubt here, the call is sent.
 */
#pragma once

#include "thread.h"

struct entry {
	const struct rule *rule;
	const uintptr_t *slot;
	uint32_t tag; /* gets the bits that the recorder needs */
	bool makes_tail_calls;
	uint16_t result_parts;     /* that a late exit is to capture */
	struct open_scope *inside; /* the innermost that is remembered, or NULL */
	struct scope scope;
	bool must_be_remembered;
	bool is_unsent; /* nothing else will show the recorder that calls have ended */
	bool finishes;  /* the recording, once it has been sent */
};

/* Takes over the recorder's present view of which -F have matched. */
void entry_filter_refresh(void);
void entry_filter_install_signal_handlers(void);
void toggle_tracing(enum toggle action);

/* What the recorder cannot know of the filters, for an event in the frame that ends at `sp`. */
uint32_t entry_filter_tag_at(uintptr_t sp);

/* Whether such a call is sent whenever it lies in the open stack range. */
bool entry_filter_is_routine(const struct rule *rule);

/* Returns whether the call is sent. `regs` is NULL where there are no arguments to look at. */
bool entry_filter_admit(struct entry *entry, struct registers *regs);

/* Call it after entry_filter_admit(), once the entry has been sent. */
void entry_filter_conclude(const struct entry *entry, bool is_sent);

/* Returns whether the exit is sent. */
bool entry_filter_leave(const uintptr_t *slot);

/*
 * Calls whose ends may be lost are kept among the scopes, even without any filter. Losing an exit
 * returns whether the recorder knows of the call. Regaining it returns whether a late exit ends
 * such a call. Ending estimates tells the recorder which have returned by the time of an entry.
 */
bool entry_filter_lose_exit(const uintptr_t *slot, uint16_t result_parts);
bool entry_filter_regain_exit(const uintptr_t *slot, uint16_t *result_parts);
void entry_filter_end_estimates(const struct entry *entry);

/* For -finstrument-functions: whether the entry of the call that ends here was sent. */
bool entry_filter_leave_by_name(uint32_t tag, uintptr_t sp);

/* A jump is about to leave all calls below `sp`. */
void entry_filter_unwind(uintptr_t sp);
