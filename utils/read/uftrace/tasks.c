/*
 * Loads task.txt and the maps, which say which threads there were, and which program each ran at
 * what time.
 */
#include <stdio.h>

#include "base/units.h"
#include "read/uftrace/data.h"

#define DAY (24 * 3600 * SECOND)

struct task_line {
	char *text;
	uint64_t time;
	int32_t pid, tid, parent;
};

struct loading {
	struct uftrace_data *data;
	struct string_map sessions_by_name;
	struct map sessions_by_pid, last_segments;
	size_t bad_lines;
};

static const char *field_of(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) : "";
}

static char *word_of(struct pool *pool, const char *line, const char *key)
{
	const char *text = field_of(line, key);

	return pool_printf(pool, "%.*s", (int)strcspn(text, " "), text);
}

static int32_t id_of(const char *line, const char *key)
{
	return (int32_t)(strtoul(field_of(line, key), NULL, 10) & INT32_MAX);
}

/* Returns the path that is the line's last field, in quotes. */
static const char *path_of(char *line)
{
	char *start = strchr(line, '"'), *end = strrchr(line, '"');

	if (start == end)
		return "";
	*end = '\0';
	return start + 1;
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH [build-id:HEX]". */
static bool load_map(struct uftrace_data *data, struct session *session, char *text)
{
	const char *last_path = "";
	size_t count = 0;

	for (char *line; (line = next_line(&text));) {
		struct mapping mapping = { .start = strtoull(line, &line, 16) };
		char *build_id = strstr(line, " build-id:");

		if (*line != '-')
			continue;
		mapping.end = strtoull(line + 1, &line, 16);
		if (build_id)
			*build_id = '\0';
		for (int field = 0; field < 4; field++) {
			line += strspn(line, " ");
			line += strcspn(line, " ");
		}
		line += strspn(line, " ");
		if (equals(line, last_path) && count < session->mappings.count) {
			ARRAY_LAST(&session->mappings).end = mapping.end;
			continue;
		}
		last_path = line;
		count = session->mappings.count;
		if (!add_mapping(data, session, line, mapping))
			return false;
	}
	return true;
}

static struct session *add_session(struct uftrace_data *data, struct trace_image image)
{
	struct session *session = pool_alloc(&data->trace->pool, sizeof(*session));

	image.id = (uint32_t)data->sessions.count;
	if (!session || !ARRAY_PUSH(&data->sessions, session) ||
	    !ARRAY_PUSH(&data->trace->images, image))
		return NULL;
	*session = (struct session){ .id = image.id, .path = image.path };
	return add_python_mapping(data, session) ? session : NULL;
}

static struct segment *add_segment(struct uftrace_data *data, const struct session *session,
                                   struct task_record record, struct segment *earlier)
{
	struct segment *segment = pool_alloc(&data->trace->pool, sizeof(*segment));
	struct trace_task *task = trace_task_with_id(data->trace, (uint32_t)data->segments.count);

	if (!segment || !task || !ARRAY_PUSH(&data->segments, segment) ||
	    (!earlier && !map_set(&data->first_segments, (uint32_t)record.tid, (uintptr_t)segment)))
		return NULL;
	record.id = task->record.id;
	record.image = session->id;
	record.name = file_name(session->path);
	task->record = record;
	*segment = (struct segment){ .tid = record.tid,
		                     .task = record.id,
		                     .session = session,
		                     .until = UINT64_MAX,
		                     .is_first = !earlier };
	if (earlier) {
		earlier->next = segment;
		earlier->until = record.start;
		earlier->ends_in_exec = record.flags & TASK_STARTS_IMAGE;
	}
	return segment;
}

static bool start_task(struct loading *loading, const struct session *session,
                       struct task_record record)
{
	struct segment *earlier =
		(struct segment *)(uintptr_t)map_get(&loading->last_segments, (uint32_t)record.tid);

	if (earlier && (record.flags & TASK_STARTS_IMAGE))
		record.parent_tid =
			loading->data->trace->tasks.items[earlier->task].record.parent_tid;

	struct segment *segment = add_segment(loading->data, session, record, earlier);
	return segment &&
	       map_set(&loading->last_segments, (uint32_t)record.tid, (uintptr_t)segment) &&
	       map_set(&loading->sessions_by_pid, (uint32_t)record.pid, (uintptr_t)session);
}

static bool start_session(struct loading *loading, const struct task_line *line, const char *name)
{
	struct uftrace_data *data = loading->data;
	struct trace *trace = data->trace;
	char map_name[64];
	struct session *session = add_session(
		data, (struct trace_image){
			      .pid = line->pid, .time = line->time, .path = path_of(line->text) });

	snprintf(map_name, sizeof(map_name), "sid-%.*s.map", (int)strspn(name, "0123456789abcdef"),
	         name);

	char *map = read_whole_file(data, map_name, NULL);
	return session && load_map(data, session, map) &&
	       (map || trace_warn(trace, "%s/%s is missing, so the functions of %s have no names",
	                          trace->path, map_name, session->path)) &&
	       string_map_set(&loading->sessions_by_name, name, (uintptr_t)session) &&
	       start_task(loading, session,
	                  (struct task_record){ .pid = line->pid,
	                                        .tid = line->pid,
	                                        .flags = TASK_STARTS_IMAGE,
	                                        .start = line->time });
}

static bool take_line(struct loading *loading, const struct task_line *line)
{
	const char *name = word_of(&loading->data->trace->pool, line->text, " sid=");

	if (!name)
		return false;

	bool is_fork = starts_with(line->text, "FORK ");
	int32_t parent = is_fork ? line->parent : line->pid;
	struct session *named =
		(struct session *)(uintptr_t)string_map_get(&loading->sessions_by_name, name);
	const struct session *running =
		(struct session *)(uintptr_t)map_get(&loading->sessions_by_pid, (uint32_t)parent);

	if (starts_with(line->text, "SESS ") && line->pid && !named)
		return start_session(loading, line, name);
	if (starts_with(line->text, "DLOP ") && named) {
		struct mapping mapping = { .start = strtoull(field_of(line->text, " base="), NULL,
			                                     16),
			                   .since = line->time };

		return add_mapping(loading->data, named, path_of(line->text), mapping);
	}
	if (starts_with(line->text, "TASK ") && line->tid == line->pid)
		return true;
	if ((is_fork || starts_with(line->text, "TASK ")) && running)
		return start_task(loading, running,
		                  (struct task_record){ .pid = line->pid,
		                                        .tid = is_fork ? line->pid : line->tid,
		                                        .parent_tid = parent,
		                                        .start = line->time });
	loading->bad_lines++;
	return true;
}

/* A library that the first hooked call loads has an earlier time than its session. */
static int by_time_and_place(const void *left_line, const void *right_line)
{
	const struct task_line *left = left_line, *right = right_line;
	int order = COMPARE(starts_with(left->text, "DLOP "), starts_with(right->text, "DLOP "));

	if (order)
		return order;
	return left->time != right->time ? COMPARE(left->time, right->time)
	                                 : COMPARE(left->text, right->text);
}

static bool take_lines(struct loading *loading, char *text)
{
	ARRAY(struct task_line) lines = { 0 };
	bool is_fine = true;

	for (char *next; is_fine && (next = next_line(&text));) {
		struct task_line line = { next, 0, id_of(next, " pid="), id_of(next, " tid="),
			                  id_of(next, " ppid=") };
		const char *time = word_of(&loading->data->trace->pool, next, " timestamp=");

		if (time && parse_time(time, SECOND, &line.time))
			is_fine = ARRAY_PUSH(&lines, line);
		else
			loading->bad_lines += *next != '\0';
	}
	ARRAY_SORT(&lines, by_time_and_place);
	FOR_EACH(line, &lines)
		is_fine = is_fine && take_line(loading, line);
	free(lines.items);
	return is_fine;
}

/* A thread that task.txt does not list is assumed to belong to the first process. */
static bool adopt_stray_file(struct uftrace_data *data, const char *name)
{
	struct task_record record = { .tid = id_of(name, "") };

	if (map_get(&data->first_segments, (uint32_t)record.tid))
		return true;
	if (!data->sessions.count &&
	    !add_session(data,
	                 (struct trace_image){ .pid = record.tid,
	                                       .path = trace_info(data->trace, "exe image") }))
		return false;
	record.pid = data->trace->images.items[0].pid;
	return trace_warn(data->trace,
	                  "%s/task.txt does not list thread %d, so its names may be wrong",
	                  data->trace->path, record.tid) &&
	       add_segment(data, data->sessions.items[0], record, NULL);
}

static void bound_times(struct uftrace_data *data)
{
	const struct trace *trace = data->trace;
	uint64_t start = trace->images.count ? trace->images.items[0].time : 0, elapsed;

	data->earliest = start - MIN(start, DAY);
	data->latest = start && parse_time(trace_info(trace, "elapsed time"), SECOND, &elapsed)
	                       ? MIN(start + elapsed, (uint64_t)INT64_MAX - DAY) + DAY
	                       : INT64_MAX;
}

bool load_tasks(struct uftrace_data *data)
{
	struct loading loading = { .data = data };
	bool is_fine = take_lines(&loading, read_whole_file(data, "task.txt", NULL)) &&
	               (!loading.bad_lines ||
	                trace_warn(data->trace, "%s/task.txt is damaged (lines left out: %zu)",
	                           data->trace->path, loading.bad_lines)) &&
	               for_each_file(data, "+([0-9]).dat", adopt_stray_file);

	string_map_free(&loading.sessions_by_name);
	map_free(&loading.sessions_by_pid);
	map_free(&loading.last_segments);
	bound_times(data);
	return is_fine;
}
