#include "analysis/annotation.h"

enum {
	LONGEST_FILLED_GAP =
		60, /* lines without code; more are another function, or a stray line */
	LARGEST_FUNCTION = 16 << 20,
};

/* Some code of a chosen function. `part.callee` is NULL unless that code was inlined into it. */
struct piece {
	const struct position *at;
	struct inlined_part part;
};

/* A symbol that holds code of a chosen function. */
struct host {
	const struct source_function *function;
	struct extent extent;
	const struct counted_function *counted; /* or NULL */
};

enum verdict_on_function {
	UNJUDGED,
	CHOSEN,
	PASSED_OVER,
};

struct annotator {
	struct line_profile *profile;
	struct function_choice choice;
	struct map verdicts; /* by the function's id */
	struct map visited;  /* extents, by module and start */
	code_row_list rows;
	code_line_list instructions;
	ARRAY(struct piece) pieces;
	ARRAY(struct host) hosts;
	bool failed; /* memory ran out */

	/* These are about one function at a time. */
	const struct host *first_host, *end_host;
	struct map counted_hosts; /* by their id in the trace */
};

static bool is_chosen(struct annotator *annotator, const struct source_function *function)
{
	const struct function_choice *choice = &annotator->choice;

	if (map_get(&annotator->verdicts, function->id) == UNJUDGED)
		annotator->failed |=
			!map_set(&annotator->verdicts, function->id,
		                 choice->takes(choice->context, function->symbol, function->module)
		                         ? CHOSEN
		                         : PASSED_OVER);
	return map_get(&annotator->verdicts, function->id) == CHOSEN;
}

/* A function that was inlined into itself has the code only once, at the innermost level. */
static bool is_innermost_level(const struct position *innermost, const struct position *level)
{
	while (innermost->function != level->function)
		innermost = innermost->caller;
	return innermost == level;
}

/* `host` is NULL, or gets noted for each chosen function. Returns whether there was one. */
static bool add_pieces(struct annotator *annotator, const struct position *innermost,
                       struct sampled_time spent, struct host *host)
{
	const struct source_function *callee = NULL;
	size_t count_before = annotator->pieces.count;

	annotator->failed |= !innermost;
	for (const struct position *at = innermost; at; callee = at->function, at = at->caller) {
		if (!is_chosen(annotator, at->function) || !is_innermost_level(innermost, at))
			continue;
		annotator->failed |= !ARRAY_PUSH(
			&annotator->pieces, (struct piece){ at, { callee, innermost, spent } });
		if (host && host->function != at->function) {
			host->function = at->function;
			annotator->failed |= !ARRAY_PUSH(&annotator->hosts, *host);
		}
	}
	return annotator->pieces.count > count_before;
}

/* Adds a piece for each line of the extent, so that those without samples are listed too. */
static void visit_extent(struct annotator *annotator, struct extent extent,
                         const struct counted_function *counted)
{
	struct line_map *map = annotator->profile->map;
	struct host host = { NULL, extent, counted };
	uint64_t key = (uint64_t)extent.module << 32 | (uint32_t)extent.start;
	const struct sampled_time none = { 0 };

	if (annotator->failed || map_get(&annotator->visited, key))
		return;
	annotator->failed = !map_set(&annotator->visited, key, true) ||
	                    !list_code_rows(map, extent, &annotator->rows);
	if (!annotator->rows.count)
		add_pieces(annotator, position_at(map, extent.module, extent.start), none, &host);
	FOR_EACH(row, &annotator->rows)
		add_pieces(annotator, position_at(map, extent.module, row->offset), none, &host);
}

static void visit_symbol_at(struct annotator *annotator, uint32_t module, uint64_t offset)
{
	struct extent extent;

	annotator->failed |= !find_extent(annotator->profile->map, module, offset, &extent);
	visit_extent(annotator, extent, NULL);
}

static void gather_pieces(struct annotator *annotator)
{
	const struct line_profile *profile = annotator->profile;
	const struct trace *trace = view_trace(profile->view);
	extent_list extents = { 0 };

	FOR_EACH(counted, &profile->counts.blocks.functions) {
		extents.count = 0;
		annotator->failed |= !add_counted_extents(&extents, trace, profile->map, counted);
		FOR_EACH(extent, &extents)
			visit_extent(annotator, *extent, counted);
	}
	free(extents.items);
	FOR_EACH(spot, &profile->spots)
		if (add_pieces(annotator, spot->position, spot->spent, NULL))
			visit_symbol_at(annotator, spot->module, spot->offset);
	if (annotator->pieces.count)
		return;
	FOR_EACH(function, trace_functions(trace))
		if (has_own_code(trace, function) &&
		    annotator->choice.takes(annotator->choice.context, function->name,
		                            function->module))
			visit_symbol_at(annotator, function->module, function->offset);
}

