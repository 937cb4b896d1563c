/* What the trace lacks, in words. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "filter/suggest.h"
#include "record/recorder.h"

enum {
	MOST_WARNINGS = 64,
	LONGEST_MESSAGE = 2048,
};

void recorder_tell(const struct recorder *recorder, const char *format, ...)
{
	char text[LONGEST_MESSAGE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	recorder->settings->tell(text);
}

void recorder_warn(struct recorder *recorder, const char *format, ...)
{
	char text[LONGEST_MESSAGE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	FOR_EACH(earlier, &recorder->warnings)
		if (equals(*earlier, text))
			return;

	const char *kept =
		pool_string(&recorder->pool, recorder->warnings.count == MOST_WARNINGS
	                                             ? "there are more warnings than these"
	                                             : text);
	if (kept && recorder->warnings.count <= MOST_WARNINGS)
		recorder->is_out_of_memory |= !ARRAY_PUSH(&recorder->warnings, kept);
}

static void warn_of_losses(struct recorder *recorder)
{
	static const char *const effects[LOSS_COUNT] = {
		[LOSS_NO_RING] = "events are missing, from threads that could get no buffer: too "
				 "many were alive, or memory ran out",
		[LOSS_NO_STUB] = "calls have estimated ends, since the program has more call sites "
				 "than there are return stubs",
		[LOSS_UNKNOWN_SITE] = "calls are missing, from code that ran before the runtime "
				      "started or is in no known function",
		[LOSS_PATCH_REFUSED] =
			"modules could not be patched, so their library calls and -P functions are "
			"missing: a security policy forbids it, or the file has changed",
		[LOSS_EXEC] = "programs are missing, which were started as another user, in "
			      "another root or in another namespace",
	};

	for (int loss = 0; !recorder->is_scribbled && loss < LOSS_COUNT; loss++)
		if (recorder->arena.header->losses[loss])
			recorder_warn(recorder, "%" PRIu64 " %s",
			              recorder->arena.header->losses[loss], effects[loss]);
	if (recorder->dropped_count)
		recorder_warn(recorder,
		              "%" PRIu64 " events were dropped so that the program need not wait; "
		              "replay shows the gaps. Raise -b, or hook less",
		              recorder->dropped_count);
	if (recorder->is_scribbled)
		recorder_warn(recorder, "events are missing: the program has overwritten the "
		                        "tracer's buffers, which points to a memory bug in it");
	if (recorder->trace && !disassembler_works(recorder->planner.disassembler))
		recorder_warn(recorder,
		              "%s is missing, so -P functions, later libraries and children are "
		              "not traced; install it (Debian: libcapstone-dev)",
		              disassembler_library);
	if (recorder->planner.is_out_of_ids)
		recorder_warn(recorder,
		              "some modules are not traced: a trace holds at most %d functions",
		              MAX_FUNCTIONS);
	if (recorder->planner.lacks_unwind_rules)
		recorder_warn(
			recorder,
			"the ends of calls are estimated, as with -e: exceptions in a stripped "
			"static program could not pass the hooks; trace it unstripped");
}

void put_unmatched_in_recording(struct buffer *out, const struct recorder *recorder,
                                const struct trigger *trigger)
{
	struct suggestions suggestions = { .wanted = trigger->pattern.text };

	FOR_EACH(entry, &recorder->planner.modules) {
		const struct module *module = *entry;

		FOR_EACH(function, &module->file->symbols.functions)
			if (module->choices && !(function->flags & SYMBOL_UNNAMED))
				suggestions_consider(&suggestions, function->name);
		FOR_EACH(import, &module->file->imports)
			if (module->first_import && trigger->option != 'P')
				suggestions_consider(&suggestions, import->name);
	}
	if (trigger->option != 'P')
		suggest_pseudo_functions(&recorder->events.functions, &suggestions);
	put_unmatched(out, trigger, &suggestions);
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
	if (unmatched && filter->may_match_zones && recorder->trace)
		recorder_warn(recorder,
		              "all calls were left out: the program uses tracery.h, so -%c waited "
		              "for a zone "
		              "of that name, and none came; record without it to see the names",
		              unmatched & ACTION_FILTER ? 'F' : 'C');
}

static void tell_of_unused_symbols(const struct recorder *recorder)
{
	const char *directory = recorder->planner.settings.symbol_directory;

	FOR_EACH(entry, &recorder->planner.modules) {
		const struct module_file *file = (*entry)->file;

		if (directory && (*entry)->has_hooks && !file->debug &&
		    !elf_file_has_section_type(file->elf, SHT_SYMTAB))
			recorder_tell(
				recorder,
				"--with-syms: %s has no ELF file of the same build as %s; put its "
				"unstripped copy or debug file there (.sym files are not read)",
				directory, file_name(file->path));
	}
}

void write_hook_cost(struct recorder *recorder)
{
	struct hook_cost cost = recorder->arena.header->hook_cost;
	char inside[32], outside[32];

	snprintf(inside, sizeof(inside), "%.1f ns",
	         clock_length_of(&recorder->clock, cost.inside) / HOOK_COST_CALLS);
	snprintf(outside, sizeof(outside), "%.1f ns",
	         clock_length_of(&recorder->clock, cost.outside) / HOOK_COST_CALLS);
	if (cost.outside && !recorder->is_scribbled)
		write_info(recorder->trace,
		           (const char *[]){ "hook cost inside", inside, "hook cost outside",
		                             outside },
		           2);
}

void report_findings(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	const struct planner *planner = &recorder->planner;

	warn_of_losses(recorder);
	warn_of_waiting_in_vain(recorder);
	FOR_EACH(warning, &recorder->warnings) {
		settings->tell(*warning);
		if (recorder->trace)
			write_warning(recorder->trace, *warning);
	}
	tell_of_unused_symbols(recorder);
	FOR_EACH(warning, &planner->arguments.warnings)
		settings->tell(*warning);
	FOR_EACH(trigger, &settings->plan.filter->triggers)
		if (!trigger->match_count && recorder->images.count)
			tell_of_unmatched(recorder, trigger);
	if (recorder->trace) {
		bool are_all_estimated =
			planner->settings.leaves_returns_alone || planner->lacks_unwind_rules;

		write_hook_cost(recorder);
		write_info(recorder->trace,
		           (const char *[]){
				   "estimated ends",
				   are_all_estimated
					   ? "all"
					   : buffer_text(&recorder->planner.estimated_names) },
		           1);
	}
	recorder->result->selected_count = planner->selected_count;
	recorder->result->patched_count = planner->patched_count;
}
