#include "consume/kernel_events.h"

#include "consume/levels.h"
#include "consume/tracepoint_events.h"

enum {
	PERIODS_PER_BLOCK = 512
};

const struct kernel_event_function kernel_event_kinds[KERNEL_TRACEPOINT] = {
	[KERNEL_BLOCKED] = { BLOCKED_NAME, TRACE_BLOCKED },
	[KERNEL_PREEMPTED] = { PREEMPTED_NAME, TRACE_PREEMPTED },
	[KERNEL_NEW] = { "linux:task-new", TRACE_EVENT | TRACE_BY_DEFAULT },
	[KERNEL_EXIT] = { "linux:task-exit", TRACE_EVENT | TRACE_BY_DEFAULT },
	[KERNEL_NAME] = { "linux:task-name", TRACE_EVENT | TRACE_BY_DEFAULT },
};

void flush_off_cpu(struct consumer *consumer)
{
	struct kernel_queue *kernel_queue = consumer->kernel_queue;

	if (!kernel_queue || !kernel_queue->unwritten.count)
		return;
	write_off_cpu(consumer->shared->planner->trace, &consumer->record,
	              kernel_queue->unwritten.items, kernel_queue->unwritten.count);
	kernel_queue->unwritten.count = 0;
}

static bool is_period(const struct kernel_event *kernel_event)
{
	return kernel_event->kind == KERNEL_BLOCKED || kernel_event->kind == KERNEL_PREEMPTED;
}

/* An empty period at the start says where the thread first ran. */
static void note_cpu(struct consumer *consumer, const struct kernel_event *kernel_event,
                     uint64_t start)
{
	struct kernel_queue *kernel_queue = consumer->kernel_queue;
	struct off_cpu_period first = { consumer->record.start, consumer->record.start,
		                        kernel_event->cpu_before, false },
			      period = { start, kernel_event->end, kernel_event->cpu,
		                         kernel_event->kind == KERNEL_PREEMPTED };

	if (!kernel_queue->has_first_cpu && kernel_event->kind != KERNEL_NEW)
		kernel_queue->has_first_cpu = ARRAY_PUSH(&kernel_queue->unwritten, first);
	if (is_period(kernel_event) && !ARRAY_PUSH(&kernel_queue->unwritten, period))
		consumer->shared->diagnostics->is_out_of_memory = true;
}

/* Whether the runtime made the system call that this kernel event comes from. */
static bool is_runtimes_own(const struct consumer *consumer,
                            const struct kernel_event *kernel_event)
{
	return kernel_event->caller && !is_exec(kernel_event) &&
	       MIN(consumer->resident - kernel_event->caller,
	           consumer->resident - kernel_event->vdso_caller) < consumer->shared->runtime_size;
}

static uint32_t scheduler_function(struct consumer_shared *shared, enum kernel_event_kind kind,
                                   uint32_t more_flags)
{
	static const struct event_field new_name = { { .name = "comm" },
		                                     VALUE_STRING,
		                                     .size = sizeof(char *) };

	return event_function(&shared->functions, kernel_event_kinds[kind].name,
	                      kernel_event_kinds[kind].flags | more_flags, &new_name,
	                      kind == KERNEL_NAME);
}

/* Readers hide what happens outside all calls, and must not take this for such. */
static bool has_lost_its_callers(struct consumer *consumer)
{
	return consumer->shared->planner->settings.filter->sends_filtered_roots &&
	       record_filter_hides_all_callers(&consumer->nest.record_filter, consumer->nest.stack);
}

static const struct system_call_layout *layout_for(struct consumer *consumer,
                                                   const struct kernel_event *call)
{
	return system_call_layout(&consumer->shared->system_calls, &consumer->shared->functions,
	                          call->number, has_lost_its_callers(consumer));
}

static const struct event_field fault_field = { { .name = "address" },
	                                        VALUE_HEX,
	                                        .size = sizeof(uint64_t) };

static uint32_t new_function_for(struct consumer_shared *shared,
                                 const struct kernel_event *kernel_event, uint32_t more_flags)
{
	if (kernel_event->kind == KERNEL_FUNCTION)
		return pseudo_function(&shared->functions, kernel_event->symbol->name,
		                       TRACE_SYSTEM_CALL | TRACE_IN_KERNEL | more_flags);
	if (kernel_event->kind == KERNEL_PAGE_FAULT)
		return event_function(&shared->functions, PAGE_FAULT_NAME,
		                      TRACE_EVENT | TRACE_BY_DEFAULT | more_flags, &fault_field, 1);
	return scheduler_function(shared, kernel_event->kind, more_flags);
}

