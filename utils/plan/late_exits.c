#include "plan/late_exits.h"

#include "cpu.h"
#include "plan/selection.h"
#include "symbols/symbol_name.h"

static void want_late_exits(struct draft *draft, uint32_t import)
{
	draft->failed |= !ARRAY_PUSH(&draft->library_jumps, import - (uint32_t)draft->local_count);
}

void pass_on_library_jumps(struct draft *draft)
{
	const import_list *imports = &draft->module->file->imports;

	FOR_EACH(import, &draft->library_jumps)
		draft->failed |= !map_set(&draft->planner->jumped_to,
		                          elf_gnu_hash(imports->items[*import].name), true);
	draft->library_jumps.count = 0;
}

/* Not every way of taking an address is known, so code that nothing leads to counts too. */
static bool may_be_called_from_outside(const struct draft *draft, const struct extent *code)
{
	bool is_reached =
		code->is_called || (code_map_marks_at(&draft->map, code->start) & MARK_TARGET);

	/*
	 * Start-up code must not make every -pg program patch libc, as __gmon_start__ would. But
	 * where no slot shows that its last call has ended, that call would seem to contain main().
	 */
	return (code->is_address_taken || !is_reached) &&
	       !(RETURN_SLOT_LASTS && is_startup_code(draft_symbol_of(draft, code)->name));
}

static bool spread_loss(struct exit_job *job, const struct edge *edge)
{
	bool is_new = job->endings[edge->from].may_be_lost && !job->endings[edge->to].may_be_lost;

	job->endings[edge->to].may_be_lost |= is_new;
	return is_new;
}

void ask_for_late_exits(struct exit_job *job)
{
	struct draft *draft = job->draft;
	struct ending *endings = job->endings;

	FOR_EACH(code, &draft->map.functions)
		endings[draft_index_of(draft, code)].may_be_lost |=
			may_be_called_from_outside(draft, code);
	spread_until_stable(job, spread_loss);
	FOR_EACH(jump, &job->library_jumps)
		if (endings[jump->from].may_be_lost)
			want_late_exits(draft, jump->to);
}

/* A module that gets patches and is loaded later will find libc planned already. */
static bool must_expect_any(const struct draft *draft)
{
	const struct neighbours *neighbours = draft->neighbours;

	for (size_t i = 0; neighbours->is_patched_unasked && i < neighbours->count; i++)
		if (neighbours->modules[i]->has_hooks &&
		    neighbours->modules[i]->file->loads_libraries)
			return true;
	FOR_EACH(trigger, &draft->planner->settings.filter->triggers) {
		bool is_loaded = trigger->option != 'P' || !trigger->module;

		for (size_t i = 0;
		     !is_loaded && !trigger->module_pattern.text && i < neighbours->count; i++)
			is_loaded = names_module(trigger,
			                         file_name(neighbours->modules[i]->file->path));
		if (!is_loaded)
			return true;
	}
	return false;
}

static bool consider_export(void *context, const GElf_Sym *symbol, const char *name)
{
	struct draft *draft = context;
	unsigned type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || !name || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
	    !(draft->expects_any_jump || map_get(&draft->planner->jumped_to, elf_gnu_hash(name))))
		return true;
	return ARRAY_PUSH(
		&draft->late_exports,
		(struct late_export){ module_offset(draft->module->file, symbol->st_value),
	                              type == STT_GNU_IFUNC });
}

bool find_late_exports(struct draft *draft)
{
	const struct module *module = draft->module;

	draft->late_exports.count = 0;
	draft->expects_any_jump = module->file->is_libc && must_expect_any(draft);
	return module->is_executable || module->file->is_go ||
	       (draft->has_hooks && module->is_hooked_whole) ||
	       (!draft->planner->jumped_to.count && !draft->expects_any_jump) ||
	       elf_file_visit_symbols(module->file->elf, SHT_DYNSYM, consider_export, draft);
}

static void take_code_at(struct draft *draft, uint32_t address)
{
	struct extent *code = code_map_function_at(&draft->map, address);

	if (!code || code->has_late_exits)
		return;
	code->has_late_exits = true;
	code_map_sweep(&draft->map, code);
	draft->failed |= !ARRAY_PUSH(&draft->late_code, draft_index_of(draft, code));
}

/* The resolver of an IFUNC takes the addresses of the functions that it chooses from. */
static void take_variants(struct draft *draft, uint32_t address)
{
	struct code_map *map = &draft->map;
	struct extent *resolver = code_map_function_at(map, address);
	struct instruction next;

	if (!resolver)
		return;
	code_map_sweep(map, resolver);
	for (; address < resolver->end && code_map_decode(map, address, &next);
	     address = end_of(&next))
		if (next.operand_use == OPERAND_ADDRESS)
			take_code_at(draft, next.target);
}

static void follow_jumps(struct draft *draft, uint32_t code)
{
	struct code_map *map = &draft->map;

	/* A copy of each, since a sweep moves the array. */
	for (uint32_t next = map->functions.items[code].first_transfer, slot, import; next;) {
		struct transfer jump = map->transfers.items[next - 1];

		next = jump.next;
		if (jump.flow == FLOW_CALL || jump.flow == FLOW_INDIRECT_CALL ||
		    jump.flow == FLOW_RETURN)
			continue;
		if (jump.flow <= FLOW_BRANCH && code_map_function_at(map, jump.target))
			take_code_at(draft, jump.target);
		else if ((import = import_behind(draft, &jump, &slot)) != NO_FUNCTION)
			want_late_exits(draft, import);
	}
}

/* A library may jump to its own functions as to imports, so this goes on until none is added. */
void sweep_for_late_exits(struct draft *draft)
{
	for (size_t next = 0, wanted = 0; draft->late_exports.count && !draft->failed;) {
		wanted = draft->planner->jumped_to.count;
		FOR_EACH(export, &draft->late_exports)
			(export->is_resolver ? take_variants : take_code_at)(draft, export->start);
		for (; next < draft->late_code.count; next++)
			follow_jumps(draft, draft->late_code.items[next]);
		pass_on_library_jumps(draft);
		if (wanted == draft->planner->jumped_to.count)
			break;
		draft->failed |= !find_late_exports(draft);
	}
}

/* A return that cannot be patched leaves the end estimated, as it would be anyway. */
void draft_late_exits(struct draft *draft)
{
	uint32_t site = 0; /* plus 1 */

	FOR_EACH(index, &draft->late_code) {
		const struct plan_function *function = &draft->functions.items[*index];

		if (function->id || (function->flags & FUNCTION_HAS_EXITS))
			continue;
		if (!site)
			site = 1 + add_site(&draft->edit, SITE_LATE_EXIT, *index, 0);
		FOR_EACH_TRANSFER(transfer, &draft->map, &draft->map.functions.items[*index])
		{
			if (transfer->flow == FLOW_RETURN &&
			    rewriter_move(&draft->rewriter, transfer->at))
				rewriter_add_hook(&draft->rewriter,
				                  (struct hook_call){ transfer->at, site - 1,
				                                      .time = HOOK_AT_EXECUTION });
		}
	}
}
