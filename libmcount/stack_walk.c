#include "stack_walk.h"

#include "frame_cache.h"
#include "modules.h"
#include "peek.h"
#include "thread.h"

/* What may be read. Unwind rules may be wrong, and a frame pointer may be none. */
struct bounds {
	uintptr_t low, high;
	bool is_own_stack; /* or else `high` is only as far as it has proved readable */
};

enum {
	LARGEST_FOREIGN_FRAME = 1 << 20
};

static __attribute__((noinline)) bool extend(struct bounds *bounds, uintptr_t place)
{
	char byte;

	if (bounds->is_own_stack || place < bounds->low ||
	    place - bounds->high > LARGEST_FOREIGN_FRAME)
		return false;
	for (; bounds->high <= place; bounds->high += PAGE)
		if (!read_untrusted(&byte, bounds->high, sizeof(byte)))
			return false;
	return true;
}

static inline bool read_word(struct bounds *bounds, uintptr_t place, struct stack_word *word)
{
	if (place % sizeof(place) ||
	    (place - bounds->low >= bounds->high - bounds->low && !extend(bounds, place)))
		return false;
	*word = (struct stack_word){ (const uintptr_t *)place, *(const uintptr_t *)place };
	return true;
}

/* Fills in how the frame leads to its caller. Returns the caller's stack pointer, or 0. */
static inline uintptr_t step_out(struct walked_frame *frame, const struct frame_rule *rule,
                                 struct bounds *bounds)
{
	uintptr_t base = (rule->base == FRAME_BY_STACK_POINTER ? frame->sp : frame->fp) +
	                 (uintptr_t)(intptr_t)rule->base_offset;
	uintptr_t saved_fp = base + (uintptr_t)(intptr_t)rule->frame_pointer_offset;

	frame->frame_pointer.place = frame->base.place = NULL;
	frame->needs_fp = rule->base >= FRAME_BY_FRAME_POINTER;
	if (rule->base == FRAME_REALIGNED) {
		base = read_word(bounds, base, &frame->base) ? frame->base.value : 0;
		saved_fp = frame->fp;
	}
	return rule->base != FRAME_IS_OUTERMOST && base > frame->sp &&
	                       read_word(bounds, base + (uintptr_t)(intptr_t)rule->return_offset,
	                                 &frame->return_address) &&
	                       (!rule->frame_pointer_offset ||
	                        read_word(bounds, saved_fp, &frame->frame_pointer))
	               ? base
	               : 0;
}

/* How many outer frames still lead to their callers as they did. */
static uint32_t count_unchanged(const struct stack_walk *walk, uintptr_t sp)
{
	const struct walked_frame *frame = walk->frames, *end = frame + walk->reusable_count;

	while (frame < end && frame->sp >= sp &&
	       !((*frame->return_address.place ^ frame->return_address.value) |
	         (*frame->frame_pointer.place ^ frame->frame_pointer.value)) &&
	       (!frame->base.place || *frame->base.place == frame->base.value))
		frame++;
	return (uint32_t)(frame - walk->frames);
}

static __attribute__((noinline)) struct frame_rule find_rule(uintptr_t address)
{
	return module_at(address) ? learn_rule_at(address) : RULE_OF_FRAME_RECORD;
}

/* Most code keeps any value in the frame pointer's register, and then it is not worth a look. */
static void keep_frames(struct stack_walk *walk, struct stack_change change, uint64_t *words)
{
	bool is_fp_needed = change.kept && walk->frames[change.kept - 1].needs_fp;

	for (uint32_t i = 0; i < change.added; i++) {
		const struct walked_frame *fresh = &walk->fresh[change.added - 1 - i];
		struct walked_frame *frame = &walk->frames[change.kept + i];
		const bool saves_fp = fresh->frame_pointer.place;

		frame->return_address = fresh->return_address;
		frame->frame_pointer =
			saves_fp && is_fp_needed ? fresh->frame_pointer : fresh->return_address;
		frame->base = fresh->base;
		frame->pc = fresh->pc;
		frame->sp = fresh->sp;
		frame->fp = fresh->fp;
		frame->needs_fp = is_fp_needed = fresh->needs_fp || (is_fp_needed && !saves_fp);
		words[i] = walk->fresh_words[change.added - 1 - i];
	}
}

struct stack_change walk_stack(struct stack_walk *walk, struct registers *regs, uint64_t *words)
{
	static const uintptr_t unchanging;
	uintptr_t sp = (uintptr_t)(slot_of(regs) + 1), pc = return_address_in(slot_of(regs)),
		  fp = frame_pointer_of(regs);
	const bool is_own = is_on_own_stack(sp);
	struct bounds bounds = { sp, is_own ? this_thread()->stack_high : sp & -(uintptr_t)PAGE,
		                 is_own };
	uint32_t kept = is_own ? count_unchanged(walk, sp) : 0, added = 0;

	bounds.high = bounds.high < sp ? bounds.high + PAGE : bounds.high;
	for (;;) {
		while (kept && walk->frames[kept - 1].sp < sp)
			kept--;

		const struct walked_frame *met = &walk->frames[kept - !!kept];
		if (kept && met->sp == sp && met->pc == pc && (!met->needs_fp || met->fp == fp) &&
		    kept + added < MAX_HEAP_FRAMES)
			break;

		struct walked_frame *frame = &walk->fresh[added];
		const struct frame_rule *rule = cached_rule_at(pc);
		struct frame_rule learnt;

		if (!rule) {
			learnt = find_rule(pc);
			rule = &learnt;
		}
		frame->pc = pc;
		frame->sp = sp;
		frame->fp = fp;
		walk->fresh_words[added++] = rule->frame;
		sp = step_out(frame, rule, &bounds);
		pc = sp ? return_address_in(&frame->return_address.value) : 0;
		if (pc < PAGE || added == MAX_HEAP_FRAMES) {
			if (!sp)
				frame->return_address = (struct stack_word){ &unchanging, 0 };
			kept = 0;
			break;
		}
		fp = frame->frame_pointer.place ? frame->frame_pointer.value : fp;
	}
	if (added == MAX_HEAP_FRAMES)
		walk->fresh_words[added - 1] = 0;
	keep_frames(walk, (struct stack_change){ kept, added }, words);
	walk->reusable_count = is_own && added < MAX_HEAP_FRAMES ? kept + added : 0;
	return (struct stack_change){ kept, added };
}
