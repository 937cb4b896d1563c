/* What /proc says of another process, and its memory. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

typedef ARRAY(pid_t) pid_list;

bool is_listed(const pid_list *ids, pid_t id);

/* Appends the names in a folder of /proc that are numbers. */
void list_ids(pid_list *ids, const char *folder);
void list_threads(pid_list *tids, pid_t pid);

/* Appends those that are not listed yet, parents first. It leaves out this process and its own. */
void add_descendants(pid_list *pids);

/* Replaces the contents of `text` with /proc/TID/NAME. False if it cannot be read. */
bool read_proc_file(struct buffer *text, pid_t tid, const char *name);

/* An entry of the auxiliary vector, or 0. */
uint64_t auxiliary_value(pid_t tid, uint64_t type);

/* `name` is a path below /proc/sys. Returns 0 if there is no such file. */
long read_sysctl(const char *name);

static inline long yama_scope(void)
{
	return read_sysctl("kernel/yama/ptrace_scope");
}

/* Whether /proc is mounted, and for this PID namespace. */
bool is_own_proc(void);

/* Returns what follows "KEY:" in the text of a status file, up to the end of the text; or "". */
const char *status_field(struct buffer *status, const char *key);
long status_number(struct buffer *status, const char *key);

/* The letter that ps shows, or 0 if there is no such thread. */
char thread_state(pid_t tid);

/*
 * Whether the thread still has its memory. An exiting thread loses that long before it becomes a
 * zombie.
 */
bool is_living(pid_t tid);

/* The id of the process that a thread is in, or `tid` if that cannot be found. */
pid_t process_of(pid_t tid);

/*
 * Returns a living thread, since the main thread may have ended before the others. 0 if all have
 * ended.
 */
pid_t living_thread_of(pid_t pid);

/* The identity of a namespace such as "pid" that the thread is in, or 0. */
uint64_t namespace_of(pid_t tid, const char *kind);

/* Whether the process is stopped, by a signal or by a debugger. */
bool is_stopped(pid_t pid);

/* Appends memory up to the first unreadable page. Returns whether all `size` bytes were read. */
bool append_memory(struct buffer *out, pid_t tid, uint64_t address, size_t size);
bool read_memory(pid_t tid, uint64_t address, void *data, size_t size);
bool write_memory(pid_t tid, uint64_t address, const void *data, size_t size);

struct mapping {
	uint64_t start, end, offset, inode;
	const char *name;
};

struct mappings {
	ARRAY(struct mapping) list; /* by address */
	struct buffer text;
};

bool mappings_read(struct mappings *mappings, pid_t tid);
void mappings_free(struct mappings *mappings);

/* NULL if nothing is mapped there. */
const struct mapping *mapping_at(const struct mappings *mappings, uint64_t address);
