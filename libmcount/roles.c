#include "roles.h"

#include "emit.h"
#include "entry_filter.h"
#include "jump_buffer.h"
#include "modules.h"
#include "python_profile.h"
#include "python_start.h"

typedef uintptr_t (*context_getter)(void *context);

/* After a jump or a switch that left no event, only this shows what the handler runs inside. */
void note_interruption(const uintptr_t *handler_slot)
{
	if (interrupted_sp(handler_slot)) {
		emit_note(NOTE_HANDLER, (uintptr_t)handler_slot);
		emit_note(NOTE_INTERRUPTED, interrupted_sp(handler_slot));
	}
}

static void note_switch(const uint64_t *context)
{
	if (context_new_stack(context))
		emit_note(NOTE_NEW_STACK, context_new_stack(context));
	else
		emit_note(NOTE_CONTEXT, (uintptr_t)context);
	emit_note(NOTE_SWITCH, context_sp(context));
	this_thread()->awaited = 0; /* any call on that stack may be */
}

/* A personality routine sets the selector just before the unwinder jumps to the landing pad. */
static void note_landing(struct registers *regs, context_getter get_cfa)
{
	if ((int)*argument_register(regs, 1) != EXCEPTION_SELECTOR_REGISTER)
		return;

	uintptr_t sp = get_cfa((void *)*argument_register(regs, 0));
	entry_filter_unwind(sp);
	emit_note(*argument_register(regs, 2) ? NOTE_CATCH : NOTE_CLEANUP, sp);
}

/* Without the note, the recorder tells the jump from the next event's stack pointer. */
static void note_jump(uintptr_t sp)
{
	if (!sp)
		return;
	entry_filter_unwind(sp);
	emit_note(NOTE_JUMP, sp);
}

void play_role(struct registers *regs, const struct site *site, const uintptr_t *slot)
{
	const uint64_t *first = (const uint64_t *)*argument_register(regs, 0);
	const struct module *module = module_at((uintptr_t)site);

	/* A new recording has yet to plan the module of a trampoline that a killed one has left. */
	if (!module &&
	    (site->function->role == ROLE_LONGJMP || site->function->role == ROLE_LANDING))
		return;
	switch ((enum role)site->function->role) {
	case ROLE_LOADER:
		modules_update();
		break;
	case ROLE_LONGJMP:
		note_jump(jump_buffer_sp(first,
		                         (jump_setter)(module->start + site->function->helper)));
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
		note_landing(regs, (context_getter)(module->start + site->function->helper));
		break;
	case ROLE_PYTHON_EVALUATOR:
		python_at_evaluator((void *)first, (void *)*argument_register(regs, 1),
		                    (int)*argument_register(regs, 2), (uintptr_t)slot);
		break;
	case ROLE_PYTHON_PROFILER:
		if (session.active)
			*argument_register(regs, 1) =
				python_profile_replace((void *)first, *argument_register(regs, 1),
			                               (void *)*argument_register(regs, 2));
		break;
	case ROLE_ALLOCATOR:
	case ROLE_NONE:
	case ROLE_FIND_FRAME:
		break;
	}
}
