#include "entry_filter.h"

#include <asm/signal.h>

#include "emit.h"
#include "hooks.h"

enum {
	MAX_OPEN_SCOPES = 1 << 17
};

/*
 * Its exit removes it, or a jump that is noted. It is also dead once its return address is no
 * longer in its slot, so no other jump can strand it.
 */
struct open_scope {
	const uintptr_t *slot;
	uintptr_t return_address; /* 0 for an inlined call, which has none */

	/* No call that is open in this scope, with its slot below this address, has been sent. */
	uintptr_t unsent_high;
	struct scope scope;
	uint32_t tag;
	bool was_sent, makes_tail_calls;
	uint16_t lost_parts;        /* of the result, for a late exit */
	const uintptr_t *lost_slot; /* of the innermost with TAG_NO_EXIT, from it outwards */
};

static struct scope root;

void entry_filter_refresh(void)
{
	root = session.arena->root;
}

/* Tracing stays off until the recorder has put back the hooks that it took out. */
static void switch_on(void)
{
	uint32_t *state = &session.arena->is_off;
	uint64_t waited_since = 0;
	struct vigil vigil = { 0 };

	while (LOAD(*state) && !SWAP_IF(*state, TRACING_OFF, TRACING_ON)) {
		waited_since = waited_since ? waited_since : read_ticks();
		if (SWAP_IF(*state, TRACING_UNHOOKED, TRACING_WANTED))
			wake_recorder();
		if (!await_recorder(&vigil, state, TRACING_WANTED))
			break;
	}
	if (waited_since)
		emit_note(NOTE_WAITED, waited_since);
}

void toggle_tracing(enum toggle action)
{
	if (action == TOGGLE_FINISH) {
		SWAP_IF(session.arena->finish_ticks, 0, read_ticks());
		wake_recorder();
	} else if (action == TOGGLE_OFF) {
		if (SWAP_IF(session.arena->is_off, TRACING_ON, TRACING_OFF))
			emit_note(NOTE_TOGGLED, action);
	} else if (LOAD(session.arena->is_off)) {
		switch_on();
		emit_note(NOTE_TOGGLED, action);
	}
}

static void on_signal(int number)
{
	if (session.active && session.settings.signal_actions[number])
		toggle_tracing(session.settings.signal_actions[number]);
}

void entry_filter_install_signal_handlers(void)
{
	struct sigaction action = { .sa_handler = on_signal,
		                    .sa_flags = SA_RESTART | SA_RESTORER,
		                    .sa_restorer = return_from_signal };

	for (int number = 1; number <= MAX_SIGNAL; number++)
		if (session.settings.signal_actions[number])
			SYSCALL(SYS_rt_sigaction, number, &action, 0, sizeof(uint64_t));
}

/* A ring's memory for scopes passes to the next thread that gets the ring. */
static __attribute__((noinline)) void find_memory(struct thread *thread)
{
	static struct open_scope *by_ring[MAX_RINGS];
	uint64_t mask = block_signals();
	const struct producer *producer = current_producer();

	if (producer == &thread->own) {
		struct open_scope **memory = &by_ring[producer->index];

		/* A forked child keeps its parent's, under the number of its own ring. */
		if (thread->scopes) {
			by_ring[thread->scopes_ring] = *memory;
			*memory = thread->scopes;
		} else if (!*memory) {
			*memory = map_memory(MAX_OPEN_SCOPES * sizeof(**memory));
		}
		thread->scopes = *memory;
		thread->scopes_ring = producer->index;
	}
	restore_signals(mask);
}

/*
 * A signal handler may come between any two instructions here. It drops dead scopes, and leaves its
 * own behind, dead too, and a stack range. So the count is read once for each decision, and is
 * never counted down in place.
 */
static struct open_scope *top_scope(const struct thread *thread)
{
	uint32_t count = LOAD(thread->scope_count);

	return count ? &thread->scopes[count - 1] : NULL;
}

static void end_ranges(struct thread *thread)
{
	STORE(thread->muted.high, 0);
	STORE(thread->open.high, 0);
	if (thread->ordered_ring && filters_on_entry() && owns_current_ring(thread))
		STORE(thread->own.ring->ordered.low, UINT64_MAX);
}

/* The ranges end last: until then a handler may begin one for a scope that is dropped here. */
static void drop_from(struct thread *thread, const struct open_scope *first)
{
	STORE(thread->scope_count, (uint32_t)(first - thread->scopes));
	thread->lost_slot = first > thread->scopes ? first[-1].lost_slot : NULL;
	end_ranges(thread);
}

static uintptr_t *unsent_high_in(struct open_scope *open)
{
	return open ? &open->unsent_high : &this_thread()->unsent_high;
}

