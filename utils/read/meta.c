#include "read/meta.h"

#include "read/jit/stacks.h"
#include "read/trace_private.h"

static uint32_t read_u32(struct bytes *body)
{
	return bytes_below(body, 1ULL << 32);
}

static bool read_info(struct trace *trace, struct bytes *body)
{
	while (bytes_left(body)) {
		const char *key = bytes_string(body);

		if (!string_map_set(&trace->info, key, (uintptr_t)bytes_string(body)))
			return false;
	}
	return true;
}

static bool read_module(struct trace *trace, struct bytes *body)
{
	size_t id = bytes_below(body, MAX_MODULES);

	if (!ARRAY_EXTEND(&trace->modules, id + 1))
		return false;
	trace->modules.items[id].path = bytes_string(body);
	trace->modules.items[id].build_id = bytes_string(body);
	trace->modules.items[id].modified = bytes_left(body) ? bytes_varint(body) : 0;
	return true;
}

static bool read_functions(struct trace *trace, struct bytes *body)
{
	for (size_t id = bytes_below(body, MAX_FUNCTIONS); bytes_left(body); id++) {
		struct trace_function function = { .module = read_u32(body) };

		function.offset = bytes_varint(body);
		function.size = read_u32(body);
		function.flags = read_u32(body);
		function.kind = kind_from_flags(function.flags);
		function.line = read_u32(body);
		function.source_root = read_u32(body);
		function.name = bytes_string(body);
		function.library = bytes_string(body);
		function.source = bytes_string(body);
		if (id == MAX_FUNCTIONS || function.source_root > strlen(function.source) ||
		    !ARRAY_EXTEND(&trace->functions, id + 1))
			return false;
		trace->functions.items[id] = function;
	}
	return true;
}

/* Id 0 stands for no type. An unknown id makes the block fail. */
static struct value_type *read_type_id(const struct trace *trace, struct bytes *body,
                                       bool is_required)
{
	uint64_t id = bytes_varint(body);
	struct value_type *type = id && id < trace->types.count ? trace->types.items[id] : NULL;

	if (!type && (id || is_required))
		bytes_fail(body);
	return type;
}

static void nest_inside(struct value_type *type, const struct value_type *part)
{
	if (part)
		type->nesting = MAX(type->nesting, part->nesting + 1);
}

static bool read_type(struct trace *trace, struct bytes *body)
{
	size_t id = bytes_below(body, MAX_TYPES);
	struct value_type *type = pool_alloc(&trace->pool, sizeof(*type));

	if (!type || !ARRAY_EXTEND(&trace->types, id + 1))
		return false;
	type->format = bytes_below(body, VALUE_FORMAT_COUNT);
	type->size = read_u32(body);
	type->element = read_type_id(trace, body,
	                             type->format == VALUE_POINTER || type->format == VALUE_ARRAY);
	type->member_count = bytes_below(body, bytes_left(body));
	type->name = bytes_string(body);
	type->members = pool_alloc(&trace->pool, type->member_count * sizeof(*type->members));
	if (!type->members)
		return false;
	nest_inside(type, type->element);
	for (struct member *member = type->members;
	     member && member < type->members + type->member_count; member++) {
		member->name = bytes_string(body);
		member->value = bytes_signed(body);
		member->bit_size = bytes_below(body, 65);
		member->type = read_type_id(trace, body, type->format == VALUE_STRUCT);
		nest_inside(type, member->type);
	}
	if (body->failed || type->nesting > MAX_TYPE_NESTING)
		return false;
	trace->types.items[id] = type;
	return true;
}

static bool read_signature(struct trace *trace, struct bytes *body)
{
	size_t function = bytes_below(body, trace->functions.count);
	struct signature *signature = pool_alloc(&trace->pool, sizeof(*signature));

	if (!signature)
		return false;
	signature->result = read_type_id(trace, body, false);

	bool is_event = !body->failed && has_trait(&trace->functions.items[function], TRAIT_EVENT);
	signature->argument_count =
		bytes_below(body, (is_event ? MAX_EVENT_FIELDS : MAX_ARGUMENTS) + 1);
	signature->arguments =
		pool_alloc(&trace->pool, signature->argument_count * sizeof(*signature->arguments));
	if (!signature->arguments)
		return false;
	for (uint32_t i = 0; i < signature->argument_count; i++) {
		signature->arguments[i].type = read_type_id(trace, body, true);
		signature->arguments[i].integer_number = read_u32(body);
	}
	if (!body->failed)
		trace->functions.items[function].signature = signature;
	return true;
}

static bool read_signatures(struct trace *trace, struct bytes *body)
{
	while (bytes_left(body)) {
		bool is_type = bytes_below(body, RECORD_SIGNATURE + 1) == RECORD_TYPE;

		if (!(is_type ? read_type(trace, body) : read_signature(trace, body)))
			return false;
	}
	return true;
}

/* Labels that fit no signature are passed over, since its block may be the damaged one. */
static bool read_labels(struct trace *trace, struct bytes *body)
{
	while (bytes_left(body)) {
		size_t function = bytes_below(body, MAX_FUNCTIONS);
		size_t count = bytes_below(body, MAX_EVENT_FIELDS + 1);
		struct label *labels = pool_alloc(&trace->pool, count * sizeof(*labels));
		struct signature *labelled = pool_alloc(&trace->pool, sizeof(*labelled));

		if (!labels || !labelled)
			return false;
		for (size_t i = 0; i < count; i++) {
			labels[i].name = bytes_string(body);
			labels[i].unit = bytes_string(body);
			labels[i].notation = read_u32(body);
			labels[i].hex_from = bytes_varint(body);
		}

		const struct signature *signature =
			function < trace->functions.count
				? trace->functions.items[function].signature
				: NULL;
		if (body->failed || !signature || signature->argument_count != count)
			continue;
		*labelled = *signature;
		labelled->labels = labels;
		trace->functions.items[function].signature = labelled;
	}
	return true;
}

