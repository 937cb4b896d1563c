#include "scopes.h"

#include <asm/signal.h>

#include "emit.h"
#include "hooks.h"
#include "returns.h"

enum {
	MAX_OPEN_SCOPES = 1 << 17
};

/*
 * No exit has to remove it: it is dead once its return address is no longer in its slot. So a jump
 * cannot strand it. On a CPU where slots do not last, exits and jumps remove it.
 */
struct open_scope {
	const uintptr_t *slot;
	uintptr_t return_address; /* 0 for an inlined call, which has none */
	struct scope scope;
	uint32_t tag;
	bool was_sent;
};

static struct scope root;

void scopes_refresh(void)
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

void switch_tracing(enum switch_action action)
{
	if (action == SWITCH_FINISH) {
		SWAP_IF(session.arena->finish_ticks, 0, read_ticks());
		wake_recorder();
	} else if (action == SWITCH_OFF) {
		if (SWAP_IF(session.arena->is_off, TRACING_ON, TRACING_OFF))
			emit_note(NOTE_SWITCHED, action);
	} else if (LOAD(session.arena->is_off)) {
		switch_on();
		emit_note(NOTE_SWITCHED, action);
	}
}

static void on_signal(int number)
{
	if (session.active && session.settings.signal_actions[number])
		switch_tracing(session.settings.signal_actions[number]);
}

void scopes_install_signal_handlers(void)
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
 * own behind, dead too, and a span. So the count is read once for each decision, and is never
 * counted down in place.
 */
static const struct open_scope *top_scope(const struct thread *thread)
{
	uint32_t count = LOAD(thread->scope_count);

	return count ? &thread->scopes[count - 1] : NULL;
}

static void drop_from(struct thread *thread, const struct open_scope *first)
{
	STORE(thread->scope_count, (uint32_t)(first - thread->scopes));
}

static bool is_alive(const struct open_scope *open)
{
	return !RETURN_SLOT_LASTS || !open->return_address || *open->slot == open->return_address ||
	       (is_stub(open->return_address) && is_stub(*open->slot));
}

static bool is_in_handler(const struct entry *entry)
{
	if (entry->tag & TAG_SHARES_FRAME)
		return false;

	uint32_t kind = entry->tag & TAG_BY_NAME ? entry->tag & TAG_CALLER_MASK
	                                         : caller_kind(real_return_address(*entry->slot));
	return kind == CALLER_SIGNAL ||
	       (kind == CALLER_UNHOOKED && is_on_signal_stack(entry->slot));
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
	if (top->slot != entry->slot)
		return top->slot < entry->slot && !is_stub(top->return_address) &&
		       !has_climbed_to_handler(thread, entry);

	bool is_tail_call = (entry->tag & TAG_SHARES_FRAME) ||
	                    (!(entry->tag & TAG_BY_NAME) && is_stub(*entry->slot));
	return !is_tail_call;
}

/* Returns the innermost that is still open, or NULL. */
static const struct open_scope *drop_dead_scopes(struct thread *thread, const struct entry *entry)
{
	for (const struct open_scope *top; (top = top_scope(thread)); drop_from(thread, top)) {
		if (is_alive(top) && !is_left(thread, top, entry))
			return top;
		/* By the stack pointers alone, the next call that is sent may seem to be inside it.
		 */
		if (top->was_sent && (top->tag & TAG_NO_EXIT) &&
		    (top->slot > entry->slot || filters_on_entry()))
			emit_note(NOTE_RETURNED, (uintptr_t)top->slot);
	}
	return NULL;
}

/* NULL if the caller's scope is not known here: on a fiber, in a child that shares our TLS, or once
 * the rules have changed. */
