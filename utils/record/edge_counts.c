#include "record/edge_counts.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "format/flow.h"
#include "plan/counted_lines.h"
#include "plan/flow_counts.h"
#include "record/recorder.h"
#include "record/warnings.h"
#include "symbols/demangle.h"

#define FIRST_STORE_INTERVAL SECOND

enum {
	FULL_BODY = 1 << 20,
	MAX_NAMED = 5,
};

/* One function's record, which holds what its counts have grown by. */
struct record_writer {
	struct edge_counts *counts;
	struct buffer *body;
	size_t position; /* in `stored` */
	bool has_grown;
	bool has_cases; /* only the last counts settle those that are in doubt */
};

void edge_counts_free(struct edge_counts *counts)
{
	free(counts->retired.items);
	free(counts->stored.items);
}

/* Reading a page that the thread never wrote would allocate it. A swapped one looks the same. */
static bool find_used_pages(const void *start, size_t size, uint8_t *are_used)
{
	struct sysinfo system;

	return mincore((void *)start, size, are_used) == 0 && sysinfo(&system) == 0 &&
	       system.freeswap == system.totalswap;
}

static bool add_counters(counter_list *sums, const struct task *task)
{
	const struct shared_arena *arena = &task->recorder->arena;
	const uint64_t *counters =
		ring_counters(arena_ring(arena, task->ring_index),
	                      ring_capacity(&arena->settings, task->ring_index)) +
		MAX_COUNTERS;
	size_t count = task->recorder->planner.edge_counter_count;
	size_t per_page = (size_t)getpagesize() / sizeof(*counters);
	AUTO_FREE uint8_t *are_used = malloc(count / per_page + 1);

	if (!are_used || !ARRAY_EXTEND(sums, count))
		return false;
	if (!find_used_pages(counters, count * sizeof(*counters), are_used))
		memset(are_used, true, count / per_page + 1);
	for (size_t first = 0; first < count; first += per_page)
		for (size_t i = first;
		     (are_used[first / per_page] & 1) && i < MIN(first + per_page, count); i++)
			sums->items[i] += __atomic_load_n(&counters[i], __ATOMIC_RELAXED);
	return true;
}

void retire_edge_counts(struct task *task)
{
	struct recorder *recorder = task->recorder;

	if (recorder->planner.edge_counter_count)
		recorder->diagnostics.is_out_of_memory |=
			!add_counters(&recorder->edge_counts.retired, task);
}

static void put_growth(struct record_writer *writer, uint64_t count)
{
	counter_list *stored = &writer->counts->stored;

	if (!ARRAY_EXTEND(stored, writer->position + 1)) {
		writer->body->failed = true;
		return;
	}

	uint64_t *known = &stored->items[writer->position++];
	uint64_t growth = count > *known ? count - *known : 0;
	*known += growth;
	writer->has_grown |= growth != 0;
	buffer_put_varint(writer->body, growth);
}

static void put_edge(struct record_writer *writer, const struct flow_block *block,
                     enum edge_kind kind, uint32_t target, uint64_t count)
{
	PUT_NUMBERS(writer->body, kind, zigzag((int32_t)(target - block->end)));
	if (kind == EDGE_CASE)
		buffer_put_varint(writer->body, count);
	else
		put_growth(writer, count);
}

static enum block_end end_of_block(const struct flow_block *block)
{
	static const uint8_t ends[] = {
		[FLOW_CALL] = BLOCK_CALLS,
		[FLOW_JUMP] = BLOCK_JUMPS,
		[FLOW_BRANCH] = BLOCK_BRANCHES,
		[FLOW_INDIRECT_CALL] = BLOCK_CALLS,
		[FLOW_INDIRECT_JUMP] = BLOCK_SWITCHES,
		[FLOW_RETURN] = BLOCK_RETURNS,
		[FLOW_TRAP] = BLOCK_TRAPS,
	};

	return ends[block->flow];
}

static void put_edges(struct record_writer *writer, const struct flow_graph *graph,
                      const struct flow_counts *counts, uint32_t at)
{
	const struct flow_block *block = &graph->blocks.items[at];
	bool has_target = block->flow == FLOW_JUMP || block->flow == FLOW_BRANCH;
	bool has_next = block->flow == FLOW_BRANCH ||
	                (block->flow != FLOW_JUMP && block->flow < FLOW_INDIRECT_JUMP &&
	                 flow_block_after(graph, block) && !block[1].is_padding);
	size_t first = PARTITION_POINT(one, &graph->cases, one->block < at),
	       end = PARTITION_POINT(one, &graph->cases, one->block <= at);

	if (first < end && (!writer->has_cases || counts->cases.items[first] == UNKNOWN_COUNT))
		end = first;
	writer->has_grown |= first < end;
	buffer_put_varint(writer->body, has_next + has_target + (end - first));
	if (has_next)
		put_edge(writer, block, EDGE_NEXT, block->end, counts->blocks.items[at].next);
	if (has_target)
		put_edge(writer, block, EDGE_TAKEN, block->target, counts->blocks.items[at].taken);
	for (size_t i = first; i < end; i++)
		put_edge(writer, block, EDGE_CASE, graph->cases.items[i].target,
		         counts->cases.items[i]);
}

