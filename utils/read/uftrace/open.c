#include <fcntl.h>

#include "base/units.h"
#include "read/uftrace/reader.h"

/*
 * uftrace's recorder stores its -t in this file for the readers, since it does not apply -t to the
 * perf files.
 */
static void load_default_options(struct uftrace_data *data)
{
	char *text = read_whole_file(data, "default.opts", NULL);
	bool is_time = false;

	for (const char *word; (word = strsep(&text, " \r\n")); is_time = equals(word, "-t"))
		if (is_time)
			parse_time(word, 1, &data->min_time);
}

static bool load_event_names(struct uftrace_data *data)
{
	char *text = read_whole_file(data, "events.txt", NULL);

	for (char *line; (line = next_line(&text));) {
		char *rest = after(line, "EVENT: ");
		uint64_t id = rest ? strtoull(rest, &rest, 10) : 0;

		if (id && !map_set(&data->event_names, id, (uintptr_t)(rest + strspn(rest, " "))))
			return false;
	}
	return true;
}

static int load(struct trace *trace, struct progress *progress, struct error *error)
{
	struct uftrace_data *data = trace->source_data = malloc(sizeof(*data));

	if (!data)
		return fail_memory(error);
	*data = (struct uftrace_data){
		.trace = trace,
		.directory = open(trace->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (data->directory < 0)
		return fail_errno(error, "cannot open the trace %s", trace->path);
	if (load_info(data, error) < 0)
		return -1;
	load_default_options(data);
	if (!load_event_names(data) || !load_symbol_files(data) || !load_tasks(data) ||
	    !load_perf_files(data) || !survey_tasks(data, progress) || !warn_of_missing_names(data))
		return fail_memory(error);
	data->is_loaded = trace->is_complete = true;
	return 0;
}

static void free_segment(struct segment *segment)
{
	FOR_EACH(bookmark, &segment->bookmarks)
		free(bookmark->frames.items);
	free(segment->bookmarks.items);
	free(segment->kernel_events.items);
	free(segment->inherited.items);
}

static void unload(struct trace *trace)
{
	struct uftrace_data *data = trace->source_data;

	if (!data)
		return;
	FOR_EACH(file, &data->symbol_files)
		listing_free(&(*file)->listing);
	FOR_EACH(session, &data->sessions)
		free((*session)->mappings.items);
	FOR_EACH(segment, &data->segments)
		free_segment(*segment);
	free(data->symbol_files.items);
	free(data->sessions.items);
	free(data->segments.items);
	string_map_free(&data->files_by_path);
	string_map_free(&data->files_by_name);
	string_map_free(&data->built_in_enums);
	map_free(&data->first_segments);
	map_free(&data->enum_types);
	map_free(&data->event_names);
	map_free(&data->callees);
	filter_free(&data->given_specs);
	filter_free(&data->built_in_specs);
	close_descriptor_at(&data->directory);
	free(data);
}

const struct trace_source uftrace_source = {
	.traits = { .info_file = "info",
	            .zero_means_unknown = true,
	            .keeps_namesakes_apart = true },
	.load = load,
	.unload = unload,
	.open_range = uftrace_open_range,
	.close_range = uftrace_close_range,
	.read = uftrace_read,
	.stack = uftrace_stack,
	.decode_values = uftrace_decode_values,
};
