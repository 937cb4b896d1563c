/* From the kernel's chain of return addresses to the frames that the trace holds. */
#include <errno.h>

#include "record/events/sample_place.h"
#include "record/jit/jit_private.h"

enum {
	STACK_BUFFER = 256 << 10, /* lasts a quarter of a second, with the deepest stacks */
	MAX_LATE_IN_PROCESS = 1 << 18,
	LOWEST_CODE_ADDRESS = 1 << 16,
};

void watch_stacks(struct jit *jit, const pid_list *tids)
{
	AUTO_BUFFER struct buffer refusal = { 0 };
	const struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = STACK_SAMPLE_PERIOD,
		.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER,
		.sample_stack_user = sizeof(uint64_t),
		.exclude_kernel = true,
		.exclude_hv = true,
		.exclude_callchain_kernel = true,
	};

	jit->perf.clock = jit->recorder->settings->clock;
	jit->perf.wanted_size = STACK_BUFFER;
	if (!jit->max_chain)
		jit->max_chain = (size_t)read_sysctl("kernel/perf_event_max_stack");
	if (perf_watch(&jit->perf, attributes, tids) == 0)
		return;
	put_perf_refusal(&refusal, errno, 2);
	diagnostics_warn(&jit->recorder->diagnostics, NO_JIT_SAMPLES "%s", buffer_text(&refusal));
}

static uint32_t named_function(struct jit *jit, struct jit_process *process, struct code_name *name)
{
	return name ? jit_function_id(&jit->functions, &process->files, name, process->is_jvm) : 0;
}

void read_new_names(struct jit *jit, struct jit_process *process)
{
	AUTO_BUFFER struct buffer body = { 0 };
	size_t kept = 0;

	process->read_time = jit->now;
	if (!read_jit_files(&process->files) || !process->late.count || !jit->recorder->trace)
		return;
	FOR_EACH(late, &process->late) {
		struct code_name *name = code_name_at(&process->files.names, late->address);
		const uint32_t function = named_function(jit, process, name);

		if (function)
			PUT_NUMBERS(&body, late->number, function);
		if (!name)
			process->late.items[kept++] = *late;
	}
	process->late.count = kept;
	if (body.size)
		write_to_meta(jit->recorder->trace, BLOCK_LATE_FRAMES, &body);
}

/* Returns 0 if there is no room. */
static uint32_t late_frame_at(struct jit *jit, struct jit_process *process, uint64_t address)
{
	const uint64_t known = map_get(&process->late_numbers, address);

	if (known)
		return late_frame((uint32_t)known - 1);
	if (jit->late_count == MAX_LATE_FRAMES || process->late.count == MAX_LATE_IN_PROCESS) {
		diagnostics_warn(
			&jit->recorder->diagnostics,
			"some JIT frames are missing: too many addresses were sampled before "
			"the program named them; record a shorter run");
		return 0;
	}
	if (!ARRAY_PUSH(&process->late, (struct late_address){ address, jit->late_count }) ||
	    !map_set(&process->late_numbers, address, jit->late_count + 1))
		return 0;
	return late_frame(jit->late_count++);
}

/* A frame of any other native function would match no call. */
static bool is_recorded(const struct planner *planner, struct code_place place)
{
	if (!place.function || planner->functions.items[place.function].descent)
		return false;

	const struct choice *choice =
		&place.module->choices[place.function - place.module->first_function];
	return choice->hooking && choice->is_recorded && !choice->refusal;
}

enum code_kind {
	HOOK_CODE,
	UNRECORDED_CODE,
	RECORDED_CODE,
	NAMED_JIT_CODE,
	UNNAMED_JIT_CODE,
	JIT_STUB,
};

struct sampled_frame {
	enum code_kind kind;
	uint32_t frame; /* or 0 */
};

static struct sampled_frame frame_at(struct jit *jit, struct jit_process *process,
                                     const struct task *task, uint64_t address)
{
	const struct planner *planner = &jit->recorder->planner;
	struct code_name *name = code_name_at(&process->files.names, address);
	const uint32_t function = named_function(jit, process, name);

	if (name)
		return (struct sampled_frame){ function ? NAMED_JIT_CODE : JIT_STUB,
			                       frame_of(function) };

	const struct code_place place = sampled_place(task, address);
	if (is_recorded(planner, place))
		return (struct sampled_frame){ RECORDED_CODE, frame_of(place.function) };
	if (!is_jit_code(task, address, place) || address < LOWEST_CODE_ADDRESS)
		return (struct sampled_frame){ place.is_in_hooks ? HOOK_CODE : UNRECORDED_CODE, 0 };
	return (struct sampled_frame){ UNNAMED_JIT_CODE, 0 };
}

/* The addresses of a sample, of which the innermost comes first. */
struct chain {
	struct bytes addresses;
	size_t count;
	uint64_t top_of_stack;
};

static uint64_t address_at(const struct chain *chain, size_t index)
{
	struct bytes word =
		bytes_part(chain->addresses, index * sizeof(uint64_t), sizeof(uint64_t));

	return bytes_fixed(&word, sizeof(uint64_t));
}

static struct chain chain_of(struct bytes body)
{
	const uint64_t count = bytes_fixed(&body, sizeof(uint64_t));
	struct chain chain = { .addresses = bytes_take(&body, count * sizeof(uint64_t)) };