static bool read_image(struct trace *trace, struct bytes *body)
{
	struct trace_image image = { .id = read_u32(body) };

	image.pid = (int32_t)read_u32(body);
	image.time = bytes_varint(body);
	image.path = bytes_string(body);
	return ARRAY_PUSH(&trace->images, image);
}

static bool read_load(struct trace *trace, struct bytes *body)
{
	struct trace_load load = { .image = read_u32(body) };

	load.module = read_u32(body);
	load.time = bytes_varint(body);
	load.address = bytes_varint(body);
	return ARRAY_PUSH(&trace->loads, load);
}

static bool read_task(struct trace *trace, struct bytes *body)
{
	struct trace_task *task = trace_task_with_id(trace, read_u32(body));

	if (!task)
		return false;
	task->record.pid = (int32_t)read_u32(body);
	task->record.tid = (int32_t)read_u32(body);
	task->record.parent_tid = (int32_t)read_u32(body);
	task->record.image = read_u32(body);
	task->record.flags = read_u32(body);
	task->record.start = bytes_varint(body);
	task->record.name = bytes_string(body);
	return true;
}

static bool read_rename(struct trace *trace, struct bytes *body)
{
	struct trace_task *task = trace_task_with_id(trace, read_u32(body));
	struct former_name former = { .until = bytes_varint(body) };

	if (!task)
		return false;
	former.name = bytes_string(body);
	task->record.name = bytes_string(body);
	return ARRAY_PUSH(&task->former_names, former);
}

static bool read_task_end(struct trace *trace, struct bytes *body)
{
	struct trace_task *task = trace_task_with_id(trace, read_u32(body));

	if (!task)
		return false;
	task->has_ended = true;
	task->record.end = bytes_varint(body);
	task->record.waited = bytes_varint(body);
	task->record.chunk_count = read_u32(body);
	task->record.name = bytes_string(body);
	return true;
}

static bool read_unhooked(struct trace *trace, struct bytes *body)
{
	while (bytes_left(body)) {
		struct unhooked_function entry = { .function = bytes_below(
							   body, trace->functions.count) };

		entry.reason = bytes_string(body);
		if (body->failed || !ARRAY_PUSH(&trace->unhooked, entry))
			return false;
	}
	return true;
}

/* A function may be counted first, and unhooked later. */
static bool read_descents(struct trace *trace, struct bytes *body, bool is_counted)
{
	struct unhooked_function entry = { .time = bytes_varint(body) };

	entry.reason = bytes_string(body);
	while (bytes_left(body)) {
		entry.function = bytes_below(body, trace->functions.count);

		struct trace_function *function = &trace->functions.items[entry.function];
		if (body->failed || (is_counted ? function->unhooked_at : function->uncounted_at))
			continue;
		function->was_counted |= is_counted;
		function->unhooked_at = function->unhooked_at ? function->unhooked_at : entry.time;
		function->uncounted_at = is_counted ? 0 : entry.time;
		if (!ARRAY_PUSH(&trace->unhooked_later, entry))
			return false;
	}
	return true;
}

static bool read_unhooked_later(struct trace *trace, struct bytes *body)
{
	return read_descents(trace, body, false);
}

static bool read_counted_later(struct trace *trace, struct bytes *body)
{
	return read_descents(trace, body, true);
}

static bool read_dropped(struct trace *trace, struct bytes *body)
{
	struct dropped_stretch stretch = { .from = bytes_varint(body) };

	stretch.to = bytes_varint(body);
	stretch.reason = bytes_string(body);
	return !body->failed && stretch.from <= stretch.to && ARRAY_PUSH(&trace->dropped, stretch);
}

static bool read_warning(struct trace *trace, struct bytes *body)
{
	return ARRAY_PUSH(&trace->warnings, bytes_string(body));
}

static bool read_end(struct trace *trace, struct bytes *body)
{
	(void)body;
	trace->is_complete = true;
	return true;
}

/* Few readers want it, so block_counts.c reads it later. */
static bool keep_flow(struct trace *trace, struct bytes *body)
{
	return ARRAY_PUSH(&trace->flow_bodies, *body);
}

bool read_meta_block(struct trace *trace, enum block_kind kind, struct bytes body)
{
	static bool (*const readers[])(struct trace *, struct bytes *) = {
		[BLOCK_INFO] = read_info,
		[BLOCK_MODULE] = read_module,
		[BLOCK_FUNCTIONS] = read_functions,
		[BLOCK_SIGNATURES] = read_signatures,
		[BLOCK_IMAGE] = read_image,
		[BLOCK_LOAD] = read_load,
		[BLOCK_TASK] = read_task,
		[BLOCK_TASK_END] = read_task_end,
		[BLOCK_RENAME] = read_rename,
		[BLOCK_UNHOOKED] = read_unhooked,
		[BLOCK_WARNING] = read_warning,
		[BLOCK_END] = read_end,
		[BLOCK_UNHOOKED_LATER] = read_unhooked_later,
		[BLOCK_DROPPED] = read_dropped,
		[BLOCK_LATE_FRAMES] = read_late_frames,
		[BLOCK_LABELS] = read_labels,
		[BLOCK_COUNTED_LATER] = read_counted_later,
		[BLOCK_FLOW] = keep_flow,
	};

	/*
	 * Unknown kinds are skipped. A later release may add some, if they do not change the
	 * meaning of the known ones.
	 */
	if (kind >= COUNT_OF(readers) || !readers[kind])
		return true;
	return readers[kind](trace, &body) && !body.failed;
}
