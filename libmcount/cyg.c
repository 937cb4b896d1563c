/*
 * The hooks of -finstrument-functions. The compiler calls them as ordinary functions, also from
 * inlined copies, and tells them the function's address and its return address.
 */
#include "bind.h"
#include "callers.h"
#include "capture.h"
#include "emit.h"
#include "entry_filter.h"
#include "hooks.h"
#include "mailbox.h"
#include "modules.h"
#include "observe.h"
#include "roles.h"
#include "site_cache.h"

enum {
	MAX_SLOT_SEARCH = 1 << 20, /* words */
	MAX_STRAY_FUNCTIONS = 1 << 14,
};

#define SLOT_NOT_FOUND UINTPTR_MAX

/* An inlined function may have its address in a module that has no plan for it. */
static struct plan_function *ask_for_function(uintptr_t address)
{
	static struct plan_function strays[MAX_STRAY_FUNCTIONS];
	static uint32_t strays_used;
	struct plan_function *function = strays;
	struct conversation talk;

	conversation_begin(&talk);
	if (ask(&talk, REQUEST_FUNCTION, address, 0, NULL))
		function += reserve_record(&strays_used, MAX_STRAY_FUNCTIONS);
	if (function != strays)
		memcpy(function, talk.mailbox->data, sizeof(*function));
	conversation_end(&talk);
	return function;
}

static __attribute__((noinline)) const struct plan_function *resolve_function(uintptr_t address)
{
	const struct module *module = module_at(address);
	struct plan_function *function = module ? module_function_at(module, address) : NULL;

	if (!function || !function->id)
		function = ask_for_function(address);
	place_remember(&(struct known_place){ .address = address + 1, .function = function });
	return function;
}

/* No call ends one byte into a function, so that address is free to stand for the function. */
static const struct plan_function *find_function(uintptr_t address)
{
	const struct known_place *place = place_find(address + 1);

	return place ? place->function : resolve_function(address);
}

/*
 * The first hook that runs in a function, if it names that function, is its own. Any other belongs
 * to something inlined, or to a part of a coroutine, and its return address need not be on the
 * stack.
 */
static __attribute__((noinline)) struct known_place *
resolve_hook_call(uintptr_t address, uintptr_t function, struct known_place *fresh)
{
	const struct module *module = module_at(address - 1);
	struct plan_function *host = module ? module_function_at(module, address - 1) : NULL;
	bool is_own = host && module->start + host->start == function;

	if (is_own) {
		uint32_t offset = (uint32_t)(address - module->start);

		SWAP_IF(host->first_cyg_call, 0, offset);
		is_own = host->first_cyg_call == offset;
	}
	*fresh =
		(struct known_place){ .address = address, .function = host, .is_inlined = !is_own };
	return place_remember(fresh);
}

/* Where the slot does not last, the unwind rules alone tell where it was. */
static bool is_slot_of(const uintptr_t *slot, uintptr_t call_site)
{
	return !RETURN_SLOT_LASTS || *slot == call_site;
}

/*
 * Only the place of the return address shows, after a jump, that a new call is not inside the one
 * that was left. The unwind rules say where it is. Without them it is searched for, which may find
 * a stale copy lower in the frame.
 */
static const uintptr_t *find_slot(struct known_place *place, const uintptr_t *sp,
                                  const uintptr_t *frame_pointer, uintptr_t call_site)
{
	const struct plan_function *host = place->function;
	uintptr_t known = place->slot_distance, words = host->slot_offset / sizeof(*sp);

	if (host->slot == SLOT_AT_FRAME_POINTER && is_slot_of(frame_pointer + 1 + words, call_site))
		return frame_pointer + 1 + words;
	if (host->slot == SLOT_PUSHED && is_slot_of(sp + words, call_site))
		return sp + words;
	if (!RETURN_SLOT_LASTS || known == SLOT_NOT_FOUND)
		return sp;
	if (sp[known] == call_site)
		return sp + known;
	if (!module_at(call_site))
		return sp;
	for (uintptr_t distance = 0; distance < MAX_SLOT_SEARCH; distance++) {
		if (sp[distance] == call_site) {
			place->slot_distance = distance;
			return sp + distance;
		}
	}
	place->slot_distance = SLOT_NOT_FOUND;
	return sp;
}