static bool is_alive(const struct open_scope *open)
{
	return !RETURN_SLOT_LASTS || !open->return_address || *open->slot == open->return_address;
}

static bool is_in_handler(const struct entry *entry)
{
	uint32_t kind = entry->tag & TAG_CALLER_MASK;

	return !(entry->tag & TAG_SHARES_FRAME) &&
	       (kind == CALLER_SIGNAL ||
	        (kind == CALLER_UNHOOKED && is_on_signal_stack(entry->slot)));
}

/* A signal stack may be an array in a frame of the thread's own, above the calls that are open. */
static bool has_climbed_to_handler(struct thread *thread, const struct entry *entry)
{
	if (thread->was_on_signal_stack || (entry->rule && is_in_handler(entry)))
		thread->was_on_signal_stack = runs_on_signal_stack();
	return thread->was_on_signal_stack;
}

static bool is_left(struct thread *thread, const struct open_scope *top, const struct entry *entry)
{
	/* While its exit is yet to come, the entry may be on a fiber in a local array. */
	if (top->slot != entry->slot)
		return top->slot < entry->slot && (top->tag & (TAG_NO_EXIT | TAG_BY_NAME)) &&
		       !has_climbed_to_handler(thread, entry);
	return !(entry->tag & TAG_SHARES_FRAME) &&
	       (!top->makes_tail_calls || (top->tag & TAG_NO_EXIT));
}

/* Returns the innermost that is still open, or NULL. */
static struct open_scope *drop_dead_scopes(struct thread *thread, const struct entry *entry)
{
	for (struct open_scope *top; (top = top_scope(thread)); drop_from(thread, top)) {
		if (is_alive(top) && !is_left(thread, top, entry))
			return top;
		/* By the stack pointers alone, the next call that is sent may seem to be inside it.
		 */
		if (top->was_sent && (top->tag & TAG_NO_EXIT) &&
		    (top->slot > entry->slot || entry->is_unsent || filters_on_entry()))
			emit_note(NOTE_RETURNED, (uintptr_t)top->slot);
	}
	return NULL;
}

/* Scopes are kept for the thread's own stack, and not while a child may share our TLS. */
static bool is_at_home(const uintptr_t *slot)
{
	return is_on_own_stack((uintptr_t)slot) && !this_thread()->guests;
}

/* Sets `inside`, and returns whether the call lies in that scope, with room for one more. */
static bool find_place(struct entry *entry)
{
	struct thread *thread = this_thread();

	if (!thread->guests && (!thread->scopes || thread->scopes_ring != thread->own.index))
		find_memory(thread);
	if (!thread->scopes)
		return false;

	struct open_scope *top =
		is_at_home(entry->slot) ? drop_dead_scopes(thread, entry) : top_scope(thread);
	entry->inside = top;
	return is_at_home(entry->slot) && (!top || top->slot >= entry->slot) &&
	       top != &thread->scopes[MAX_OPEN_SCOPES - 1];
}

/* NULL if the caller's scope is not known here: on a fiber, in a child that shares our TLS, or once
 * the rules have changed. */
static const struct scope *callers_scope(struct entry *entry)
{
	if (session.arena->repatch_state) {
		entry_filter_end_estimates(entry);
		return NULL;
	}
	if (find_place(entry))
		return entry->inside ? &entry->inside->scope : &root;

	const struct open_scope *top = entry->inside;
	if (top && top->scope.region == REGION_BLOCKED && is_alive(top) &&
	    (this_thread()->guests
	             ? is_on_own_stack((uintptr_t)entry->slot) && top->slot >= entry->slot
	             : is_in_handler(entry)))
		entry->tag |= TAG_BLOCKED;
	return NULL;
}

uint32_t entry_filter_tag_at(uintptr_t sp)
{
	struct entry entry = { .slot = (const uintptr_t *)sp - 1 };
	const struct scope *scope = filters_on_entry() ? callers_scope(&entry) : NULL;

	return (scope && scope->region == REGION_BLOCKED ? TAG_BLOCKED : 0) |
	       (LOAD(session.arena->is_off) ? TAG_WHILE_OFF : 0);
}

static bool is_same_scope(const struct scope *left, const struct scope *right)
{
	return left->levels_left == right->levels_left && left->region == right->region &&
	       left->min_size == right->min_size;
}

static bool is_muted(const struct scope *scope)
{
	return scope->region != REGION_INSIDE || !scope->levels_left;
}

bool entry_filter_is_routine(const struct rule *rule)
{
	return !(rule->actions &
	         (ACTIONS_ON_OTHERS | ACTION_CONDITION | ACTION_HIDE | ACTION_ELSEWHERE)) &&
	       rule->own_size >= root.min_size;
}

