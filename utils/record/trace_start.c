#include "record/trace_start.h"

#include <signal.h>

#include "record/adoption.h"
#include "record/events/events.h"
#include "record/facts.h"
#include "record/kept_pid.h"
#include "record/recorder.h"

/* The program does not get to run. The reason is in `error`. */
static void refuse(struct recorder *recorder)
{
	recorder->phase = PHASE_REFUSED;
	recorder->arena.holds_refusal = true;
	if (!is_attached(recorder) && !recorder->settings->keeps_pid)
		kill(recorder->result->pid, SIGKILL);
}

static const char *why_it_has_no_hooks(const struct recorder *recorder)
{
	return filter_has_option(recorder->settings->plan.filter, 'U')
	               ? "-U leaves out all its functions; --force traces its library calls alone"
	               : "it has neither symbols nor unwind tables that show where its functions "
	                 "begin; trace it unstripped, or name its symbols with --with-syms";
}

void recorder_begin_trace(struct recorder *recorder, struct image *first)
{
	const struct record_settings *settings = recorder->settings;
	struct neighbours modules = image_neighbours(first, &recorder->planner);
	struct facts facts = { 0 };

	if (!modules.count)
		return;

	/* A shell, make or a plugin host has nothing to hook itself, but what it runs may have. */
	const struct module_file *executable = modules.modules[0]->file;
	if (!planner_has_hooks(&modules) && !settings->plan.is_forced &&
	    !settings->plan.records_heap && !settings->names_jit_code &&
	    !events_are_wanted(recorder) && !executable->runs_other_code &&
	    (executable->is_static || filter_has_option(settings->plan.filter, 'U'))) {
		fail(recorder->error, "%s has nothing to hook: %s", settings->argv[0],
		     why_it_has_no_hooks(recorder));
		refuse(recorder);
		return;
	}
	recorder->planner.trace = recorder->trace =
		trace_writer_open(&settings->store, recorder->error);
	if (!recorder->trace) {
		refuse(recorder);
		return;
	}
	recorder->diagnostics.is_out_of_memory |=
		!function_table_reserve(&recorder->planner.functions, 0);
	recorder->phase = PHASE_RECORDING;
	if (settings->keeps_pid && !settings->store.host)
		recorder->end_mark =
			mark_pending_end(settings->store.directory, recorder->result->pid);
	write_info(recorder->trace, settings->facts, settings->fact_count);
	add_start_facts(&facts, executable);
	add_machine_facts(&facts);
	add_fact(&facts, WALL_CLOCK_FACT, "%jd", (intmax_t)wall_clock_offset(settings->clock));
	add_fact(&facts, WAITS_FACT, "%s",
	         settings->plan.records_waits ? "yes" : "no, by --no-waits or --no-event");
	if (settings->plan.records_heap)
		add_fact(&facts, HEAP_FACT, "%s",
		         is_attached(recorder) ? HEAP_SINCE_ATTACH : WHOLE_HEAP);
	write_facts(recorder->trace, &facts);
	events_start(recorder, is_attached(recorder) ? &recorder->attachment.first_pids
	                                             : &(pid_list){ &recorder->result->pid, 1, 1 });
	FOR_EACH(task, &recorder->tasks.all)
		announce_task(*task);
}

void tell_of_nothing_hooked(const struct recorder *recorder)
{
	diagnostics_tell(&recorder->diagnostics,
	                 "neither %s nor anything that it ran had something to hook: launchers and "
	                 "the installed programs that they run are left alone, unless built with "
	                 "-pg or -finstrument-functions; -P . patches them all",
	                 recorder->settings->argv[0]);
}