static uint32_t function_of(struct consumer *consumer, const struct kernel_event *kernel_event)
{
	struct consumer_shared *shared = consumer->shared;

	if (kernel_event->kind == KERNEL_TRACEPOINT)
		return tracepoint_function(
			&shared->functions,
			&shared->kernel->tracepoints.items[kernel_event->number]);
	if (kernel_event->kind == KERNEL_SYSTEM_CALL)
		return layout_for(consumer, kernel_event)->function;
	if (has_lost_its_callers(consumer))
		return new_function_for(shared, kernel_event, TRACE_LOST_CALLERS);

	_Atomic uint32_t *function = kernel_event->kind == KERNEL_FUNCTION
	                                     ? &kernel_event->symbol->function
	                             : kernel_event->kind == KERNEL_PAGE_FAULT
	                                     ? &shared->fault_function
	                                     : &shared->kernel_functions[kernel_event->kind];
	if (!*function)
		*function = new_function_for(shared, kernel_event, 0);
	return *function;
}

static bool is_worth_storing(const struct consumer *consumer,
                             const struct kernel_event *kernel_event)
{
	if (consumer->shared->omitted_kernel_events >> kernel_event->kind & 1)
		return false;
	if (is_period(kernel_event))
		return kernel_event->end > MAX(kernel_event->start, consumer->nest.time);
	return kernel_event->kind == KERNEL_NEW || (kernel_event->start >= consumer->record.start &&
	                                            !is_runtimes_own(consumer, kernel_event));
}

/* A function that has not returned is in a thread's exit, or has lost its record. */
static bool has_inner_event(const struct kernel_queue *kernel_queue,
                            const struct kernel_event *call, uint64_t end)
{
	const struct kernel_event *next =
		kernel_events_left(kernel_queue) ? next_kernel_event(kernel_queue) : NULL;

	return next && next->kind != KERNEL_SYSTEM_CALL &&
	       (call->kind == KERNEL_FUNCTION ? next_kernel_event_due(kernel_queue) : next->start) <
	               end;
}

static struct bytes arguments_of(struct consumer *consumer, const struct kernel_event *call)
{
	AUTO_BUFFER struct buffer name = { 0 };

	if (call->kind == KERNEL_FUNCTION)
		return (struct bytes){ 0 };
	join_system_call(consumer, call, &name);
	encode_system_call(begin_fields(consumer), layout_for(consumer, call),
	                   bytes_of(call->data, call->data_size), buffer_text(&name));
	return encoded_fields(consumer);
}

/* Takes it off the kernel queue, with those inside it. One that does not return lasts until `end`.
 */
static void store_kernel_call(struct consumer *consumer, uint32_t tag, uint64_t end)
{
	struct nest *nest = &consumer->nest;
	struct kernel_queue *kernel_queue = consumer->kernel_queue;
	const struct kernel_event call = *next_kernel_event(kernel_queue);
	const struct bytes arguments = arguments_of(consumer, &call);
	uint8_t result[MAX_VARINT_SIZE];
	struct bytes values = number_value(result, call.result);

	end = call.has_returned ? call.end : end;
	skip_kernel_event(kernel_queue);
	nest->time = MAX(nest->time, call.start);
	record_filter_enter_slowly(&nest->record_filter, nest->stack, tag, nest->time,
	                           bytes_left(&arguments) ? &arguments : NULL, 0);
	while (has_inner_event(kernel_queue, &call, end))
		store_kernel_event(consumer, call.has_returned ? 0 : end);
	nest->time = MAX(nest->time, call.end);
	record_filter_exit(&nest->record_filter, nest->stack, nest->time,
	                   call.has_returned ? 0
	                   : end             ? CALL_UNFINISHED
	                                     : CALL_ESTIMATED,
	                   call.has_returned && call.kind == KERNEL_SYSTEM_CALL ? &values : NULL);
}

/* The kernel's functions go with the system call that they serve. */
static void skip_kernel_call(struct kernel_queue *kernel_queue)
{
	const uint64_t end = next_kernel_event(kernel_queue)->end;

	do
		skip_kernel_event(kernel_queue);
	while (kernel_events_left(kernel_queue) &&
	       next_kernel_event(kernel_queue)->kind == KERNEL_FUNCTION &&
	       next_kernel_event(kernel_queue)->start < end);
}

