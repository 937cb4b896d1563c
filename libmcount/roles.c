#include "roles.h"

#include "emit.h"
#include "modules.h"
#include "returns.h"
#include "scopes.h"

typedef uintptr_t (*context_getter)(void *context);
typedef int (*frame_callback)(void *context, void *argument);
typedef int (*backtrace_function)(frame_callback callback, void *argument);

struct backtrace {
	frame_callback callback;
	void *argument;
	context_getter get_ip;
	bool past_wrapper;
};

static int filter_frame(void *context, void *argument)
{
	struct backtrace *walk = argument;
	uintptr_t ip = walk->get_ip(context);

	if (is_stub(ip))
		return 0;
	if (!walk->past_wrapper) {
		walk->past_wrapper = true;
		return 0;
	}
	return walk->callback(context, walk->argument);
}

static int filtered_backtrace(frame_callback callback, void *argument, backtrace_function original,
                              context_getter get_ip)
{
	struct backtrace walk = { callback, argument, get_ip, false };

	return original(filter_frame, &walk);
}

bool hide_stubs_from_backtrace(struct registers *regs, const struct site *site)
{
	if (*argument_register(regs, 0) == (uintptr_t)filter_frame)
		return false;
	*argument_register(regs, 2) =
		(uintptr_t)site->target - site->function->helper + site->function->start;
	*argument_register(regs, 3) = (uintptr_t)site->target;
	regs->target = (uintptr_t)filtered_backtrace;
	return true;
}

/*
 * The nongnu libunwind will store the landing pad where it read the return address. That is the
 * stub's own word, which every call from that site needs: so point it to the slot on the stack,
 * or where that does not last, to a word of the thread's.
 */
static void protect_stub(uintptr_t *cursor, uintptr_t *slot)
{
	uintptr_t stub = RETURN_SLOT_LASTS ? *slot : 0;

	if (!RETURN_SLOT_LASTS)
		slot = &this_thread()->landing_pad;
	for (unsigned i = 0; i < NONGNU_CURSOR_WORDS; i++) {
		uintptr_t offset = cursor[i] - (uintptr_t)stubs;

		if (offset < sizeof(stubs) &&
		    (!RETURN_SLOT_LASTS || stub == (uintptr_t)return_stubs + offset)) {
			*slot = stubs[offset / STUB_SIZE].real_return;
			cursor[i] = (uintptr_t)slot;
		}
	}
}

/* After a jump or a switch that left no event, only this shows what the handler runs inside. */
void note_interruption(const uintptr_t *handler_slot)
{
	if (interrupted_sp(handler_slot))
		emit_note(NOTE_INTERRUPTED, interrupted_sp(handler_slot));
}

static void note_switch(const uint64_t *context)
{
	if (context_new_stack(context))
		emit_note(NOTE_NEW_STACK, context_new_stack(context));
	else
		emit_note(NOTE_CONTEXT, (uintptr_t)context);
	emit_note(NOTE_SWITCH, context_sp(context));
}

/* A personality routine sets the selector just before the unwinder jumps to the landing pad. */
static void note_landing(struct registers *regs, context_getter get_cfa)
{
	if ((int)*argument_register(regs, 1) != EXCEPTION_SELECTOR_REGISTER)
		return;

	void *context = (void *)*argument_register(regs, 0);
	uintptr_t *sp = (uintptr_t *)get_cfa(context);
	/* libgcc reports the CFA of the frame below. */
	if (returns_unwinder() == UNWINDER_NONGNU)
		protect_stub(context, sp - 1);
	else if (IS_STUBS_CFA(sp))
		sp--;
	scopes_unwind((uintptr_t)sp);
	emit_note(*argument_register(regs, 2) ? NOTE_CATCH : NOTE_CLEANUP, (uintptr_t)sp);
}

void play_role(struct registers *regs, const struct site *site, uintptr_t *slot)
{
	const uint64_t *first = (const uint64_t *)*argument_register(regs, 0);

	switch ((enum role)site->function->role) {
	case ROLE_LOADER:
		modules_update();
		break;
	case ROLE_NEEDS_CALLER:
		if (is_stub(*slot)) {
			*slot = real_return_address(*slot);
			emit_note(NOTE_UNHOOKED, (uintptr_t)slot);
		}
		break;
	case ROLE_LONGJMP:
		scopes_unwind(jump_buffer_sp(first));
		emit_note(NOTE_JUMP, jump_buffer_sp(first));
		break;
	case ROLE_SETCONTEXT:
		note_switch(first);
		break;
	case ROLE_SWAPCONTEXT:
		emit_note(NOTE_CONTEXT, (uintptr_t)first);
		emit_note(NOTE_SUSPEND, (uintptr_t)first_stack_argument(slot));
		note_switch((const uint64_t *)*argument_register(regs, 1));
		break;
	case ROLE_THREAD_EXIT:
		emit_note(NOTE_THREAD_EXIT, (uintptr_t)slot);
		break;
	case ROLE_LANDING:
		note_landing(regs, (context_getter)site->target);
		break;
	case ROLE_NONE:
	case ROLE_FIND_FRAME:
	case ROLE_BACKTRACE:
		break;
	}
}