static const struct scope *callers_scope(struct entry *entry)
{
	struct thread *thread = this_thread();
	uintptr_t sp = (uintptr_t)entry->slot;

	if (session.arena->steering)
		return NULL;
	if (!thread->guests && (!thread->scopes || thread->scopes_ring != thread->own.index))
		find_memory(thread);
	if (!thread->scopes)
		return NULL;

	bool is_at_home = is_on_own_stack(sp);
	const struct open_scope *top =
		is_at_home && !thread->guests ? drop_dead_scopes(thread, entry) : top_scope(thread);
	bool is_below = is_at_home && (!top || top->slot >= entry->slot);

	entry->inside = top;
	if (top == &thread->scopes[MAX_OPEN_SCOPES - 1])
		return NULL;
	if (is_below && !thread->guests)
		return top ? &top->scope : &root;
	if (top && top->scope.zone == ZONE_BLOCKED && is_alive(top) &&
	    (thread->guests ? is_below : is_in_handler(entry)))
		entry->tag |= TAG_BLOCKED;
	return NULL;
}

uint32_t scopes_tag_at(uintptr_t sp)
{
	struct entry entry = { .slot = (const uintptr_t *)sp - 1 };
	const struct scope *scope = filters_on_entry() ? callers_scope(&entry) : NULL;

	return (scope && scope->zone == ZONE_BLOCKED ? TAG_BLOCKED : 0) |
	       (LOAD(session.arena->is_off) ? TAG_WHILE_OFF : 0);
}

static bool is_same_scope(const struct scope *left, const struct scope *right)
{
	return left->levels_left == right->levels_left && left->zone == right->zone &&
	       left->min_size == right->min_size;
}

/* Until the next call that comes here, the assembly handles those that have no rule of their own.
 */
static void set_span(struct span *span, const struct open_scope *top)
{
	static const uintptr_t for_ever;
	const struct thread *thread = this_thread();

	if (top && !top->return_address)
		return;
	span->low = thread->stack_low;
	span->witness = top && RETURN_SLOT_LASTS ? top->slot : &for_ever;
	span->value = top && RETURN_SLOT_LASTS ? top->return_address : for_ever;
	STORE(span->high, top ? (uintptr_t)top->slot : thread->stack_high);
}

static void end_spans(struct thread *thread)
{
	STORE(thread->muted.high, 0);
	STORE(thread->open.high, 0);
}

/* Where slots do not last, every exit must come to C, and so the entries may as well. */
static bool is_wide_open(const struct scope *scope)
{
	return RETURN_SLOT_LASTS && scope_is_wide_open(scope) && scope->min_size == root.min_size;
}

/*
 * The kernel's events do not pass here, so the recorder must know which of them lie below a -N, and
 * which in any call at all.
 */
static bool is_in_outline(const struct scope *caller, const struct scope *own)
{
	return session.settings.sends_outline && caller->zone != ZONE_BLOCKED &&
	       (caller == &root || own->zone == ZONE_BLOCKED);
}

enum admission scopes_admit(struct entry *entry, struct registers *regs)
{
	const struct rule *rule = entry->rule;

	end_spans(this_thread());

	const struct scope *caller = callers_scope(entry);
	bool applies = !(rule->actions & ACTION_CONDITION) || !regs ||
	               condition_holds(&rule->condition,
	                               *argument_register(regs, rule->condition.argument));

	entry->scope = caller ? *caller : (struct scope){ .levels_left = UNLIMITED_DEPTH };
	entry->tag |= applies ? 0 : TAG_CONDITION_FAILED;