/* The function's own file comes first, and code of no known line last. */
static uint32_t file_rank(const struct position *at)
{
	return !at->file ? UINT32_MAX : at->file == at->function->file ? 0 : at->file->id;
}

static int by_line(const struct position *left, const struct position *right)
{
	return left->function != right->function ? COMPARE(left->function->id, right->function->id)
	       : left->file != right->file       ? COMPARE(file_rank(left), file_rank(right))
	                                         : COMPARE(left->line, right->line);
}

static int by_callee(const struct inlined_part *left, const struct inlined_part *right)
{
	if (left->callee != right->callee)
		return COMPARE(left->callee ? left->callee->id : 0,
		               right->callee ? right->callee->id : 0);
	return by_line(left->innermost, right->innermost);
}

static int by_line_and_callee(const void *left_piece, const void *right_piece)
{
	const struct piece *left = left_piece, *right = right_piece;
	int order = by_line(left->at, right->at);

	return order ? order : by_callee(&left->part, &right->part);
}

static int by_function_and_start(const void *left_host, const void *right_host)
{
	const struct host *left = left_host, *right = right_host;

	return left->function != right->function ? COMPARE(left->function->id, right->function->id)
	                                         : COMPARE(left->extent.start, right->extent.start);
}

static int hottest_part_first(const void *left_part, const void *right_part)
{
	const struct inlined_part *left = left_part, *right = right_part;

	return left->spent.time != right->spent.time ? COMPARE(right->spent.time, left->spent.time)
	                                             : by_callee(left, right);
}

static void add_way(struct annotator *annotator, struct annotation *annotation,
                    struct annotated_line *line, struct branch_way way)
{
	if (!line->way_count)
		line->first_way = annotation->ways.count;
	if (ARRAY_PUSH(&annotation->ways, way))
		line->way_count++;
	else
		annotator->failed = true;
}

static void push_line(struct annotator *annotator, struct annotation *annotation,
                      struct annotated_line line)
{
	const struct line_counts *counts = &annotator->profile->counts;

	FOR_EACH_COUNT(count, counts, line.file, line.line)
	{
		if (!map_get(&annotator->counted_hosts, count->host))
			continue;
		line.is_counted = true;
		line.count += count->count;
		for (size_t i = 0; i < count->way_count; i++)
			add_way(annotator, annotation, &line,
			        counts->ways.items[count->first_way + i]);
	}
	if (line.file || line.address || line.spent.samples)
		annotator->failed |= !ARRAY_PUSH(&annotation->lines, line);
}

/* Adds the lines without code that come before this one in the function's own file. */
static void fill_gap(struct annotator *annotator, struct annotation *annotation,
                     const struct position *at)
{
	const struct source_function *function = annotation->function;
	uint32_t next = annotation->lines.count ? ARRAY_LAST(&annotation->lines).line + 1 : 0;

	next = MAX(next, function->line);
	if (!at->file || at->file != function->file || at->line - next > LONGEST_FILLED_GAP)
		return;
	for (; next < at->line; next++)
		push_line(annotator, annotation, (struct annotated_line){ at->file, .line = next });
}

/* Takes the pieces of one line, and returns their end. */
static const struct piece *add_line(struct annotator *annotator, struct annotation *annotation,
                                    const struct piece *first, const struct piece *limit)
{
	struct annotated_line line = { first->at->file, first->at->line,
		                       .first_part = annotation->parts.count };
	const struct piece *piece = first;

	for (; piece < limit && by_line(piece->at, first->at) == 0; piece++) {
		add_sampled_time(&line.spent, piece->part.spent);
		if (!piece->part.callee || !piece->part.spent.samples)
			continue;
		if (line.part_count &&
		    by_callee(&ARRAY_LAST(&annotation->parts), &piece->part) == 0)
			add_sampled_time(&ARRAY_LAST(&annotation->parts).spent, piece->part.spent);
		else if (ARRAY_PUSH(&annotation->parts, piece->part))
			line.part_count++;
		else
			annotator->failed = true;
	}
	if (line.part_count)
		qsort(annotation->parts.items + line.first_part, line.part_count,
		      sizeof(struct inlined_part), hottest_part_first);
	add_sampled_time(&annotation->spent, line.spent);

	/* Where an inlined call begins or ends, compilers give some of its lines to the caller. */
	const struct source_function *function = annotation->function;
	if (line.spent.samples || !function->file ||
	    (line.file == function->file && line.line >= function->line)) {
		fill_gap(annotator, annotation, first->at);
		push_line(annotator, annotation, line);
	}
	return piece;
}

