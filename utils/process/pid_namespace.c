#include "process/pid_namespace.h"

/* The last number of a line such as NSpid, which lists an id in each namespace. */
static pid_t innermost_id(struct buffer *status, const char *key, size_t *level_count)
{
	char *rest = (char *)status_field(status, key);
	long id = 0;

	for (*level_count = 0; *rest && *rest != '\n'; ++*level_count)
		id = strtol(rest + (*rest == '\t'), &rest, 10);
	return (pid_t)id;
}

struct pid_namespace pid_namespace_of(pid_t tid)
{
	AUTO_BUFFER struct buffer status = { 0 };
	size_t level_count;

	read_proc_file(&status, tid, "status");

	pid_t inner_pid = innermost_id(&status, "NStgid", &level_count);
	return (struct pid_namespace){ level_count > 1 ? namespace_of(tid, "pid") : 0,
		                       (pid_t)status_number(&status, "Tgid"), inner_pid };
}

/* Searches from the end, since the newest ids come last and are the likeliest. Frees the list. */
static pid_t find_inner_id(const struct pid_namespace *space, pid_list *ids, pid_t inner)
{
	AUTO_BUFFER struct buffer status = { 0 };
	pid_t found = 0;
	size_t level_count;

	for (size_t i = ids->count; !found && i-- > 0;)
		if (read_proc_file(&status, ids->items[i], "status") &&
		    innermost_id(&status, "NSpid", &level_count) == inner &&
		    namespace_of(ids->items[i], "pid") == space->identity)
			found = ids->items[i];
	free(ids->items);
	return found;
}

bool translate_ids(const struct pid_namespace *space, int32_t *pid, int32_t *tid)
{
	pid_list processes = { 0 }, threads = { 0 };
	pid_t outer = space->pid;

	if (*pid != space->inner_pid) {
		list_ids(&processes, "/proc");
		if (!(outer = find_inner_id(space, &processes, *pid)))
			return false;
	}
	*pid = outer;
	list_threads(&threads, outer);
	outer = find_inner_id(space, &threads, *tid);
	*tid = outer ? outer : *tid;
	return outer != 0;
}
