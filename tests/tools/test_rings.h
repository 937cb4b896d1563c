/* Consumers with no process and no recorder behind them: the caller writes their rings. */
#pragma once

#include "consume/drain.h"
#include "format/directory.h"
#include "read/decoder.h"
#include "read/open.h"

enum {
	THREADS = 2,
	CAPACITY = 32 << 10,
	STACK_SIZE = 8 << 20,
	FIRST_STACK = 1 << 30, /* the next thread's own stack lies above it */
};

/* The functions' ids. Each is named by its letter. */
enum {
	A = 1,
	B,
	C,
	D,
	FUNCTION_LIMIT
};

struct test_rings {
	const char *path;
	struct filter filter;
	struct planner planner;
	struct tick_clock clock;
	struct diagnostics diagnostics;
	struct kernel kernel;
	struct image image;
	struct consumer_shared shared;
	struct stack_space space;
	struct consumer threads[THREADS];
	uint32_t last_stack_id;
	uint64_t finish_ticks, ticks;
};

static struct name_table name_table;

static void put_name(uint32_t id, union sent_name name)
{
	memcpy(name_table.words + name_position(id), &name,
	       offsetof(union sent_name, text) + strlen(name.text) + 1);
}

/* A tick is a nanosecond. The trace is made at `path`. */
static void test_rings_open(struct test_rings *rings, const char *path)
{
	struct trace_function functions[] = {
		{ .name = "a" }, { .name = "b" }, { .name = "c" }, { .name = "d" }
	};
	struct planner *planner = &rings->planner;
	struct error error;

	*rings = (struct test_rings){
		.path = path,
		.planner.settings.filter = &rings->filter,
		.clock = { .rate = 1LL << 48, .id = CLOCK_MONOTONIC },
		.shared = { .planner = planner,
		            .kernel = &rings->kernel,
		            .clock = &rings->clock,
		            .diagnostics = &rings->diagnostics,
		            .finish_ticks = &rings->finish_ticks,
		            .functions.planner = planner },
		.space = { .last_stack_id = &rings->last_stack_id, .catch_up = drain_nest },
	};
	filter_init(&rings->filter);
	planner->trace = trace_writer_open(&(struct store_settings){ .directory = path }, &error);
	for (uint32_t id = A; id < FUNCTION_LIMIT; id++)
		if (!planner->trace ||
		    !function_table_add(&planner->functions, &(struct traced_function){ 0 }))
			abort();
	if (!known_names_init(&rings->shared.names, &name_table))
		abort();
	write_module(planner->trace, &(struct trace_module){ "program", "", 0 });
	write_functions(planner->trace, functions, COUNT_OF(functions));
}

/* The ring's first event goes to `position`. */
static struct consumer *test_rings_add_thread(struct test_rings *rings, uint64_t position,
                                              bool is_filtered)
{
	uint32_t index = (uint32_t)rings->space.threads.count;
	struct consumer *consumer = &rings->threads[index];
	uint64_t stack_low = FIRST_STACK + (uint64_t)index * STACK_SIZE;

	*consumer = (struct consumer){
		.shared = &rings->shared,
		.record = { .id = index + 1, .pid = 1, .tid = (pid_t)index + 1, .name = "" },
		.image = &rings->image,
		.ring = aligned_alloc(_Alignof(struct ring), RING_HEADER_SIZE + CAPACITY),
		.capacity = CAPACITY,
		.tail = position,
	};
	if (!consumer->ring || !consumer_begin(consumer, &rings->space, is_filtered, stack_low,
	                                       stack_low + STACK_SIZE))
		abort();
	memset(consumer->ring, 0, RING_HEADER_SIZE + CAPACITY);
	consumer->ring->head = position;
	return consumer;
}

/* Appends RING_EVENT_SIZE bytes. */
static void send_slot(struct consumer *consumer, const void *slot)
{
	struct ring *ring = consumer->ring;

	memcpy((char *)ring + RING_HEADER_SIZE + ring->head % CAPACITY, slot, RING_EVENT_SIZE);
	ring->head += RING_EVENT_SIZE;
}

/* Each event comes ten ticks after the one before. */
static void send_event(struct test_rings *rings, struct consumer *consumer, uint64_t sp,
                       uint32_t tag)
{
	struct ring_event event = unstamped_event(sp, tag);

	ring_event_stamp(&event, rings->ticks += 10);
	send_slot(consumer, &event);
}

/* As an ordered function's trampolines do. With the id 0, it only takes the exits along. */
static void send_untimed_entry(struct consumer *consumer, uint64_t sp, uint32_t id)
{
	struct untimed_event event = { consumer->ring->returned, 0, (uint32_t)sp,
		                       id << TAG_ID_SHIFT | TAG_UNTIMED };

	consumer->ring->returned = 0;
	send_slot(consumer, &event);
}

static void send_untimed_exit(struct consumer *consumer, uint64_t sp)
{
	consumer->ring->returned = MAX(consumer->ring->returned, (uint32_t)sp);
}

/* The recorder looks at the ring now. */
static void send_poll(struct test_rings *rings, struct consumer *consumer)
{
	add_poll(&consumer->polls, consumer->ring->head_word, consumer->tail, rings->ticks);
}

/* The thread is off the CPU from now on, for so long. */
static void send_time_off(struct test_rings *rings, struct consumer *consumer,
                          enum kernel_event_kind kind, uint64_t length)
{
	struct kernel_event event = { rings->ticks, rings->ticks + length, .kind = (uint8_t)kind };

	consumer->kernel_queue = kernel_queue_of(&rings->kernel.queues, consumer->record.tid);
	if (!consumer->kernel_queue)
		abort();
	consumer->kernel_queue->has_task = true;
	if (!kernel_queue_add(&rings->kernel.queues, consumer->kernel_queue, event))
		abort();
}

static void visit_events(struct trace *trace, uint32_t task,
                         void (*visit)(const struct trace *trace, const struct event *event))
{
	struct chunk_range chunks = { task, 0, (uint32_t)trace->tasks.items[task].chunks.count };
	struct decoder *decoder = decoder_create(trace, chunks);
	event_list events = { 0 };

	while (decoder_read(decoder, &events) && events.count)
		FOR_EACH(event, &events)
			visit(trace, event);
	free(events.items);
	decoder_free(decoder);
}

/* Ends the threads, shows visit() each one's events from the trace, and removes the trace. */
static void test_rings_close(struct test_rings *rings,
                             void (*visit)(const struct trace *trace, const struct event *event))
{
	size_t count = rings->space.threads.count;
	struct error error;

	for (size_t i = 0; i < count; i++)
		drain_ring(&rings->threads[i], UINT64_MAX);
	for (size_t i = 0; i < count; i++) {
		consumer_end(&rings->threads[i], 0);
		free(rings->threads[i].ring);
	}

	struct trace *trace = trace_writer_finish(rings->planner.trace)
	                              ? NULL
	                              : trace_open(rings->path, NULL, NULL, &error);
	if (!trace)
		abort();
	for (uint32_t task = 0; task < trace->tasks.count; task++)
		visit_events(trace, task, visit);
	trace_close(trace);
	trace_writer_free(rings->planner.trace);
	consumer_shared_free(&rings->shared);
	kernel_queues_free(&rings->kernel.queues);
	diagnostics_free(&rings->diagnostics);
	planner_free(&rings->planner);
	filter_free(&rings->filter);
	directory_remove(rings->path);
}