	if (bytes_fixed(&body, sizeof(uint64_t)))
		chain.top_of_stack = bytes_fixed(&body, sizeof(uint64_t));
	if (address_at(&chain, 0) == PERF_CONTEXT_USER)
		bytes_take(&chain.addresses, sizeof(uint64_t));
	chain.count = bytes_left(&chain.addresses) / sizeof(uint64_t);
	return chain;
}

/*
 * A stub or a bytecode handler often has no frame. The chain then passes over its caller, whose
 * address is on top of the stack.
 */
static uint32_t frameless_caller(struct jit *jit, struct jit_process *process,
                                 const struct chain *chain)
{
	return chain->top_of_stack == address_at(chain, 1)
	               ? 0
	               : named_function(
				 jit, process,
				 code_name_at(&process->files.names, chain->top_of_stack - 1));
}

static void add_frame(stack_frames *frames, uint32_t frame)
{
	if (frames->count < MAX_SAMPLED_DEPTH)
		frames->items[frames->count++] = frame;
}

/* Returns whether the thread is surely in JIT code, or in what that has called. */
static bool name_chain(struct jit *jit, struct jit_process *process, const struct task *task,
                       const struct chain *chain)
{
	struct stack_sample *sample = &jit->sample;
	const bool may_be_named_later = process->nameless_time || process->files.descriptor >= 0;
	bool has_jit_frame = false, is_in_jit_frames = false, has_unrecorded = false;

	sample->frames.count = 0;
	for (size_t i = MIN(chain->count, MAX_SAMPLED_DEPTH / 2); i-- > 0;) {
		/* A return address may be the first of the next function. */
		const uint64_t address = address_at(chain, i) - (i > 0);
		struct sampled_frame found = frame_at(jit, process, task, address);

		if (found.kind == UNNAMED_JIT_CODE && may_be_named_later)
			found.frame = late_frame_at(jit, process, address);
		if (found.kind == JIT_STUB && !i)
			found.frame = frame_of(frameless_caller(jit, process, chain));
		has_unrecorded |= found.kind == UNRECORDED_CODE;
		if (found.frame) {
			if (found.kind != RECORDED_CODE && !is_in_jit_frames && has_unrecorded)
				add_frame(&sample->frames, UNRECORDED_FRAME);
			add_frame(&sample->frames, found.frame);
			is_in_jit_frames = found.kind != RECORDED_CODE;
			has_unrecorded = false;
		}
		sample->is_in_jit_code = found.kind >= NAMED_JIT_CODE;
		has_jit_frame |= found.kind == NAMED_JIT_CODE;
	}
	if (is_in_jit_frames && has_unrecorded && !sample->is_in_jit_code)
		add_frame(&sample->frames, UNRECORDED_FRAME);
	return has_jit_frame || (chain->count && sample->is_in_jit_code && may_be_named_later);
}

/*
 * The kernel cuts a long chain off. The sample before has the outer frames, if it has the first of
 * those that are left. If not, one frame stands for them.
 */
static void restore_outer_frames(struct jit *jit, const struct jit_process *process,
                                 const stack_frames *before)
{
	stack_frames *frames = &jit->sample.frames;
	size_t count = 0;

	if (!frames->count)
		return;
	while (count < before->count && before->items[count] != frames->items[0])
		count++;

	const bool is_lost = count == before->count || frames->items[0] == UNRECORDED_FRAME;
	struct code_name name = { "(outer frames lost)", .source = "" };
	const uint32_t stand_in =
		is_lost ? frame_of(jit_function_id(&jit->functions, &process->files, &name, false))
			: 0;

	count = MIN(is_lost ? 1 : count, MAX_SAMPLED_DEPTH - frames->count);
	memmove(frames->items + count, frames->items, frames->count * sizeof(*frames->items));
	memcpy(frames->items, is_lost ? &stand_in : before->items, count * sizeof(*frames->items));
	frames->count += count;
}

static struct stack_writer *writer_of(struct jit_process *process, const struct task_record *task,
                                      bool may_add)
{
	const uint64_t position = map_get(&process->thread_positions, task->id);

	if (position)
		return &process->threads.items[position - 1];
	if (!may_add ||
	    !ARRAY_PUSH(
		    &process->threads,
		    (struct stack_writer){
			    .header = { .task = task->id, .pid = task->pid, .tid = task->tid } }) ||
	    !map_set(&process->thread_positions, task->id, process->threads.count))
		return NULL;
	return &ARRAY_LAST(&process->threads);
}

void take_stack(struct jit *jit, struct jit_process *process, struct task *task,
                const struct perf_record *record)
{
	const struct chain chain = chain_of(record->body);

	if (process->image->is_joining || !ARRAY_RESERVE(&jit->sample.frames, MAX_SAMPLED_DEPTH))
		return;
	if (process->read_time != jit->now)
		read_new_names(jit, process);

	const bool has_jit_frame = name_chain(jit, process, task, &chain);
	if (task->owner.tid != record->tid) {
		jit->taskless_time += has_jit_frame ? STACK_SAMPLE_PERIOD : 0;
		return;
	}

	struct stack_writer *writer = writer_of(process, &task->consumer.record, has_jit_frame);
	if (!writer)
		return;
	if (has_jit_frame && jit->max_chain &&
	    chain.count >= MIN(jit->max_chain, MAX_SAMPLED_DEPTH / 2))
		restore_outer_frames(jit, process, &writer->last);
	task->consumer.has_jit_frames = true;
	jit->sample.time = record->time + (uint64_t)jit->skew;
	write_stack(writer, jit->recorder->trace, &jit->sample);
}