static void put_blocks(struct record_writer *writer, const struct flow_graph *graph,
                       const struct flow_counts *counts)
{
	uint32_t previous_end = 0;
	size_t count = 0;

	FOR_EACH(block, &graph->blocks)
		count += !block->is_padding;
	buffer_put_varint(writer->body, count);
	FOR_EACH(block, &graph->blocks) {
		uint32_t at = (uint32_t)(block - graph->blocks.items);

		if (block->is_padding)
			continue;
		PUT_NUMBERS(writer->body, block->start - previous_end, block->end - block->start,
		            block->last - block->start, block->instruction_count,
		            end_of_block(block));
		put_growth(writer, counts->blocks.items[at].count);
		put_edges(writer, graph, counts, at);
		previous_end = block->end;
	}
}

static void flush_body(struct recorder *recorder, struct buffer *body)
{
	if (body->size || body->failed)
		write_to_meta(recorder->trace, BLOCK_FLOW, body);
	body->size = 0;
}

static void put_records(struct recorder *recorder, const counter_list *sums, struct buffer *body)
{
	struct edge_counts *counts = &recorder->edge_counts;
	struct record_writer writer = { counts, body,
		                        .has_cases = recorder->phase == PHASE_STOPPED };
	struct flow_counts found = { 0 };

	FOR_EACH(code, &recorder->planner.counted_code) {
		size_t start = body->size;

		writer.has_grown = (size_t)(code - recorder->planner.counted_code.items) >=
		                   counts->stored_code;
		buffer_put_varint(body, code->function);
		buffer_put_string(body, code->refusal ? code->refusal : "");
		if (!code->refusal) {
			body->failed |= !flow_counts_find(&found, &code->graph,
			                                  sums->items + code->graph.first_counter);
			if (body->failed)
				break;
			put_blocks(&writer, &code->graph, &found);
		}
		if (!writer.has_grown)
			body->size = start;
		if (body->size >= FULL_BODY)
			flush_body(recorder, body);
	}
	counts->stored_code = recorder->planner.counted_code.count;
	flow_counts_free(&found);
}

void store_edge_counts(struct recorder *recorder)
{
	const counter_list *retired = &recorder->edge_counts.retired;
	AUTO_BUFFER struct buffer body = { 0 };
	counter_list sums = { 0 };

	if (!recorder->planner.counted_code.count)
		return;
	body.failed = !ARRAY_EXTEND(&sums, recorder->planner.edge_counter_count + 1ULL);
	for (size_t i = 0; !body.failed && i < retired->count; i++)
		sums.items[i] = retired->items[i];
	FOR_EACH(task, &recorder->tasks.all)
		body.failed |= !add_counters(&sums, *task);
	if (!body.failed)
		put_records(recorder, &sums, &body);
	flush_body(recorder, &body);
	free(sums.items);
}

void tend_edge_counts(struct recorder *recorder, uint64_t now)
{
	struct edge_counts *counts = &recorder->edge_counts;

	if (!recorder->planner.counted_code.count || now < counts->next_store)
		return;
	if (counts->interval)
		store_edge_counts(recorder);
	counts->interval = MAX(counts->interval + counts->interval / 2, FIRST_STORE_INTERVAL);
	counts->next_store = now + counts->interval;
}

static void tell_of_refusals(const struct recorder *recorder)
{
	struct map told = { 0 };

	FOR_EACH(code, &recorder->planner.counted_code) {
		AUTO_BUFFER struct buffer name = { 0 };

		if (!code->refusal || map_get(&told, code->function) ||
		    !map_set(&told, code->function, true) || told.count > MAX_NAMED)
			continue;
		buffer_put_text(&name, code->is_fragment ? "a cold part of " : "");
		put_function_name(&name, code->name, DEMANGLE_SIMPLE);
		diagnostics_tell(&recorder->diagnostics, "the lines of %s are not counted: %s",
		                 buffer_text(&name), code->refusal);
	}
	if (told.count > MAX_NAMED)
		diagnostics_tell(&recorder->diagnostics,
		                 "nor are those of %zu more functions, which report --lines names",
		                 told.count - MAX_NAMED);
	map_free(&told);
}

void tell_of_edge_counts(struct recorder *recorder)
{
	const struct filter *patterns = recorder->planner.settings.line_patterns;

	if (!patterns || !recorder->tasks.images.count)
		return;
	tell_of_refusals(recorder);
	FOR_EACH(trigger, &patterns->triggers) {
		AUTO_BUFFER struct buffer text = { 0 };

		if (trigger->match_count)
			continue;
		put_unmatched_in_recording(&text, recorder, trigger);
		diagnostics_tell(&recorder->diagnostics, "--lines%s",
		                 buffer_text(&text) + strlen("-P"));
	}
}
