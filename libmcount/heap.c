/*
 * One function of an allocator may call another, or jump to it. A block is sent by the innermost
 * one that gives it. A release may be sent twice, which does no harm.
 */
#include "heap.h"

#include "emit.h"
#include "frame_cache.h"
#include "protocol/plan.h"
#include "stack_walk.h"

/* A call of an allocator that has yet to return. */
struct allocation {
	const uintptr_t *slot;
	const struct site *site;
	uint64_t size;
	uintptr_t released;
	const uintptr_t *result_place;
	uintptr_t inner, inner_size; /* the last block that a call inside it has given */
};

enum {
	MAX_NESTED_ALLOCATIONS = 4,
	LARGEST_SIGNAL_FRAME = 64 << 10,
};

/* It goes with a ring, since the runtime does not learn that a thread has ended. */
struct heap_state {
	const struct thread *owner;
	uint32_t process, revision; /* for which the recorder has the last stack */
	uint32_t open_count;
	uintptr_t walking_from;
	struct allocation open[MAX_NESTED_ALLOCATIONS];
	struct ring_event events[1 + (1 + MAX_HEAP_FRAMES) / 2 + 1];
	struct stack_walk walk;
};

static __attribute__((noinline)) struct heap_state *find_state(struct thread *thread)
{
	static struct heap_state *by_ring[MAX_RINGS];
	uint64_t mask = block_signals();
	const struct producer *producer = current_producer();
	struct heap_state *state = NULL;

	if (producer && !by_ring[producer->index])
		by_ring[producer->index] = map_memory(sizeof(*state));
	if (producer && (state = by_ring[producer->index]) &&
	    (state->process != producer->process ||
	     (!thread->guests && (thread->heap != state || state->owner != thread)))) {
		state->owner = thread;
		state->process = producer->process;
		state->open_count = state->walk.reusable_count = 0;
		state->walking_from = 0;
	}
	if (producer == &thread->own)
		thread->heap = state;
	restore_signals(mask);
	return state;
}

/* NULL if the thread has no ring, or gets no memory. */
static inline struct heap_state *own_state(void)
{
	struct thread *thread = this_thread();
	struct heap_state *state = thread->heap;

	return state && state->owner == thread && !thread->guests &&
	                       state->process == LOAD(process_page.token)
	               ? state
	               : find_state(thread);
}

static inline void send(enum heap_op op, uintptr_t address)
{
	emit_note((enum ring_note)(NOTE_HEAP + op), address);
}

static inline uint64_t argument(struct registers *regs, unsigned number, uint64_t otherwise)
{
	return number ? *argument_register(regs, number - 1) : otherwise;
}

/* A product that overflows must not pass for 0, with which realloc() would release its block. */
static inline uint64_t size_asked_for(struct registers *regs, union allocator_signature signature)
{
	uint64_t size;

	return __builtin_mul_overflow(argument(regs, signature.size, 0),
	                              argument(regs, signature.count, 1), &size)
	               ? UINT64_MAX
	               : size;
}

/* One that had a call inside was left by an exception, whose object that call has made. */
static void abandon(const struct allocation *allocation)
{
	if (!allocation->inner)
		send(HEAP_MISSED, 0);
}

void hook_allocator_entry(struct registers *regs, const struct site *site)
{
	const union allocator_signature signature = { .word = site->function->helper };
	const uintptr_t *slot = slot_of(regs);
	uintptr_t released = argument(regs, signature.released, 0);
	struct heap_state *state;

	if (!session.active)
		return;
	if (released)
		send(HEAP_RELEASED, released);
	if (!signature.result)
		return;
	if (!(state = own_state())) {
		send(HEAP_MISSED, 0);
		return;
	}

	uint32_t count = state->open_count;
	for (; count && (state->open[count - 1].slot <= slot || count == MAX_NESTED_ALLOCATIONS);
	     count--) {
		const struct allocation *earlier = &state->open[count - 1];

		if (earlier->slot != slot || earlier->site == site)
			abandon(earlier);
	}
	state->open[count] = (struct allocation){
		slot,
		site,
		size_asked_for(regs, signature),
		released,
		(const uintptr_t *)*argument_register(regs, 0),
		.inner = 0,
	};
	state->open_count = count + 1;
}

static inline void send_values(struct ring_event *events, uintptr_t address, uint64_t size,
                               struct stack_change change)
{
	struct ring_values *values = (struct ring_values *)(events + 1);

	*events = unstamped_event(address, note_tag(NOTE_HEAP + HEAP_ALLOCATED) | TAG_VALUES);
	*values = (struct ring_values){ (uint16_t)(1 + change.added), (uint16_t)change.kept };
	values->words[0] = size;
	emit(events, 1 + ring_values_slots(1 + change.added));
}

static void send_allocation(struct heap_state *state, struct registers *regs, uintptr_t address,
                            uint64_t size)
{
	const struct thread *thread = this_thread();
	const uintptr_t slot = (uintptr_t)slot_of(regs);
	const uint32_t revision = LOAD(frame_cache_revision);

	/* A signal handler has interrupted a walk, unless an earlier one has jumped out of it. */
	if (state->walking_from - slot - 1 < LARGEST_SIGNAL_FRAME) {
		send_values((struct ring_event[2]){ 0 }, address, size,
		            (struct stack_change){ NO_HEAP_STACK, 0 });
		return;
	}
	if (state->walking_from || thread->guests || state->revision != revision)
		state->walk.reusable_count = 0;
	state->revision = revision;
	STORE(state->walking_from, slot);
	send_values(state->events, address, size,
	            walk_stack(&state->walk, regs,
	                       ((struct ring_values *)(state->events + 1))->words + 1));
	/* The recorder does not have the stack of an event that was dropped. */
	if (thread->guests || !thread->own.ring || thread->own.ring->gap.event_count)
		state->walk.reusable_count = 0;
	STORE(state->walking_from, 0);
}

/* Code that is shared with other functions comes here too, with no call open at its slot. */
void hook_allocator_return(struct registers *regs, const struct site *site)
{
	struct heap_state *state = session.active ? own_state() : NULL;
	const uintptr_t *slot = slot_of(regs);
	uint32_t count = state ? state->open_count : 0;

	while (count && state->open[count - 1].slot < slot)
		count--;
	if (!count || state->open[count - 1].slot != slot)
		return;

	const struct allocation *call = &state->open[--count];
	const union allocator_signature signature = { .word = call->site->function->helper };
	uintptr_t address = site->flags & SITE_JUMPS_TO_FILL ? *argument_register(regs, 0)
	                                                     : result_register(regs, 0);
	uint64_t size = call->size;

	if (signature.result == GIVES_THROUGH_FIRST)
		address = (int)address ? 0 : *call->result_place;
	else if (signature.result == GIVES_STRING && address)
		size = strlen((const char *)address) + 1;
	if (count && address) {
		state->open[count - 1].inner = address;
		state->open[count - 1].inner_size = size;
	}
	if (!address) {
		if (call->released && size)
			send(HEAP_KEPT, call->released);
	} else if (!LOAD(session.arena->is_off) && address != call->inner) {
		if (address - call->inner < call->inner_size)
			send(HEAP_MOVED, address);
		else
			send_allocation(state, regs, address, size);
	}
	state->open_count = count;
}