	bool is_reached = scope_enter(&entry->scope, &root, rule, applies);
	if (is_reached && (rule->actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF)))
		switch_tracing(rule->actions & ACTION_TRACE_OFF ? SWITCH_OFF : SWITCH_ON);
	entry->finishes = is_reached && (rule->actions & ACTION_FINISH);
	if (LOAD(session.arena->is_off))
		entry->tag |= TAG_WHILE_OFF;

	bool is_admitted =
		is_reached && !(entry->tag & TAG_WHILE_OFF) && scope_admit(&entry->scope, rule);
	entry->must_be_remembered =
		caller && ((entry->tag & TAG_BY_NAME) || !is_same_scope(caller, &entry->scope));
	entry->is_routine = caller && is_admitted && is_wide_open(caller) &&
	                    !(rule->actions & (ACTIONS_ON_OTHERS | ACTION_CONDITION));
	if (entry->is_routine && !entry->must_be_remembered && !(entry->tag & TAG_NO_EXIT))
		set_span(&this_thread()->open, entry->inside);
	if (!caller || is_admitted) {
		entry->must_be_remembered |=
			caller && RETURN_SLOT_LASTS && (entry->tag & TAG_NO_EXIT);
		return SEND;
	}
	if (is_in_outline(caller, &entry->scope)) {
		entry->must_be_remembered = true;
		return SEND;
	}
	if (!entry->must_be_remembered && !(rule->actions & ACTIONS_ON_OTHERS) &&
	    (caller->zone != ZONE_INSIDE || !caller->levels_left))
		set_span(&this_thread()->muted, entry->inside);

	enum admission dropped =
		!RETURN_SLOT_LASTS && entry->must_be_remembered ? DROP_WITH_CALLEES : DROP;
	if (entry->scope.zone == ZONE_BLOCKED)
		return caller->zone == ZONE_BLOCKED ? dropped : DROP_WITH_CALLEES;
	return rule->actions & ACTIONS_ON_OTHERS ? SEND : dropped;
}

static void remember(const struct entry *entry, enum admission admission)
{
	struct thread *thread = this_thread();
	bool is_inlined = (entry->tag & TAG_BY_NAME) && (entry->tag & TAG_SHARES_FRAME);
	bool is_unread = !RETURN_SLOT_LASTS && (entry->tag & TAG_BY_NAME);
	uint32_t position = entry->inside ? (uint32_t)(entry->inside + 1 - thread->scopes) : 0;
	volatile struct open_scope *open = &thread->scopes[position];

	/* A signal handler may use the same position before the count is stored. */
	do {
		open->slot = entry->slot;
		open->return_address = is_inlined  ? 0
		                       : is_unread ? (uintptr_t)entry->slot
		                                   : *entry->slot;
		open->scope = entry->scope;
		open->tag = entry->tag;
		open->was_sent = admission == SEND;
		STORE(thread->scope_count, position + 1);
	} while (open->slot != entry->slot);
	end_spans(thread);
}

void scopes_conclude(const struct entry *entry, enum admission admission)
{
	if (entry->must_be_remembered)
		remember(entry, admission);
	if (entry->finishes)
		switch_tracing(SWITCH_FINISH);
}

bool scopes_leave_by_name(uint32_t tag, uintptr_t sp)
{
	struct thread *thread = this_thread();

	end_spans(thread);
	if (thread->guests || !is_on_own_stack(sp))
		return true;
	for (uint32_t position = LOAD(thread->scope_count); position-- > 0;) {
		const struct open_scope *open = &thread->scopes[position];
		bool is_at_or_above = (uintptr_t)open->slot >= sp || !open->return_address;

		if (is_at_or_above && tag_id(open->tag) == tag_id(tag)) {
			bool was_sent = open->was_sent;

			STORE(thread->scope_count, position);
			return was_sent;
		}
		if (is_at_or_above && open->return_address)
			break;
	}
	return true;
}

void scopes_leave(const uintptr_t *slot)
{
	struct thread *thread = this_thread();

	for (uint32_t position = thread->guests ? 0 : LOAD(thread->scope_count);
	     position-- > 0 && thread->scopes[position].slot <= slot;) {
		if (thread->scopes[position].slot == slot) {
			end_spans(thread);
			STORE(thread->scope_count, position);
		}
	}
}

void scopes_unwind(uintptr_t sp)
{
	struct thread *thread = this_thread();

	end_spans(thread);
	if (thread->guests || !is_on_own_stack(sp))
		return;
	for (const struct open_scope *top; (top = top_scope(thread)) && (uintptr_t)top->slot < sp;)
		drop_from(thread, top);
}