static void add_instruction(struct annotator *annotator, struct annotation *annotation,
                            const struct host *host, struct extent extent, const char *text)
{
	struct annotated_line line = {
		.address = file_address(annotator->profile->map, extent.module, extent.start),
		.instruction = text,
		.spent = time_within(annotator->profile, extent),
	};
	const struct counted_block *block =
		host->counted ? counted_block_at(host->counted, (uint32_t)extent.start) : NULL;

	line.is_counted = block != NULL;
	line.count = block ? block->count : 0;
	if (block && block->last == extent.start &&
	    (block->end == BLOCK_BRANCHES || block->end == BLOCK_SWITCHES))
		for (size_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
			add_way(annotator, annotation, &line,
			        (struct branch_way){ block->last, host->counted->edges[i].kind,
			                             host->counted->edges[i].count });
	if (text || line.spent.samples || (block && block->offset == extent.start) ||
	    line.way_count)
		push_line(annotator, annotation, line);
}

/* Without the code, only the addresses that have samples or counts can be listed. */
static void add_instructions(struct annotator *annotator, struct annotation *annotation,
                             const struct host *host)
{
	code_line_list *instructions = &annotator->instructions;
	struct extent all = host->extent;

	annotator->failed |= !list_instructions(annotator->profile->map, all, instructions);
	for (size_t i = 0; i < instructions->count; i++) {
		const struct code_line *next = &instructions->items[i];

		add_instruction(
			annotator, annotation, host,
			(struct extent){ all.module, next->offset,
		                         i + 1 < instructions->count ? next[1].offset : all.end },
			next->text);
	}
	for (uint64_t offset = all.start;
	     !instructions->count && offset < MIN(all.end, all.start + LARGEST_FUNCTION); offset++)
		add_instruction(annotator, annotation, host,
		                (struct extent){ all.module, offset, offset + 1 }, NULL);
}

static void take_hosts(struct annotator *annotator, struct annotation *annotation)
{
	const struct host *limit = annotator->hosts.items + annotator->hosts.count;
	const struct host *host = annotator->end_host;

	map_free(&annotator->counted_hosts);
	annotator->counted_hosts = (struct map){ 0 };
	for (annotator->first_host = host; host < limit && host->function == annotation->function;
	     host++) {
		annotation->has_counts |= host->counted != NULL;
		annotation->lacks_counts |= !host->counted;
		if (host->counted)
			annotator->failed |=
				!map_set(&annotator->counted_hosts, host->counted->function, true);
	}
	annotator->end_host = host;
}

/* Takes the pieces of one function, and returns their end. */
static const struct piece *annotate(struct annotator *annotator, struct annotation *annotation,
                                    const struct piece *piece, const struct piece *limit)
{
	annotation->function = piece->at->function;
	annotation->is_of_instructions = !piece->at->file && !piece->at->caller;
	take_hosts(annotator, annotation);
	while (piece < limit && piece->at->function == annotation->function)
		piece = add_line(annotator, annotation, piece, limit);
	if (!annotation->is_of_instructions)
		return piece;
	annotation->lines.count = 0;
	for (const struct host *host = annotator->first_host; host < annotator->end_host; host++)
		add_instructions(annotator, annotation, host);
	return piece;
}

static int hottest_first(const void *left_annotation, const void *right_annotation)
{
	const struct annotation *left = left_annotation, *right = right_annotation;

	return left->spent.time != right->spent.time
	               ? COMPARE(right->spent.time, left->spent.time)
	               : COMPARE(left->function->id, right->function->id);
}

bool annotate_functions(struct line_profile *profile, struct function_choice choice,
                        annotation_list *annotations)
{
	struct annotator annotator = { profile, .choice = choice };

	gather_pieces(&annotator);
	ARRAY_SORT(&annotator.pieces, by_line_and_callee);
	ARRAY_SORT(&annotator.hosts, by_function_and_start);
	annotator.end_host = annotator.hosts.items;
	for (size_t next = 0; next < annotator.pieces.count && !annotator.failed;) {
		const struct piece *pieces = annotator.pieces.items;

		annotator.failed = !ARRAY_EXTEND(annotations, annotations->count + 1);
		if (!annotator.failed)
			next = (size_t)(annotate(&annotator, &ARRAY_LAST(annotations),
			                         pieces + next, pieces + annotator.pieces.count) -
			                pieces);
	}
	if (!annotator.failed)
		ARRAY_SORT(annotations, hottest_first);
	map_free(&annotator.verdicts);
	map_free(&annotator.visited);
	map_free(&annotator.counted_hosts);
	free(annotator.rows.items);
	free(annotator.instructions.items);
	free(annotator.pieces.items);
	free(annotator.hosts.items);
	return !annotator.failed;
}

void annotations_free(annotation_list *annotations)
{
	FOR_EACH(annotation, annotations) {
		free(annotation->lines.items);
		free(annotation->parts.items);
		free(annotation->ways.items);
	}
	free(annotations->items);
}
