#include "record/warnings.h"

#include <inttypes.h>
#include <stdio.h>

#include "code/arch.h"
#include "filter/suggest.h"
#include "record/coverage.h"
#include "record/hook_cost.h"
#include "record/ordering.h"
#include "record/recorder.h"
#include "symbols/debug_gap.h"
#include "symbols/debuginfod.h"
#include "symbols/symbol_directory.h"

static void warn_of_losses(struct recorder *recorder)
{
	static const char *const effects[LOSS_COUNT] = {
		[LOSS_NO_RING] = "events are missing, from threads that could get no buffer: too "
				 "many were alive, memory ran out, or a sandbox forbade it; run "
				 "fewer at once, or lower -b",
		[LOSS_UNKNOWN_SITE] = "calls are missing, from code that ran before the runtime "
				      "started or is in no known function",
		[LOSS_PATCH_REFUSED] =
			"modules could not be patched, so their library calls and -P functions are "
			"missing: a security policy forbids it, or the file has changed",
		[LOSS_NO_ROOM] = "modules could not be patched, so their calls are missing: no "
				 "free memory was within reach of their code; build the program "
				 "with -pie, raise ulimit -v, or patch fewer functions with -P",
		[LOSS_STATIC_LOAD] = "static programs have loaded libraries, which are not traced; "
				     "link such a program dynamically",
		[LOSS_PYTHON] = "processes have Python calls that are missing: they ran in a "
				"subinterpreter, "
				"or other tools had taken all the ids of sys.monitoring",
		[LOSS_EXEC] = "programs are missing, which were started as another user, in "
			      "another root or namespace, or under a seccomp filter that would "
			      "kill their runtime",
		[LOSS_SANDBOX] = "system calls of the runtime were left out, since the program's "
				 "seccomp filter forbids them; threads, values or the names of "
				 "files may be missing",
		[LOSS_STRICT_SANDBOX] = "processes have entered seccomp's strict mode, and their "
					"later calls are missing",
		[LOSS_NO_ANSWER] = "requests of the program went unanswered while the recorder was "
				   "stopped or stuck, so what it loaded or ran then is not traced",
	};

	for (int loss = 0; !recorder->diagnostics.is_scribbled && loss < LOSS_COUNT; loss++)
		if (recorder->arena.header->losses[loss])
			diagnostics_warn(&recorder->diagnostics, "%" PRIu64 " %s",
			                 recorder->arena.header->losses[loss], effects[loss]);
	if (recorder->diagnostics.dropped_count)
		diagnostics_warn(&recorder->diagnostics,
		                 "%" PRIu64
		                 " events were dropped so that the program need not wait; "
		                 "replay shows the gaps. %s",
		                 recorder->diagnostics.dropped_count,
		                 recorder->arena.settings.never_waits
		                         ? "Raise -b, or hook less"
		                         : "The recorder was stopped or stuck then");
	if (recorder->diagnostics.is_scribbled)
		diagnostics_warn(&recorder->diagnostics,
		                 "events are missing: the program has overwritten the "
		                 "tracer's buffers, which points to a memory bug in it");
	if (missing_disassembler())
		diagnostics_warn(
			&recorder->diagnostics,
			"%s is missing, so library calls through registers are not traced, "
			"and some "
			"results are left out; install it (Debian: libcapstone-dev)",
			missing_disassembler());
	if (recorder->diagnostics.is_too_deep)
		diagnostics_warn(
			&recorder->diagnostics,
			"the recording ended early: calls were nested more than %d deep; "
			"leave the recursive function out with -N, or limit the depth with -D",
			MAX_DEPTH - 2);
	if (recorder->planner.is_out_of_ids)
		diagnostics_warn(
			&recorder->diagnostics,
			"some modules are not traced: a trace holds at most %d functions, "
			"and a module with any hook counts whole; hook fewer modules, as with "
			"-P PATTERN@MODULE, or split one that is too large by itself",
			MAX_FUNCTIONS - 1);
	FOR_EACH(module, &recorder->planner.modules)
		if ((*module)->is_left_alone)
			diagnostics_warn(&recorder->diagnostics,
			                 "%s is not traced: it is written in Go, whose stacks move "
			                 "and have no "
			                 "room for a hook; use Go's own tracer for it",
			                 file_name((*module)->file->path));
}

void put_unmatched_in_recording(struct buffer *out, const struct recorder *recorder,
                                const struct trigger *trigger)
{
	struct suggestions suggestions = { .wanted = trigger->pattern.text };
	bool lacks_names = false;

	FOR_EACH(entry, &recorder->planner.modules) {
		const struct module *module = *entry;

		lacks_names |= module->choices && module_lacks_names(module->file);
		FOR_EACH(function, &module->file->symbols.functions)
			if (module->choices && !(function->flags & SYMBOL_UNNAMED))
				suggestions_consider(&suggestions, function->name);
		FOR_EACH(import, &module->file->imports)
			if (module->first_import && trigger->option != 'P')
				suggestions_consider(&suggestions, import->name);
	}
	if (trigger->option != 'P') {
		suggest_pseudo_functions(&recorder->consumers.functions, &suggestions);
		suggest_python_functions(&recorder->python, &suggestions);
	}
	put_unmatched(out, trigger, &suggestions);
	if (lacks_names && debuginfod_is_held_back())
		buffer_put_text(out, "; --fetch-syms gets the names in stripped files");
}

