#include "record/trace_start.h"

#include <signal.h>

#include "record/adoption.h"
#include "record/events/events.h"
#include "record/facts.h"
#include "record/kept_pid.h"
#include "record/recorder.h"

#define HOW_TO_HOOK "build it with -pg or -finstrument-functions, or patch it as it is with -P ."

/* The program does not get to run. The reason is in `error`. */
static void refuse(struct recorder *recorder)
{
	recorder->phase = PHASE_REFUSED;
	recorder->arena.holds_refusal = true;
	if (!recorder->target && !recorder->settings->keeps_pid)
		kill(recorder->result->pid, SIGKILL);
}

static const char *how_to_hook(const struct module_file *executable)
{
	if (!executable->is_static)
		return HOW_TO_HOOK "; --force traces its library calls alone";
	if (elf_file_is_stripped(executable->elf))
		return "it is static and stripped, so even calls of mcount cannot be found; patch "
		       "it with -P ., or trace it unstripped";
	return "it is static, so -finstrument-functions cannot be used; build it with -pg, or "
	       "patch it as it is with -P .";
}

void recorder_begin_trace(struct recorder *recorder, const struct image *first)
{
	const struct record_settings *settings = recorder->settings;
	struct neighbours modules = image_neighbours(first);
	struct facts facts = { 0 };

	if (!modules.count)
		return;

	/* A shell, make or a plugin host has nothing to hook itself, but what it runs may have. */
	const struct module_file *executable = modules.modules[0]->file;
	if (!planner_has_hooks(&modules) && !settings->plan.is_forced &&
	    !events_are_wanted(recorder) && !executable->runs_other_code) {
		fail(recorder->error, "%s has nothing to hook: %s", settings->argv[0],
		     how_to_hook(executable));
		refuse(recorder);
		return;
	}
	recorder->planner.trace = recorder->trace =
		trace_writer_open(&settings->store, recorder->error);
	if (!recorder->trace) {
		refuse(recorder);
		return;
	}
	recorder->phase = PHASE_RECORDING;
	if (settings->keeps_pid && !settings->store.host)
		recorder->end_mark =
			mark_pending_end(settings->store.directory, recorder->result->pid);
	write_info(recorder->trace, settings->facts, settings->fact_count);
	add_start_facts(&facts, executable);
	add_machine_facts(&facts);
	write_facts(recorder->trace, &facts);
	events_start(recorder, recorder->result->pid);
	FOR_EACH(task, &recorder->tasks.all)
		announce_task(*task);
}

void tell_of_nothing_hooked(const struct recorder *recorder)
{
	FOR_EACH(image, &recorder->tasks.images) {
		if (starts_with(file_name((*image)->record.path), "python")) {
			diagnostics_tell(
				&recorder->diagnostics,
				"tracery cannot trace Python functions; -P . traces the "
				"interpreter's own, and -E python:function__entry its probes");
			return;
		}
	}
	diagnostics_tell(&recorder->diagnostics,
	                 "neither %s nor anything that it ran had something to hook: " HOW_TO_HOOK,
	                 recorder->settings->argv[0]);
}
