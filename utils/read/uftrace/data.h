/*
 * What the files of this folder share. If a function takes no error, a result of false means that
 * memory ran out.
 */
#pragma once

#include <pthread.h>

#include "base/bytes.h"
#include "base/text.h"
#include "filter/filter.h"
#include "read/trace_source.h"
#include "read/uftrace/uftrace.h"
#include "read/values.h"
#include "symbols/listing.h"

enum {
	MAX_PAYLOAD_SIZE = 1024,
};

#define NO_LENGTH SIZE_MAX

/* Makes an event's id differ from every address. */
#define EVENT_KEY (1ULL << 63)

/* A .sym file with its .dbg file. */
struct symbol_file {
	uint32_t module;
	bool lacks_names;              /* a call was met that it has no symbol for */
	struct symbol_listing listing; /* a symbol's `function` is 0 for data */
};

struct mapping {
	uint64_t start, end;
	uint64_t since; /* when dlopen loaded it, else 0 */
	struct symbol_file *file;
};

/* A session is uftrace's word for an image. */
struct session {
	uint32_t id;
	const char *path;
	ARRAY(struct mapping) mappings; /* by time */
};

/* What the address in a record stands for. */
struct callee {
	uint32_t function;
	bool is_exec;
	const struct signature *signature;
	size_t payload_lengths[2]; /* of an entry and of an exit, or NO_LENGTH if it varies */
};

/* A record of the perf files. */
struct perf_note {
	uint64_t time;
	size_t order;
	const char *name;
	uint32_t tid, cpu, kind;
};

/* What perf records are turned into: a time off the CPU, or an instant. */
struct kernel_event {
	uint64_t start, end;
	uint32_t function;
	const char *text; /* or NULL */
};

struct frame {
	uint64_t address, start, children;
	const struct callee *callee;
	uint32_t depth; /* as recorded; in a forked child it is more than the frame's position */
};

typedef ARRAY(struct frame) frame_list;

/* The state that is needed to continue reading from the start of a chunk. */
struct bookmark {
	uint64_t offset, time;
	size_t kernel_event;
	frame_list frames;
	bool has_begun; /* the first record has been read */
	enum {
		NOT_SKIPPING,
		SKIPPING_DAMAGE,
		SKIPPING_PAYLOAD,
	} skipping; /* how the reader is skipping to the next record */
};

struct losses {
	uint64_t records;  /* records that uftrace dropped because it could not keep up */
	uint64_t bytes;    /* damaged bytes */
	uint64_t payloads; /* payloads that could not be parsed */
};

/* The part of a TID.dat file that belongs to one session. */
struct segment {
	int32_t tid;
	uint32_t task; /* the task's id, which is also its position until the tasks are sorted */
	const struct session *session;
	uint64_t until;
	uint64_t end_offset;
	struct segment *next; /* of the same tid */
	bool is_first, ends_in_exec;
	ARRAY(struct kernel_event) kernel_events;
	ARRAY(struct bookmark) bookmarks;
	/* Calls that the task returns from but never entered, outermost first. */
	frame_list inherited;
	struct losses losses;
};

struct uftrace_data {
	struct trace *trace;
	int directory;
	uint64_t earliest, latest; /* a record with a time outside these is damaged */
	uint64_t min_time;         /* the recording's -t */

	ARRAY(struct symbol_file *) symbol_files;
	struct string_map files_by_path, files_by_name;
	ARRAY(struct session *) sessions;
	ARRAY(struct segment *) segments;   /* by task id */
	struct map first_segments;          /* by tid */
	ARRAY(struct perf_note) perf_notes; /* while they are loaded */

	struct filter given_specs, built_in_specs;
	struct string_map built_in_enums;
	struct map enum_types; /* by the address of their text */
	struct map event_names;
	bool has_values, has_automatic_values;

	/* Callees are made when they are first met, by any thread. */
	pthread_mutex_t lock;
	struct map callees; /* by function, and by address where there is none */
	bool is_loaded;     /* no more functions may be added */
};

/*
 * files.c. read_whole_file() keeps the text in the trace's pool. On failure it returns NULL, and
 * adds a warning unless the file is just missing.
 */
char *read_whole_file(struct uftrace_data *data, const char *name, size_t *size);
int open_data_file(const struct uftrace_data *data, const char *name, uint64_t *size);
bool for_each_file(struct uftrace_data *data, const char *glob,
                   bool (*take)(struct uftrace_data *data, const char *name));

/* info.c */
int load_info(struct uftrace_data *data, struct error *error);

/* symbols.c */
bool load_symbol_files(struct uftrace_data *data);
bool warn_of_missing_names(struct uftrace_data *data);
bool add_mapping(struct uftrace_data *data, struct session *session, const char *path,
                 struct mapping mapping);
bool add_python_mapping(struct uftrace_data *data, struct session *session);
uint32_t add_function(struct uftrace_data *data, struct trace_function function); /* or 0 */
const struct listed_symbol *find_symbol(const struct session *session, uint64_t address,
                                        uint64_t time, struct symbol_file **file);

/* callees.c */
const struct callee *find_callee(struct uftrace_data *data, const struct session *session,
                                 uint64_t key, uint64_t time);

/* tasks.c */
bool load_tasks(struct uftrace_data *data);

/* perf.c */
bool load_perf_files(struct uftrace_data *data);

/* specs.c */
bool add_specs(struct uftrace_data *data, struct filter *filter, char option, char *items);
bool find_signature(struct uftrace_data *data, struct symbol_file *file,
                    const struct listed_symbol *symbol, const struct signature **signature);

/* payload.c. The functions that return a length return NO_LENGTH if the payload is malformed. */
size_t call_payload_length(const uint8_t *start, size_t room, const struct signature *signature,
                           bool is_result);
size_t fixed_payload_length(const struct signature *signature, bool is_result);
size_t event_payload_length(struct bytes payload);
void encode_event_data(struct buffer *out, struct bytes payload, uint64_t id,
                       const struct session *session, uint64_t time);
const char *built_in_event_name(uint64_t id);
const struct signature *event_signature(struct pool *pool, uint64_t id);

/* The values of a call stay as uftrace stored them until they are shown. */
size_t uftrace_decode_values(const struct trace *trace, const struct event *event,
                             struct value values[MAX_ARGUMENTS]);

/* survey.c */
bool survey_tasks(struct uftrace_data *data, struct progress *progress);
