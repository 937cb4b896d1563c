#include "consume/stack.h"
#include "unit.h"

enum {
	STACKS = 200,
	ADDRESSES = 500, /* few, so that some anchors are equal */
	MANY_STACKS = 50000
};

static size_t height_of(const struct stack *root)
{
	size_t lower = root->lower ? height_of(root->lower) : 0;
	size_t higher = root->higher ? height_of(root->higher) : 0;

	return 1 + MAX(lower, higher);
}

static void check_neighbours(struct stack *root, const struct stack *stacks, uint64_t sp)
{
	uint64_t below = 0, above = UINT64_MAX;
	struct stack *lower, *higher;

	for (const struct stack *stack = stacks; stack < stacks + STACKS; stack++) {
		if (stack->is_parked && stack->anchor <= sp)
			below = MAX(below, stack->anchor);
		else if (stack->is_parked)
			above = MIN(above, stack->anchor);
	}
	parked_neighbours(root, sp, &lower, &higher);
	assert_int_equal(lower ? lower->anchor : 0, below);
	assert_int_equal(higher ? higher->anchor : UINT64_MAX, above);
	assert_true((!lower || lower->is_parked) && (!higher || higher->is_parked));
}

TEST(neighbours_are_those_that_a_search_of_all_finds)
{
	static struct stack stacks[STACKS];
	struct stack *root = NULL;

	for (int step = 0; step < 20000; step++) {
		struct stack *stack = &stacks[random_number() % STACKS];

		if (stack->is_parked) {
			parked_remove(&root, stack);
		} else {
			stack->calls.id = (uint32_t)(stack - stacks) + 1;
			stack->anchor = 1 + random_number() % ADDRESSES;
			parked_insert(&root, stack);
		}
		check_neighbours(root, stacks, random_number() % (ADDRESSES + 2));
	}
}

TEST(stacks_in_order_of_address_leave_it_shallow)
{
	AUTO_FREE struct stack *stacks = calloc(MANY_STACKS, sizeof(*stacks));
	struct stack *root = NULL;

	for (uint32_t i = 0; i < MANY_STACKS; i++) {
		stacks[i].calls.id = i + 1;
		stacks[i].anchor = (i + 1ULL) << 16;
		parked_insert(&root, &stacks[i]);
	}
	assert_in_range(height_of(root), 16, 64);
	for (uint32_t i = 0; i < MANY_STACKS; i++)
		parked_remove(&root, &stacks[i]);
	assert_null(root);
}

RUN_TESTS(cmocka_unit_test(neighbours_are_those_that_a_search_of_all_finds),
          cmocka_unit_test(stacks_in_order_of_address_leave_it_shallow))
