#include "kernel/function_graph.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "base/text.h"
#include "kernel/ftrace_page.h"
#include "kernel/tracefs.h"

enum {
	LARGEST_PAGE = 64 << 10
};

/* What every system call does on its way in and out, and what only the tracing causes. */
static bool is_overhead(const char *name)
{
	return starts_with(name, "syscall_") || starts_with(name, "exit_to_user_mode") ||
	       starts_with(name, "perf_") || starts_with(name, "__perf_") ||
	       starts_with(name, "___perf_") || equals(name, "fpregs_assert_state_consistent") ||
	       equals(name, "switch_fpu_return");
}

static bool is_selected(struct filter *filter, char option, const char *name)
{
	bool is_match = false;

	FOR_EACH(trigger, &filter->kernel_triggers) {
		if (trigger->option == option && pattern_matches(&trigger->pattern, name)) {
			trigger->match_count++;
			is_match = true;
		}
	}
	return is_match;
}

/* A line has a function, and perhaps its module. A copy such as f.isra.0 is selected as f. */
static int select_functions(struct filter *filter, struct error *error)
{
	static const char options[] = "FNPU", *const files[] = {
		"set_graph_function", "set_graph_notrace", "set_ftrace_filter", "set_ftrace_notrace"
	};
	AUTO_BUFFER struct buffer all = { 0 };
	struct buffer lists[COUNT_OF(files)] = { 0 };
	int status = tracefs_read(&all, "available_filter_functions", error);

	for (char *rest = (char *)buffer_text(&all), *line;
	     status == 0 && (line = next_line(&rest));) {
		char name[512];

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(line, ". "), line);
		for (size_t i = 0; i < COUNT_OF(files) && !starts_with(name, "__ftrace_invalid");
		     i++)
			if (is_selected(filter, options[i], name) ||
			    (options[i] == 'N' && is_overhead(name)))
				buffer_printf(&lists[i], "%.*s\n", (int)strcspn(line, " "), line);
	}
	FOR_EACH(trigger, &filter->kernel_triggers)
		if (status == 0 && !trigger->match_count)
			status = fail(error,
			              "-%c '%s' matches no function that the kernel can hook; "
			              "%s/available_filter_functions lists them",
			              trigger->option, trigger->text, tracefs_root());
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		if (status == 0)
			status = lists[i].failed
			                 ? fail_memory(error)
			                 : ftrace_set(files[i], buffer_text(&lists[i]), error);
		buffer_free(&lists[i]);
	}
	return status;
}

static int set_number(const char *file, size_t number, struct error *error)
{
	char text[24];

	snprintf(text, sizeof(text), "%zu", number);
	return ftrace_set(file, text, error);
}

static int read_id(const char *name, uint32_t *id, struct error *error)
{
	struct tracepoint tracepoint = { 0 };
	struct pool pool = { 0 };
	const int status = tracepoint_read(&tracepoint, "ftrace", name, &pool, error);

	*id = tracepoint.id;
	pool_free(&pool);
	return status;
}

static int open_pipes(struct function_graph *graph, struct error *error)
{
	for (int cpu = 0; cpu < get_nprocs_conf(); cpu++) {
		AUTO_BUFFER struct buffer path = { 0 };

		buffer_printf(&path, "%s/per_cpu/cpu%d/trace_pipe_raw", tracefs_root(), cpu);
		if (!ARRAY_PUSH(&graph->pipes, -1))
			return fail_memory(error);
		ARRAY_LAST(&graph->pipes) =
			open(buffer_text(&path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	return 0;
}

static int set_up(struct function_graph *graph, const struct function_graph_settings *settings,
                  const pid_list *tids, struct error *error)
{
	AUTO_BUFFER struct buffer pids = { 0 };

	FOR_EACH(tid, tids)
		buffer_printf(&pids, "%d\n", *tid);
	/* No list at all would trace the whole machine. */
	if (!pids.size || pids.failed)
		return fail(error, "the program has ended");
	if (read_id("funcgraph_entry", &graph->entry_id, error) < 0 ||
	    read_id("funcgraph_exit", &graph->exit_id, error) < 0 ||
	    select_functions(settings->filter, error) < 0 ||
	    ftrace_set("trace_clock", settings->clock == CLOCK_MONOTONIC_RAW ? "mono_raw" : "mono",
	               error) < 0 ||
	    set_number("buffer_size_kb", settings->buffer_size >> 10, error) < 0 ||
	    set_number("max_graph_depth", settings->depth, error) < 0 ||
	    ftrace_set("options/function-fork", "1", error) < 0 ||
	    ftrace_set("set_ftrace_pid", buffer_text(&pids), error) < 0 ||
	    ftrace_set("current_tracer", "function_graph", error) < 0 ||
	    ftrace_set("tracing_on", "1", error) < 0)
		return -1;
	return open_pipes(graph, error);
}

int function_graph_start(struct function_graph *graph,
                         const struct function_graph_settings *settings, const pid_list *tids,
                         struct error *error)
{
	if (ftrace_lease_take(&graph->lease, settings->arena, error) == 0 &&
	    set_up(graph, settings, tids, error) == 0)
		return 0;
	function_graph_stop(graph);
	return -1;
}

/* The kernel keeps its tracer while a pipe is open. */
void function_graph_stop(struct function_graph *graph)
{
	FOR_EACH(pipe, &graph->pipes)
		close_descriptor_at(pipe);
	ftrace_lease_end(&graph->lease);
	free(graph->pipes.items);
	free(graph->records.items);
	*graph = (struct function_graph){ .has_lost_records = graph->has_lost_records };
}

/* A record has its id, two bytes of flags, the thread and then the function. */
static bool take_page(struct function_graph *graph, uint32_t cpu, struct bytes bytes)
{
	struct ftrace_page page = ftrace_page_open(bytes);

	graph->has_lost_records |= page.follows_a_loss;
	for (struct bytes data; ftrace_page_next(&page, &data);) {
		const uint32_t id = (uint16_t)bytes_fixed(&data, sizeof(uint32_t));
		struct perf_record record = { id == graph->entry_id ? RECORD_FUNCTION_ENTRY
			                                            : RECORD_FUNCTION_EXIT,
			                      .cpu = cpu, .time = page.time };

		record.tid = (int32_t)bytes_fixed(&data, sizeof(int32_t));
		record.address = bytes_fixed(&data, sizeof(uint64_t));
		/* It keeps records of the same nanosecond in order. */
		record.misc = (uint32_t)graph->records.count;
		if ((id == graph->entry_id || id == graph->exit_id) &&
		    !ARRAY_PUSH(&graph->records, record))
			return false;
	}
	return true;
}

static int by_time(const void *left_record, const void *right_record)
{
	const struct perf_record *left = left_record, *right = right_record;

	return left->time != right->time ? COMPARE(left->time, right->time)
	                                 : COMPARE(left->misc, right->misc);
}

bool function_graph_read(struct function_graph *graph)
{
	static uint8_t page[LARGEST_PAGE]; /* only one thread collects at a time */
	size_t kept = 0;

	for (; graph->first < graph->records.count; kept++) {
		graph->records.items[kept] = graph->records.items[graph->first++];
		graph->records.items[kept].misc = (uint32_t)kept;
	}
	graph->records.count = kept;
	graph->first = 0;
	for (uint32_t cpu = 0; cpu < graph->pipes.count; cpu++)
		for (ssize_t size; (size = read(graph->pipes.items[cpu], page, sizeof(page))) > 0;)
			if (!take_page(graph, cpu, bytes_of(page, (size_t)size)))
				return false;
	ARRAY_SORT(&graph->records, by_time);
	return true;
}