/* `call_site` is 0 unless it is to be recorded. */
static void emit_entry(const struct plan_function *function, const uintptr_t *slot, uint32_t tag,
                       uintptr_t call_site)
{
	observe_before_entry(function->result_parts, (uintptr_t)slot);
	if (call_site)
		emit_entry_with_call_site((uintptr_t)slot, tag, call_site);
	else
		emit_one((uintptr_t)slot, tag);
	observe_after_entry(function->result_parts, (uintptr_t)slot);
}

static __attribute__((noinline)) void filter_entry(const struct plan_function *function,
                                                   const uintptr_t *slot, uint32_t tag,
                                                   uintptr_t call_site)
{
	struct entry entry = { .rule = &function->rule, .slot = slot, .tag = tag };
	bool is_sent = entry_filter_admit(&entry, NULL);

	if (is_sent)
		emit_entry(function, slot, entry.tag, call_site);
	entry_filter_conclude(&entry, is_sent);
}

static bool suits_assembly(const struct plan_function *function)
{
	return can_record_in_assembly() && !filters_on_entry() &&
	       !(function->result_parts & RESULT_OBSERVED);
}

void hook_cyg_enter(uintptr_t address, uintptr_t call_site, const uintptr_t *hook_slot,
                    const uintptr_t *frame_pointer)
{
	uint32_t revision = LOAD(resident.header.revision);
	const struct plan_function *function = session.active ? find_function(address) : NULL;
	const uintptr_t *frame = hook_slot + 1, *sp = frame;
	struct known_place fresh;

	if (!function || !function->id)
		return;

	callers_review();

	struct known_place *place = place_find(*hook_slot);
	if (!place)
		place = resolve_hook_call(*hook_slot, address, &fresh);
	if (!place->is_inlined)
		sp = find_slot(place, frame, frame_pointer, call_site);

	uint32_t tag = function->id << TAG_ID_SHIFT | TAG_BY_NAME |
	               (place->is_inlined ? TAG_SHARES_FRAME : caller_at(call_site).kind);
	bool is_by_frame_pointer =
		!place->is_inlined && place->function->slot == SLOT_AT_FRAME_POINTER;
	/* An inlined copy is told its host's call site. */
	uintptr_t recorded_site =
		(function->rule.actions & ACTION_CALLSITE) && !place->is_inlined ? call_site : 0;
	if ((tag & TAG_CALLER_MASK) == CALLER_SIGNAL &&
	    (RETURN_SLOT_LASTS ? *sp == call_site : sp != frame))
		note_interruption(sp);
	else if (suits_assembly(function) && !recorded_site &&
	         !((tag & TAG_CALLER_MASK) == CALLER_UNHOOKED && this_thread()->lost_slot))
		site_cache_add(&(struct site_cache_entry){
			*hook_slot, call_site, address,
			distance_to_slot(sp, frame, is_by_frame_pointer ? frame_pointer : NULL),
			tag, revision });
	if (filters_on_entry()) {
		filter_entry(function, sp, tag, recorded_site);
	} else {
		entry_filter_end_estimates(&(struct entry){ &function->rule, sp, .tag = tag });
		emit_entry(function, sp, tag, recorded_site);
	}
}

void hook_cyg_exit(uintptr_t address, uintptr_t call_site, const uintptr_t *hook_slot)
{
	uint32_t revision = LOAD(resident.header.revision);
	const struct plan_function *function = session.active ? find_function(address) : NULL;
	/* If the function jumped here, this is its own slot. Otherwise its frame begins above ours.
	 */
	uintptr_t sp = (uintptr_t)(*hook_slot == call_site ? hook_slot : hook_slot + 1);

	if (!function || !function->id)
		return;

	uint32_t tag = function->id << TAG_ID_SHIFT | TAG_EXIT | TAG_BY_NAME;
	if (suits_assembly(function))
		site_cache_add(&(struct site_cache_entry){
			.call = address + 1, .tag = tag, .revision = revision });
	if (filters_on_entry() && !entry_filter_leave_by_name(tag, sp))
		return;
	observe_before_exit(function->result_parts, sp);
	emit_one(sp, tag);
}
