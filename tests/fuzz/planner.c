/*
 * Fuzzes the decoder, the code map and the planner with damaged code. An input is a byte that picks
 * what to patch and to count, and then new contents for some sections of the module that
 * FUZZ_MODULE names.
 */
#include <assert.h>

#include "plan/counted_lines.h"
#include "plan/flow_counts.h"
#include "scratch.h"

static const char *const sections[] = { ".text", ".rodata", ".eh_frame" };
static const char *const selections[] = { ".", "^main$", "^[a-l]", "s$" };

static struct elf_file *original;
static struct buffer image;
static struct trace_writer *trace;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *path = getenv("FUZZ_MODULE");
	struct error error;

	(void)argc, (void)argv;
	make_scratch();
	original = path ? elf_file_open(path, &error) : NULL;
	assert(original);
	trace = trace_writer_open(&(struct store_settings){ scratch, .flight_size = 1 << 20 },
	                          &error);
	assert(trace);
	return 0;
}

/* The sanitizer sees any read past the end of the input. */
static void decode_the_end(const uint8_t *data, size_t size)
{
	const struct code code = { data, 0, (uint32_t)size };
	struct instruction found;

	for (uint32_t at = code.end - MIN(code.end, 4 * MAX_INSTRUCTION_SIZE); at < size; at++)
		assert(!decode(&code, at, &found) ||
		       (found.size && found.size <= MAX_INSTRUCTION_SIZE &&
		        end_of(&found) <= size &&
		        found.relative_at + found.relative_size <= found.size));
}

static const char *write_module_with(struct bytes contents)
{
	size_t size;
	const char *bytes = elf_rawfile(original->elf, &size);

	image.size = 0;
	buffer_put(&image, bytes, size);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		GElf_Shdr section;

		if (!elf_file_section(original, sections[i], &section))
			abort();

		struct bytes part =
			bytes_take(&contents, MIN(section.sh_size, bytes_left(&contents)));
		memcpy(image.data + section.sh_offset, part.next, bytes_left(&part));
	}
	return write_scratch_file("module", image.data, image.size);
}

#define FOR_EACH_IN_PLAN(each, plan, table, type)                                                  \
	for (const type *each = PLAN_TABLE(plan, table, type), *end = each + (plan)->table.count;  \
	     each < end; each++)

/* What the runtime relies on without looking. */
static void check_plan(const struct plan *plan)
{
	uint32_t patched = 0, moved = 0;

	FOR_EACH_IN_PLAN(patch, plan, patches, struct plan_patch) {
		assert(patch->offset >= patched && patch->size && patch->protection);
		patched = patch->offset + patch->size;
		assert(patched <= plan->module_size && patch->group < plan->group_count);
	}
	FOR_EACH_IN_PLAN(window, plan, windows, struct plan_window) {
		assert(window->start >= moved && window->end > window->start);
		assert(window->first_origin < plan->origins.count &&
		       window->group < plan->group_count);
		moved = window->end;
	}
	FOR_EACH_IN_PLAN(fixup, plan, fixups, uint32_t)
		assert(*fixup + sizeof(uint32_t) <= plan->trampoline_area.count);
	FOR_EACH_IN_PLAN(site, plan, sites, struct plan_site)
		assert(site->function < plan->functions.count || site->function == NO_FUNCTION);
	FOR_EACH_IN_PLAN(place, plan, returns, struct plan_return)
		assert(place->site < plan->sites.count || place->site == NEVER_RETURNS);
}

/* The sums must come to an end in any graph. */
static void sum_counters(const struct planner *planner)
{
	AUTO_FREE uint64_t *counters = calloc(planner->edge_counter_count + 1, sizeof(*counters));
	struct flow_counts counts = { 0 };

	assert(counters);
	for (uint32_t i = 0; i < planner->edge_counter_count; i++)
		counters[i] = i % 5;
	FOR_EACH(code, &planner->counted_code)
		if (!code->refusal &&
		    !flow_counts_find(&counts, &code->graph, counters + code->graph.first_counter))
			abort();
	flow_counts_free(&counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	decode_the_end(data, size);

	struct filter filter;
	struct planner planner = { .settings = { &filter, .traces_library_calls = true },
		                   .trace = trace };
	struct error error;
	const char *path =
		write_module_with((struct bytes){ .next = data + 1, .end = data + size });

	filter_init(&filter);
	if (filter_add(&filter, 'P', selections[data[0] % COUNT_OF(selections)], &error) < 0)
		abort();
	planner.settings.line_patterns = data[0] / COUNT_OF(selections) % 2 ? &filter : NULL;
	trace->function_count = 1;
	trace->module_count = 0;

	struct module *module = planner_open_module(&planner, path, path, true, &error);
	assert(module);

	struct bytes plan =
		planner_plan(&planner, module, &(struct neighbours){ &module, 1, false });
	assert(bytes_left(&plan));
	check_plan((const struct plan *)plan.next);
	sum_counters(&planner);
	planner_free(&planner);
	filter_free(&filter);
	return 0;
}
