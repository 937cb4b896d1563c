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

/* NULL if the word may not be read. */
static inline const uintptr_t *word_at(struct bounds *bounds, uintptr_t base, int32_t offset)
{
	const uintptr_t place = base + (uintptr_t)(intptr_t)offset;

	return place % sizeof(place) == 0 && (place - bounds->low < bounds->high - bounds->low ||
	                                      extend(bounds, place))
	               ? (const uintptr_t *)place
	               : NULL;
}

/* Fills in how the frame leads to its caller. Returns the caller's stack pointer, or 0. */
static inline uintptr_t step_out(struct fresh_frame *frame, const struct frame_rule *rule,
                                 struct bounds *bounds)
{
	uintptr_t base = frame->sp + (uintptr_t)(intptr_t)rule->base_offset;

	frame->frame = rule->frame;
	frame->return_address = frame->frame_pointer = frame->base = NULL;
	frame->needs_fp = rule->base >= FRAME_BY_FRAME_POINTER;
	if (rule->base == FRAME_BY_FRAME_POINTER) {
		base = frame->fp + (uintptr_t)(intptr_t)rule->base_offset;
	} else if (rule->base != FRAME_BY_STACK_POINTER) {
		if (rule->base == FRAME_IS_OUTERMOST ||
		    !(frame->base = word_at(bounds, frame->fp, rule->base_offset)))
			return 0;
		base = *frame->base;
	}
	if (base <= frame->sp)
		return 0;
	if (rule->frame_pointer_offset)
		frame->frame_pointer = frame->base
		                               ? word_at(bounds, frame->fp, 0)
		                               : word_at(bounds, base, rule->frame_pointer_offset);
	frame->return_address = word_at(bounds, base, rule->return_offset);
	return frame->return_address ? base : 0;
}

/* Of so many outer frames, how many still lead to their callers as they did. */
static uint32_t count_unchanged(const struct stack_walk *walk, uint32_t count)
{
	const struct stack_word *word = walk->words,
				*end = word + walk->frames[count - 1].word_count;

	while (word < end && *word->place == word->value)
		word++;
	while (count && walk->words + walk->frames[count - 1].word_count > word)
		count--;
	return count;
}

static __attribute__((noinline)) struct frame_rule find_rule(uintptr_t address)
{
	return module_at(address) ? learn_rule_at(address) : RULE_OF_FRAME_RECORD;
}

static inline struct stack_word *keep_word(struct stack_word *next, const uintptr_t *place)
{
	if (place)
		*next++ = (struct stack_word){ place, *place };
	return next;
}

/* Most code keeps any value in the frame pointer's register, and then it is not worth a look. */
static void keep_frames(struct stack_walk *walk, struct stack_change change, uint64_t *words)
{
	struct walked_frame *frame = &walk->frames[change.kept];
	struct stack_word *word = walk->words + (change.kept ? frame[-1].word_count : 0);
	bool is_fp_needed = change.kept && frame[-1].needs_fp;

	for (const struct fresh_frame *fresh = walk->fresh + change.added; fresh > walk->fresh;) {
		fresh--;
		word = keep_word(keep_word(word, fresh->return_address), fresh->base);
		if (is_fp_needed)
			word = keep_word(word, fresh->frame_pointer);
		is_fp_needed = fresh->needs_fp || (is_fp_needed && !fresh->frame_pointer);
		*frame++ = (struct walked_frame){ fresh->pc, fresh->sp, fresh->fp,
			                          (uint32_t)(word - walk->words), is_fp_needed };
		*words++ = fresh->frame;
	}
}

/* A thread that ran before the attach has its stack from the recorder. */
static struct bounds bounds_from(uintptr_t sp)
{
	const struct thread *thread = this_thread();
	const struct ring *ring = thread->own.ring;

	if (is_on_own_stack(sp))
		return (struct bounds){ sp, thread->stack_high, true };
	if (!thread->stack_high && owns_current_ring(thread) && LOAD(ring->is_stack_told) &&
	    sp >= ring->owner.stack_low && sp < ring->owner.stack_high)
		return (struct bounds){ sp, ring->owner.stack_high, true };
	return (struct bounds){ sp, (sp + PAGE - 1) & -(uintptr_t)PAGE, false };
}

struct stack_change walk_stack(struct stack_walk *walk, struct registers *regs, uint64_t *words)
{
	uintptr_t sp = (uintptr_t)(slot_of(regs) + 1), pc = return_address_in(slot_of(regs)),
		  fp = frame_pointer_of(regs);
	struct bounds bounds = bounds_from(sp);
	uint32_t kept = bounds.is_own_stack ? walk->reusable_count : 0, added = 0;

	for (;;) {
		while (kept && walk->frames[kept - 1].sp < sp)
			kept--;

		const struct walked_frame *met = &walk->frames[kept - !!kept];
		if (kept && met->pc == pc && met->sp == sp && (!met->needs_fp || met->fp == fp) &&
		    kept + added < MAX_HEAP_FRAMES) {
			const uint32_t unchanged = count_unchanged(walk, kept);

			if (unchanged == kept)
				break;
			kept = unchanged;
		}

		struct fresh_frame *frame = &walk->fresh[added++];
		const struct frame_rule *rule = cached_rule_at(pc);
		struct frame_rule learnt;

		if (!rule) {
			learnt = find_rule(pc);
			rule = &learnt;
		}
		frame->pc = pc;
		frame->sp = sp;
		frame->fp = fp;
		sp = step_out(frame, rule, &bounds);
		pc = sp ? return_address_in(frame->return_address) : 0;
		if (pc < PAGE || added == MAX_HEAP_FRAMES) {
			kept = 0;
			break;
		}
		fp = frame->frame_pointer ? *frame->frame_pointer : fp;
	}
	if (added == MAX_HEAP_FRAMES)
		walk->fresh[added - 1].frame = 0;
	keep_frames(walk, (struct stack_change){ kept, added }, words);
	walk->reusable_count = bounds.is_own_stack && added < MAX_HEAP_FRAMES ? kept + added : 0;
	return (struct stack_change){ kept, added };
}
