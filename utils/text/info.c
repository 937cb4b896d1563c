#include "text/info.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "read/coverage.h"
#include "read/off_cpu.h"
#include "read/samples.h"
#include "text/timing.h"

#define NOTE_FILE "note.txt"

enum {
	MAX_NOTE_SIZE = 1 << 20
};

void print_fact(struct printer *printer, const char *lead, const char *key, const char *value)
{
	if (!*value)
		return;
	buffer_printf(&printer->output.text, "%s%-20s: ", lead, key);
	print_untrusted(printer, value, 0);
	buffer_put_byte(&printer->output.text, '\n');
}

static void print_stored_facts(struct printer *printer, const struct trace *trace,
                               const char *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		print_fact(printer, "# ", keys[i], trace_info(trace, keys[i]));
}

static void print_built_fact(struct printer *printer, const char *key, struct buffer *value)
{
	print_fact(printer, "# ", key, buffer_text(value));
	value->size = 0;
}

/* A thread that has exec'd is listed once, by its last name. */
static void print_task_list(struct printer *printer, const struct trace *trace)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct map last = { 0 };

	FOR_EACH(task, trace_tasks(trace))
		text.failed |= !map_set(&last, (uint32_t)task->record.tid, (uintptr_t)task);
	put_decimal(&text, last.count);
	print_built_fact(printer, "number of tasks", &text);
	FOR_EACH(task, trace_tasks(trace))
		if (map_get(&last, (uint32_t)task->record.tid) == (uintptr_t)task)
			buffer_printf(&text, "%s%d(%s)", text.size ? ", " : "", task->record.tid,
			              task->record.name);
	print_built_fact(printer, "task list", &text);
	map_free(&last);
}

static void print_trace_facts(struct printer *printer, const struct trace *trace)
{
	static const char *const stored[] = {
		HOOKED_FACT,        "exits patched",     "estimated ends", "heap",
		"hook cost inside", "hook cost outside", "hook cost from", "time in hooks",
		OFF_CPU_FACT,       SAMPLES_FACT,        "clock",          "event path"
	};
	static const char *const of_estimates[] = { "ordered functions", "estimates from",
		                                    "hook time left out" };
	AUTO_BUFFER struct buffer text = { 0 };
	struct trace_storage storage = trace_storage(trace);
	uint64_t size = 0, waited = 0;

	FOR_EACH(task, trace_tasks(trace)) {
		size += task->size;
		waited += task->record.waited;
	}
	buffer_put_text(&printer->output.text, "#\n# trace information\n# =================\n");
	if (storage.version)
		put_decimal(&text, storage.version);
	print_built_fact(printer, "format version", &text);
	put_decimal(&text, trace_counts(trace).all);
	print_built_fact(printer, "number of calls", &text);
	put_untimed_share(&text, trace);
	buffer_put_text(&text, text.size ? " (their times are estimates)" : "");
	print_built_fact(printer, "untimed calls", &text);
	print_stored_facts(printer, trace, of_estimates, COUNT_OF(of_estimates));
	put_size(&text, size);
	print_built_fact(printer, "size of calls", &text);
	put_timestamp(&text, waited);
	buffer_put_text(&text, " sec (charged to no function)");
	print_built_fact(printer, "waits for recorder", &text);
	print_stored_facts(printer, trace, stored, COUNT_OF(stored));
	if (trace_dropped_within(trace, 0, UINT64_MAX))
		put_coverage(&text, trace);
	print_built_fact(printer, "covers only", &text);
	print_fact(printer, "# ", "complete",
	           storage.is_complete         ? "yes"
	           : storage.is_being_recorded ? "no, still being recorded"
	                                       : "no");
}

/* The user may have left one in the trace's directory. */
static void print_note(struct printer *printer, const struct trace *trace)
{
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer note = { 0 };
	struct stat status;

	buffer_printf(&path, "%s/" NOTE_FILE, trace_path(trace));
	if (stat(buffer_text(&path), &status) < 0 || !S_ISREG(status.st_mode) ||
	    buffer_read_file(&note, buffer_text(&path), MAX_NOTE_SIZE) < 0)
		return;
	buffer_put_text(&printer->output.text, "#\n# note\n# ====\n");

	char *rest = (char *)buffer_text(&note);
	for (const char *line; (line = next_line(&rest));) {
		buffer_put_text(&printer->output.text, "# ");
		print_untrusted(printer, line, 0);
		buffer_put_byte(&printer->output.text, '\n');
	}
}

