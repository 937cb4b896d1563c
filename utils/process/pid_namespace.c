/* The ids that a target has in a PID namespace of its own. */
#include <stdio.h>
#include <sys/stat.h>

#include "process/target.h"

/* The last number of a line such as NSpid, which lists an id in each namespace. */
static pid_t innermost_id(struct buffer *status, const char *key, size_t *level_count)
{
	char *rest = (char *)status_field(status, key);
	long id = 0;

	for (*level_count = 0; *rest && *rest != '\n'; ++*level_count)
		id = strtol(rest + (*rest == '\t'), &rest, 10);
	return (pid_t)id;
}

pid_t inner_pid_in(struct buffer *status)
{
	size_t level_count;
	pid_t pid = innermost_id(status, "NStgid", &level_count);

	return level_count > 1 ? pid : 0;
}

static bool share_pid_namespace(pid_t left, pid_t right)
{
	struct stat identities[2];
	char path[32];

	for (int i = 0; i < 2; i++) {
		snprintf(path, sizeof(path), "/proc/%d/ns/pid", i ? right : left);
		if (stat(path, &identities[i]) < 0)
			return false;
	}
	return identities[0].st_ino == identities[1].st_ino;
}

/* Searches from the end, since the newest ids come last and are the likeliest. Frees the list. */
static pid_t find_inner_id(const struct target *target, pid_list *ids, pid_t inner)
{
	AUTO_BUFFER struct buffer status = { 0 };
	pid_t found = 0;
	size_t level_count;

	for (size_t i = ids->count; !found && i-- > 0;)
		if (read_proc_file(&status, ids->items[i], "status") &&
		    innermost_id(&status, "NSpid", &level_count) == inner &&
		    share_pid_namespace(ids->items[i], target->tid))
			found = ids->items[i];
	free(ids->items);
	return found;
}

bool target_translate(const struct target *target, int32_t *pid, int32_t *tid)
{
	pid_list processes = { 0 }, threads = { 0 };
	pid_t outer = target->pid;

	if (*pid != target->inner_pid) {
		list_ids(&processes, "/proc");
		if (!(outer = find_inner_id(target, &processes, *pid)))
			return false;
	}
	*pid = outer;
	list_threads(&threads, outer);
	outer = find_inner_id(target, &threads, *tid);
	*tid = outer ? outer : *tid;
	return outer != 0;
}
