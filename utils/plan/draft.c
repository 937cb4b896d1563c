#include "plan/draft.h"

#include <sys/mman.h>

#include "code/sorting.h"
#include "plan/selection.h"

void draft_free_code(struct draft *draft)
{
	edit_free(&draft->edit);
	rewriter_free(&draft->rewriter);
	code_map_free(&draft->map);
	draft->edit = (struct edit){ 0 };
	draft->rewriter = (struct rewriter){ 0 };
	draft->map = (struct code_map){ 0 };
}

void draft_free(struct draft *draft)
{
	draft_free_code(draft);
	free(draft->functions.items);
	free(draft->captures.items);
	free(draft->data_sites.items);
	free(draft->probes.items);
	free(draft->is_hooked_elsewhere);
	free(draft->late_exports.items);
	free(draft->late_code.items);
	map_free(&draft->wait_places);
	free(draft->system_calls.items);
	free(draft->allocators.items);
	free(draft->allocator_code.items);
	buffer_free(&draft->unhooked_allocators);
	FOR_EACH(copy, &draft->code_copies)
		free(*copy);
	free(draft->code_copies.items);
	made_plan_free(&draft->plan);
	free(draft->library_jumps.items);
	free(draft->tail_calls.items);
	free(draft->table_entries.items);
	free(draft->counted_code.items);
}

void draft_describe(struct draft *draft, struct plan_function *function, uint32_t id)
{
	struct traced_function *traced = &draft->planner->functions.items[id];
	const struct call_spec *spec = traced->spec;
	size_t first = draft->captures.count;

	function->id = id;
	function->rule = traced->rule;
	function->result_parts = observed_parts(draft->planner, id);
	function->may_be_ordered = draft->planner->settings.orders_calls && !traced->stays_timed &&
	                           !traced->rule.actions && !spec && !function->result_parts;
	if (!spec)
		return;
	function->leading_registers = traced->leading_registers =
		(uint8_t)leading_registers_of(spec);
	traced->plain_arguments = plain_integers_of(spec->arguments, spec->signature.argument_count,
	                                            traced->leading_registers);
	traced->plain_result =
		plain_integers_of(&spec->result, 1, spec->result_parts == RESULT_INTEGER);
	for (uint16_t i = 0; i < traced->leading_registers; i++)
		draft->failed |= !ARRAY_PUSH(
			&draft->captures,
			(struct capture){ .source = FROM_INTEGER_REGISTER, .index = i });
	for (uint32_t i = 0; !traced->leading_registers && i < spec->signature.argument_count; i++)
		draft->failed |= !add_captures(&draft->captures, &spec->arguments[i],
		                               draft->planner->arguments.max_string);
	function->captures = (uint32_t)first;
	function->capture_count = (uint16_t)(draft->captures.count - first);
	function->result_parts |= (uint16_t)spec->result_parts;
	function->flags |= spec->result.is_by_reference ? FUNCTION_RESULT_IN_MEMORY : 0;
	for (size_t i = first; i < draft->captures.count; i++)
		function->capture_words += (uint16_t)capture_max_words(&draft->captures.items[i]);
}

/* The section has one note. Each property in it has a type, a size, and data padded to a word. */
static uint32_t features_of(const struct elf_file *elf)
{
	struct bytes note = elf_file_section_bytes(elf, ".note.gnu.property");

	bytes_take(&note, sizeof(GElf_Nhdr) + sizeof("GNU"));
	while (bytes_left(&note)) {
		uint64_t type = bytes_fixed(&note, 4), size = bytes_fixed(&note, 4);
		struct bytes data = bytes_take(&note, size + -size % sizeof(uint64_t));

		if (type == FEATURE_PROPERTY)
			return (uint32_t)bytes_fixed(&data, 4);
	}
	return 0;
}

