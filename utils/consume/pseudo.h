/* Functions that are no code: under them, the trace has whatever else happens in a thread. */
#pragma once

#include "consume/nest.h"
#include "format/event_fields.h"

/* All zero, but for `planner`, is none yet. */
struct pseudo_functions {
	struct planner *planner;
	/* Guards the members below, and all that a new function changes: the end of the function
	 * table, the filter's match counts and the trace's meta blocks. */
	pthread_mutex_t lock;
	struct string_map ids; /* by flags, fields and name */
	struct pool pool;
	uint32_t module, kernel_module; /* plus 1 */
	struct value_type number, result;
	struct buffer key;
};

void pseudo_functions_free(struct pseudo_functions *functions);

/*
 * The function's id, or 0 if there is no room. `flags` are of enum trace_function_flag. Any thread
 * may call this. It takes the lock, so keep the id of an event that comes often.
 */
uint32_t pseudo_function(struct pseudo_functions *functions, const char *name, uint32_t flags);

/* As pseudo_function(), for an event with data. One name may have several lists of fields. */
uint32_t event_function(struct pseudo_functions *functions, const char *name, uint32_t flags,
                        const struct event_field *fields, size_t field_count);

/* As pseudo_function(), but 0 if there is none yet. */
uint32_t known_pseudo_function(struct pseudo_functions *functions, const char *name,
                               uint32_t flags);

/* Puts its actions into effect. It counts as a match only once it has happened. */
void prematch_pseudo_function(struct filter *filter, const char *name, uint32_t flags);

/* The filter has changed. */
void judge_pseudo_functions_again(struct pseudo_functions *functions);

struct suggestions;
void suggest_pseudo_functions(const struct pseudo_functions *functions,
                              struct suggestions *suggestions);

/* A counter's argument, or a system call's result. */
static inline struct bytes number_value(uint8_t room[MAX_VARINT_SIZE], int64_t number)
{
	return bytes_of(room, (size_t)(store_varint(room, zigzag(number)) - room));
}

/* These go inside whatever the thread is in, and no earlier than its last event. */
void put_instant(struct nest *nest, uint32_t tag, uint64_t time, struct bytes values);
void put_period(struct nest *nest, uint32_t tag, uint64_t start, uint64_t end);