static void set_range(struct stack_range *stack_range, const struct open_scope *top, uintptr_t high)
{
	static const uintptr_t for_ever;

	stack_range->low = this_thread()->stack_low;
	stack_range->guard = top && RETURN_SLOT_LASTS ? top->slot : &for_ever;
	stack_range->value = top && RETURN_SLOT_LASTS ? top->return_address : for_ever;
	STORE(stack_range->high, high);
}

/* Until the next call that comes here, the assembly handles those that have no rule of their own.
 */
static void begin_range(struct thread *thread, struct open_scope *top)
{
	const struct scope *scope = top ? &top->scope : &root;

	if (top && !top->return_address)
		return;
	if (is_muted(scope)) {
		set_range(&thread->muted, top, *unsent_high_in(top));
	} else if (scope_is_wide_open(scope) && scope->min_size == root.min_size &&
	           !LOAD(session.arena->is_off)) {
		*unsent_high_in(top) = 0;
		set_range(&thread->open, top, top ? (uintptr_t)top->slot : thread->stack_high);
	}
}

/*
 * The kernel's events do not pass here, so the recorder must know which of them lie below a -N, and
 * which in any call at all.
 */
static bool is_filtered_root(const struct scope *caller, const struct scope *own)
{
	return session.settings.sends_filtered_roots && caller->region != REGION_BLOCKED &&
	       (caller == &root || own->region == REGION_BLOCKED);
}

/*
 * The exit of a dropped call is dropped too. Unless the scope is muted, the call may be the tail of
 * one that was sent, whose exit that is as well.
 */
static void note_if_unsent(const struct entry *entry, const struct scope *caller, bool is_sent)
{
	uintptr_t *high = unsent_high_in(entry->inside),
		  end = (uintptr_t)entry->slot + is_muted(caller);

	if (is_sent && !entry->must_be_remembered)
		*high = 0;
	else if (!is_sent && (!entry->inside || entry->slot < entry->inside->slot) && *high < end)
		*high = end;
}

bool entry_filter_admit(struct entry *entry, struct registers *regs)
{
	const struct rule *rule = entry->rule;

	end_ranges(this_thread());

	const struct scope *caller = callers_scope(entry);
	bool applies = !(rule->actions & ACTION_CONDITION) || !regs ||
	               condition_holds(&rule->condition,
	                               *argument_register(regs, rule->condition.argument));

	entry->scope = caller ? *caller : (struct scope){ .levels_left = UNLIMITED_DEPTH };
	entry->tag |= applies ? 0 : TAG_CONDITION_FAILED;

	bool is_reached = scope_enter(&entry->scope, &root, rule, applies);
	if (is_reached && (rule->actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF)))
		toggle_tracing(rule->actions & ACTION_TRACE_OFF ? TOGGLE_OFF : TOGGLE_ON);
	entry->finishes = is_reached && (rule->actions & ACTION_FINISH);
	if (LOAD(session.arena->is_off))
		entry->tag |= TAG_WHILE_OFF;

	bool is_admitted =
		is_reached && !(entry->tag & TAG_WHILE_OFF) && scope_admit(&entry->scope, rule);
	if (!caller)
		return true;

	bool is_root_sent = !is_admitted && is_filtered_root(caller, &entry->scope);
	bool is_sent =
		is_admitted || is_root_sent ||
		(entry->scope.region != REGION_BLOCKED && (rule->actions & ACTIONS_ON_OTHERS));
	entry->must_be_remembered = (entry->tag & TAG_BY_NAME) || is_root_sent ||
	                            !is_same_scope(caller, &entry->scope) ||
	                            (is_sent && is_muted(caller));
	note_if_unsent(entry, caller, is_sent);
	if (!entry->must_be_remembered)
		begin_range(this_thread(), entry->inside);
	return is_sent;
}

static void remember(const struct entry *entry, bool is_sent)
{
	struct thread *thread = this_thread();
	bool is_inlined = (entry->tag & TAG_BY_NAME) && (entry->tag & TAG_SHARES_FRAME);
	const uintptr_t *lost_slot = entry->tag & TAG_NO_EXIT ? entry->slot
	                             : entry->inside          ? entry->inside->lost_slot
	                                                      : NULL;
	uint32_t position = entry->inside ? (uint32_t)(entry->inside + 1 - thread->scopes) : 0;
	volatile struct open_scope *open = &thread->scopes[position];

	/* A signal handler may use the same position before the count is stored. */
	do {
		open->slot = entry->slot;
		open->return_address = is_inlined          ? 0
		                       : RETURN_SLOT_LASTS ? *entry->slot
		                                           : (uintptr_t)entry->slot;
		open->unsent_high = 0;
		open->scope = entry->scope;
		open->tag = entry->tag;
		open->was_sent = is_sent;
		open->makes_tail_calls = entry->makes_tail_calls;
		open->lost_parts = entry->result_parts;
		open->lost_slot = lost_slot;
		STORE(thread->scope_count, position + 1);
	} while (open->slot != entry->slot);
	thread->lost_slot = lost_slot;
	end_ranges(thread);
}