static void describe_segments(struct draft *draft, struct plan *plan)
{
	const struct module_file *file = draft->module->file;
	int protection = PROT_EXEC | protection_for(features_of(file->elf));

	FOR_EACH(segment, &file->elf->segments) {
		struct code code = module_code(file, segment);
		bool is_constant =
			(segment->p_flags & (PF_R | PF_W)) == PF_R &&
			segment->p_vaddr + segment->p_filesz <= file->elf->highest_address;

		if (is_constant &&
		    segment->p_filesz > plan->constants_end - plan->constants_start &&
		    (!(segment->p_flags & PF_X) || !plan->constants_end)) {
			plan->constants_start = code.start;
			plan->constants_end = code.start + (uint32_t)segment->p_filesz;
		}
		if (is_constant && code.end - code.start > plan->code_end - plan->code_start) {
			plan->code_start = code.start;
			plan->code_end = code.end;
		}
		FOR_EACH(patch, &draft->edit.patches) {
			if (patch->offset >= code.start && patch->offset < code.end) {
				patch->segment = (uint8_t)(segment - file->elf->segments.items);
				patch->protection = protection |
				                    (segment->p_flags & PF_R ? PROT_READ : 0) |
				                    (segment->p_flags & PF_W ? PROT_WRITE : 0);
				memcpy(patch->original, code_at(&code, patch->offset), patch->size);
				memcpy(patch->idle,
				       code_at(code_map_segment_at(&draft->map, patch->offset),
				               patch->offset),
				       patch->size);
			}
		}
	}
}

static struct plan_table put_table(struct buffer *out, const void *items, size_t count,
                                   size_t item_size)
{
	buffer_fill(out, 0, -out->size % sizeof(uint64_t));

	struct plan_table table = { (uint32_t)out->size, (uint32_t)count };
	buffer_put(out, items, count * item_size);
	return table;
}

#define PUT_TABLE(out, array)                                                                      \
	put_table(out, (array)->items, (array)->count, sizeof(*(array)->items))

bool draft_serialize(struct draft *draft)
{
	struct buffer *out = &draft->plan.bytes;
	const struct module_file *file = draft->module->file;
	struct edit *edit = &draft->edit;
	struct plan plan = {
		.lowest_address = file->elf->lowest_address,
		.module_size = module_offset(file, file->elf->highest_address),
		.data_end = MAX(edit->farthest_operand,
		                file->imports.count
		                        ? module_offset(file, ARRAY_LAST(&file->imports).slot)
		                        : 0),
		.local_functions = (uint32_t)draft->local_count,
		.group_count = edit->last_group + 1,
		.has_permits = edit->ordered_sites.count || edit->counter_permits.count,
		.edge_function = draft->rewriter.edge_function,
		.starts_counted = draft->planner->settings.counts_all && edit->doors.count,
		.is_permanent = edit->is_permanent,
		.rseq_site = edit->shared_sites[SITE_RSEQ_POINTER] - 1,
	};

	describe_segments(draft, &plan);
	SORT_BY_OFFSET(&edit->patches, by_offset);
	SORT_BY_OFFSET(&edit->returns, by_offset);
	SORT_BY_OFFSET(&edit->doors, by_offset);
	/* The captures come right after the functions, which point to them. */
	for (size_t i = 0; i < draft->functions.count; i++) {
		struct plan_function *function = &draft->functions.items[i];

		function->captures = (uint32_t)((draft->functions.count - i) * sizeof(*function) +
		                                function->captures * sizeof(struct capture));
	}
	buffer_fill(out, 0, sizeof(plan));
	plan.functions = PUT_TABLE(out, &draft->functions);
	plan.captures = PUT_TABLE(out, &draft->captures);
	plan.sites = PUT_TABLE(out, &edit->sites);
	plan.patches = PUT_TABLE(out, &edit->patches);
	plan.returns = PUT_TABLE(out, &edit->returns);
	plan.windows = PUT_TABLE(out, &edit->windows);
	plan.needs = PUT_TABLE(out, &edit->needs);
	plan.doors = PUT_TABLE(out, &edit->doors);
	plan.bypasses = PUT_TABLE(out, &edit->bypasses);
	plan.escapes = PUT_TABLE(out, &edit->escapes);
	plan.data_sites = PUT_TABLE(out, &draft->data_sites);
	plan.probes = PUT_TABLE(out, &draft->probes);
	/* A change in mid-run seldom reads the origins, and never what follows them. */
	plan.origins = PUT_TABLE(out, &edit->origins);
	plan.fixups = PUT_TABLE(out, &edit->fixups);
	plan.thread_fixups = PUT_TABLE(out, &edit->thread_fixups);
	plan.sequences = PUT_TABLE(out, &edit->sequences);
	plan.trampoline_area = (struct plan_table){ (uint32_t)out->size, area_size(edit) };
	if (draft->failed || draft->map.failed || edit->failed || edit->trampoline_area.failed ||
	    out->failed)
		return false;
	memcpy(out->data, &plan, sizeof(plan));
	draft->plan.trampoline_area = edit->trampoline_area;
	edit->trampoline_area = (struct buffer){ 0 };
	return true;
}