void print_info(struct printer *printer, const struct trace *trace)
{
	static const char *const of_system[] = {
		"program version", "recorded on",         "cmdline",
		"cpu info",        "number of cpus",      "memory info",
		"system load",     "kernel version",      "hostname",
		"distro",          "perf_event_paranoid", "kptr_restrict"
	};
	static const char *const of_process[] = { "exe image",     "build id",       "arguments",
		                                  "return values", "auto-args",      "pattern",
		                                  "changes",       "exit status",    "elapsed time",
		                                  "cpu time",      "context switch", "max rss",
		                                  "page fault",    "disk iops" };

	buffer_put_text(&printer->output.text, "# system information\n# ==================\n");
	print_stored_facts(printer, trace, of_system, COUNT_OF(of_system));
	buffer_put_text(&printer->output.text, "#\n# process information\n# ===================\n");
	print_task_list(printer, trace);
	print_stored_facts(printer, trace, of_process, COUNT_OF(of_process));
	print_trace_facts(printer, trace);
	print_note(printer, trace);
	buffer_put_byte(&printer->output.text, '\n');
}

void print_task_info(struct printer *printer, const struct trace *trace)
{
	struct buffer *out = &printer->output.text;

	buffer_put_text(
		out, "#         TIMESTAMP       FLAGS     TID     TASK              DATA SIZE\n");
	FOR_EACH(task, trace_tasks(trace)) {
		const struct task_record *record = &task->record;
		size_t start = out->size;

		put_timestamp(out, record->start);
		pad_left(out, start, 24);
		buffer_printf(out, "  %c%c     [%7d]  ", record->pid == record->tid ? 'F' : ' ',
		              record->flags & TASK_STARTS_IMAGE ? 'S' : ' ', record->tid);
		print_untrusted(printer, record->name, -16);
		buffer_printf(out, "%11.3f MB\n", (double)task->size / (1 << 20));
		output_continues(&printer->output);
	}
}

void print_symbols(struct printer *printer, struct view *view)
{
	const struct trace *trace = view_trace(view);
	struct buffer *out = &printer->output.text;
	const struct trace_function *previous = NULL;
	uint32_t number = 0;

	for (uint32_t id = 1;
	     id < trace_functions(trace)->count && output_continues(&printer->output); id++) {
		const struct trace_function *function = trace_function(trace, id);

		if (!has_trait(function, TRAIT_CODE))
			continue;
		if (!previous || previous->module != function->module ||
		    previous->kind != function->kind) {
			buffer_printf(out, "%s%s symbols of ", previous ? "\n" : "",
			              function->kind == KIND_LIBRARY_CALL ? "Dynamic" : "Normal");
			print_untrusted(printer, trace_module_name(trace, id), 0);
			buffer_put_text(out, "\n==============\n");
			number = 0;
		}
		buffer_printf(out, "[%2u] %#" PRIx64 ": ", number++, function->offset);
		print_text(printer, view_name(view, id));
		buffer_printf(out, " (size: %u)\n", function->size);
		previous = function;
	}
}

static void list_unhooked(struct printer *printer, struct view *view, const char *title,
                          const unhooked_list *list)
{
	struct buffer *out = &printer->output.text;

	buffer_printf(out, "# functions that %s: %zu\n", title, list->count);
	FOR_EACH(entry, list) {
		uint64_t time = entry->time;

		print_text(printer, view_name(view, entry->function));
		buffer_put_byte(out, '@');
		print_untrusted(printer, trace_module_name(view_trace(view), entry->function), 0);
		buffer_put_text(out, ": ");
		print_untrusted(printer, entry->reason, 0);
		if (time) {
			buffer_put_text(out, ", at ");
			put_timestamp(out, time);
		}
		buffer_put_byte(out, '\n');
		output_continues(&printer->output);
	}
}

void print_unhooked(struct printer *printer, struct view *view)
{
	const struct trace *trace = view_trace(view);

	list_unhooked(printer, view, "-P selected and could not hook",
	              trace_unhooked(trace, false));
	if (trace_unhooked(trace, true)->count)
		list_unhooked(printer, view, "were unhooked during the run",
		              trace_unhooked(trace, true));
}