void entry_filter_conclude(const struct entry *entry, bool is_sent)
{
	if (entry->must_be_remembered)
		remember(entry, is_sent);
	if (entry->finishes)
		toggle_tracing(TOGGLE_FINISH);
}

/* Whether any call with this slot may have been sent. `top` becomes the scope around them all. */
static bool was_any_sent(const struct thread *thread, const uintptr_t *slot,
                         struct open_scope **top)
{
	bool was_sent = false;

	for (; *top && (*top)->slot == slot; *top = *top == thread->scopes ? NULL : *top - 1)
		was_sent |= (*top)->was_sent;
	return was_sent || (uintptr_t)slot >= *unsent_high_in(*top);
}

bool entry_filter_leave(const uintptr_t *slot)
{
	struct thread *thread = this_thread();
	struct open_scope *innermost = top_scope(thread), *top = innermost;

	end_ranges(thread);
	if (!is_at_home(slot) || session.arena->repatch_state)
		return true;
	/* Scopes below were left by a jump if this exit is of a remembered call. Else it may be on
	 * a fiber. */
	while (top && top->slot < slot)
		top = top == thread->scopes ? NULL : top - 1;
	if (top != innermost && (!top || top->slot != slot))
		return true;

	bool is_sent = was_any_sent(thread, slot, &top);
	if (top != innermost)
		drop_from(thread, top ? top + 1 : thread->scopes);
	if (!top || is_alive(top))
		begin_range(thread, top);
	return is_sent;
}

bool entry_filter_lose_exit(const uintptr_t *slot, uint16_t result_parts)
{
	struct thread *thread = this_thread();
	struct entry entry = { .slot = slot,
		               .tag = TAG_SHARES_FRAME | TAG_NO_EXIT,
		               .result_parts = result_parts,
		               .is_unsent = true };

	if (!find_place(&entry))
		return true;

	struct open_scope *outer = entry.inside;
	bool is_sent = was_any_sent(thread, slot, &outer) || !filters_on_entry() ||
	               session.arena->repatch_state;
	if (outer == entry.inside && is_sent) {
		entry.scope = outer ? outer->scope : root;
		remember(&entry, true);
		return true;
	}
	for (struct open_scope *open = outer ? outer + 1 : thread->scopes; open <= entry.inside;
	     open++) {
		open->tag |= TAG_NO_EXIT;
		open->was_sent |= is_sent;
		open->lost_parts |= result_parts;
		thread->lost_slot = open->lost_slot = slot;
	}
	return is_sent;
}

bool entry_filter_regain_exit(const uintptr_t *slot, uint16_t *result_parts)
{
	struct thread *thread = this_thread();
	const struct entry exit = { .slot = slot, .tag = TAG_SHARES_FRAME };
	struct open_scope *top = thread->lost_slot && thread->lost_slot <= slot && is_at_home(slot)
	                                 ? drop_dead_scopes(thread, &exit)
	                                 : NULL;

	if (!top || top->slot != slot || !(top->tag & TAG_NO_EXIT))
		return false;
	*result_parts = top->lost_parts;

	bool is_sent = was_any_sent(thread, slot, &top);
	drop_from(thread, top ? top + 1 : thread->scopes);
	return is_sent;
}

void entry_filter_end_estimates(const struct entry *entry)
{
	if (this_thread()->lost_slot && is_at_home(entry->slot))
		drop_dead_scopes(this_thread(), entry);
}

bool entry_filter_leave_by_name(uint32_t tag, uintptr_t sp)
{
	struct thread *thread = this_thread();

	end_ranges(thread);
	if (thread->guests || !is_on_own_stack(sp))
		return true;
	for (uint32_t position = LOAD(thread->scope_count); position-- > 0;) {
		const struct open_scope *open = &thread->scopes[position];
		bool is_at_or_above = (uintptr_t)open->slot >= sp || !open->return_address;

		if (is_at_or_above && tag_id(open->tag) == tag_id(tag)) {
			bool was_sent = open->was_sent;

			drop_from(thread, open);
			return was_sent;
		}
		if (is_at_or_above && open->return_address)
			break;
	}
	return true;
}

void entry_filter_unwind(uintptr_t sp)
{
	struct thread *thread = this_thread();

	end_ranges(thread);
	if (thread->guests || !is_on_own_stack(sp))
		return;
	for (const struct open_scope *top; (top = top_scope(thread)) && (uintptr_t)top->slot < sp;)
		drop_from(thread, top);
}