static struct bytes fields_of(struct consumer *consumer, const struct kernel_event *kernel_event)
{
	struct bytes data = bytes_of(kernel_event->data, kernel_event->data_size);
	struct buffer *out = begin_fields(consumer);

	if (kernel_event->kind == KERNEL_TRACEPOINT)
		encode_tracepoint(
			out, &consumer->shared->kernel->tracepoints.items[kernel_event->number],
			data);
	else if (kernel_event->kind == KERNEL_NAME)
		encode_bytes_field(out, data);
	else if (kernel_event->kind == KERNEL_PAGE_FAULT)
		encode_number_field(out, &fault_field, kernel_event->address);
	return encoded_fields(consumer);
}

static void store_simple_kernel_event(struct consumer *consumer, uint32_t tag, uint64_t start)
{
	const struct kernel_event *kernel_event = next_kernel_event(consumer->kernel_queue);

	if (kernel_event->kind == KERNEL_BLOCKED) {
		judge_wait(consumer);
		note_sleep(&consumer->waits, kernel_event);
	}
	if (is_period(kernel_event))
		put_period(&consumer->nest, tag, start, kernel_event->end);
	else if (tag_id(tag))
		put_instant(&consumer->nest, tag, start, fields_of(consumer, kernel_event));
	skip_kernel_event(consumer->kernel_queue);
}

void store_kernel_event(struct consumer *consumer, uint64_t task_end)
{
	struct kernel_queue *kernel_queue = consumer->kernel_queue;
	const struct kernel_event *kernel_event = next_kernel_event(kernel_queue);
	uint32_t function =
		is_worth_storing(consumer, kernel_event) ? function_of(consumer, kernel_event) : 0;
	uint64_t start = MAX(kernel_event->start, consumer->nest.time);
	uint32_t tag = event_tag(consumer->shared, function, start);

	if (function)
		note_cpu(consumer, kernel_event, start);
	if (function && is_kernel_call(kernel_event))
		store_kernel_call(consumer, tag, task_end);
	else if (is_kernel_call(kernel_event))
		skip_kernel_call(kernel_queue);
	else
		store_simple_kernel_event(consumer, tag, start);
	if (kernel_queue->unwritten.count >= PERIODS_PER_BLOCK)
		flush_off_cpu(consumer);
}

/* What follows the exec belongs to the next image. Without system calls, that is all there is. */
static uint64_t time_of_exec(const struct kernel_queue *kernel_queue)
{
	for (size_t i = kernel_queue->first; i < kernel_queue->kernel_events.count; i++)
		if (is_exec(&kernel_queue->kernel_events.items[i]) &&
		    !kernel_queue->kernel_events.items[i].result)
			return kernel_queue->kernel_events.items[i].end;
	return 0;
}

/* A time off the CPU that goes on is stored up to `asleep_until`. */
static void store_kernel_events(struct consumer *consumer, uint64_t until, uint64_t asleep_until)
{
	struct kernel_queue *kernel_queue = consumer->kernel_queue;
	struct kernel_event off = kernel_queue->off;

	off.end = MIN(asleep_until, until);
	off.cpu = off.cpu_before;
	if (off.start && off.start < off.end)
		kernel_queue_add(&consumer->shared->kernel->queues, kernel_queue, off);
	while (kernel_events_left(kernel_queue) && next_kernel_event_due(kernel_queue) <= until) {
		if (is_kernel_event_shown(consumer))
			store_kernel_event(consumer, until);
		else
			skip_kernel_event(kernel_queue);
	}
}

void store_kernel_events_so_far(struct consumer *consumer, uint64_t now)
{
	if (consumer->kernel_queue && !consumer->ring->waiting && !consumer->ring->mailbox.request)
		store_kernel_events(consumer, now, now);
}

void store_last_kernel_events(struct consumer *consumer, uint64_t until, uint64_t process_end,
                              bool has_execed)
{
	struct kernel_queue *kernel_queue = consumer->kernel_queue;

	store_kernel_events(consumer, has_execed ? MIN(until, time_of_exec(kernel_queue)) : until,
	                    process_end);
	flush_off_cpu(consumer);
	kernel_queue->has_task = kernel_queue->has_first_cpu = false;
	if (!has_execed)
		empty_kernel_queue(kernel_queue);
}

bool is_kernel_event_shown(const struct consumer *consumer)
{
	return consumer_has_calls(consumer) || consumer->has_jit_frames ||
	       next_kernel_event(consumer->kernel_queue)->kind >= KERNEL_TRACEPOINT;
}