static void tell_of_unmatched(struct recorder *recorder, const struct trigger *trigger)
{
	AUTO_BUFFER struct buffer text = { 0 };

	put_unmatched_in_recording(&text, recorder, trigger);
	recorder->settings->tell(buffer_text(&text));
}

/* Elsewhere, a -F or -C that matches nothing filters nothing. */
static void warn_of_waiting_in_vain(struct recorder *recorder)
{
	const struct filter *filter = recorder->settings->plan.filter;
	uint32_t unmatched = filter->actions & (ACTION_FILTER | ACTION_CALLER);

	FOR_EACH(trigger, &filter->triggers)
		if (trigger->match_count)
			unmatched &= ~trigger->rule.actions;
	unmatched &= filter->actions_in_effect;
	if (unmatched && recorder->trace)
		diagnostics_warn(
			&recorder->diagnostics,
			"all calls were left out: -%c waited for %s of that name, and none came; "
			"record without it to see the names",
			unmatched & ACTION_FILTER ? 'F' : 'C',
			filter->may_match_zones ? "a zone" : "a system call or an event");
}

static void tell_of_symbol_directory(struct recorder *recorder)
{
	const char *directory = recorder->planner.settings.symbol_directory;

	FOR_EACH(entry, &recorder->planner.modules) {
		const struct module_file *file = (*entry)->file;

		if (directory && (*entry)->has_hooks && module_lacks_names(file))
			diagnostics_tell(&recorder->diagnostics, NO_SYMBOLS_THERE, directory,
			                 file_name(file->path));
		if (file->has_listed_values)
			diagnostics_warn(&recorder->diagnostics,
			                 "values in %s may be wrong for optimised code and unusual "
			                 "types, since a .dbg file told where they are; give "
			                 "--with-syms an unstripped copy or a debug file",
			                 file_name(file->path));
	}
}

static void tell_of_debug_gaps(const struct recorder *recorder)
{
	FOR_EACH(entry, &recorder->planner.modules) {
		const struct module_file *file = (*entry)->file;
		bool hides_sources =
			recorder->planner.settings.records_sources && (*entry)->first_function;
		AUTO_BUFFER struct buffer cause = { 0 };

		if (!has_debug_gap(file->debug_info) || (!file->gap_hides_values && !hides_sources))
			continue;
		put_debug_gap(&cause, file->debug_info, file->path);
		diagnostics_tell(&recorder->diagnostics, "%s: %s",
		                 file->gap_hides_values ? "some values are not recorded"
		                                        : "some source lines are not recorded",
		                 buffer_text(&cause));
	}
}

static void write_methods(const struct recorder *recorder)
{
	static const char *const paths[PATH_COUNT] = {
		[PATH_LIBCS_RSEQ] = "rseq, registered by glibc",
		[PATH_OWN_RSEQ] = "rseq, registered by tracery",
		[PATH_SWAPPING] = "compare-and-swap, without rseq",
		[PATH_BLOCKING] = "system calls that block signals",
	};
	const struct arena *header = recorder->arena.header;
	AUTO_BUFFER struct buffer taken = { 0 };
	const char *clock =
		recorder->settings->avoids_cycle_counter ? "clock_gettime, for --no-tsc"
		: !recorder->clock.uses_cycle_counter
			? "clock_gettime, since the kernel does not trust the cycle counter"
		: header->has_avoided_counter
			? "cycle counter; clock_gettime where the program forbade that"
			: "cycle counter";

	for (unsigned path = 0; path < PATH_COUNT; path++)
		if (header->paths & 1U << path)
			buffer_printf(&taken, "%s%s", taken.size ? "; " : "", paths[path]);
	write_info(recorder->trace,
	           (const char *[]){ "clock", clock, "event path", buffer_text(&taken) }, 2);
}

static void write_exit_facts(struct recorder *recorder)
{
	const struct planner *planner = &recorder->planner;
	AUTO_BUFFER struct buffer counts = { 0 }, names = { 0 };

	if (planner->own_count)
		buffer_printf(&counts, "%zu of %zu functions", planner->with_exits_count,
		              planner->own_count);
	put_estimated_names(&names, planner);
	write_info(recorder->trace,
	           (const char *[]){ "exits patched", buffer_text(&counts), "estimated ends",
	                             buffer_text(&names) },
	           2);
}

void report_warnings(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	const struct planner *planner = &recorder->planner;

	warn_of_losses(recorder);
	warn_of_waiting_in_vain(recorder);
	tell_of_symbol_directory(recorder);
	conclude_coverage(recorder);
	FOR_EACH(warning, &recorder->diagnostics.warnings) {
		settings->tell(*warning);
		if (recorder->trace)
			write_warning(recorder->trace, *warning);
	}
	tell_of_debug_gaps(recorder);
	FOR_EACH(warning, &planner->arguments.warnings)
		settings->tell(*warning);
	FOR_EACH(trigger, &settings->plan.filter->triggers)
		if (!trigger->match_count && recorder->tasks.images.count)
			tell_of_unmatched(recorder, trigger);
	tell_of_replaced_conditions(settings->plan.filter, settings->tell);
	if (recorder->trace) {
		write_hook_cost(recorder);
		write_ordering_facts(recorder);
		write_methods(recorder);
		write_exit_facts(recorder);
	}
}
