#include "record/service/plan_file.h"

#include "base/output.h"
#include "protocol/plan.h"

enum {
	WORTH_SHARING = 256 << 10
};

static uint64_t aligned(uint64_t size)
{
	return (size + SHARED_ALIGNMENT - 1) & -(uint64_t)SHARED_ALIGNMENT;
}

const struct shared_plan *share_plan(struct plan_file *plans, int file, struct bytes plan)
{
	uint64_t position = map_get(&plans->positions, (uintptr_t)plan.next);
	size_t size = bytes_left(&plan);

	if (position || size < WORTH_SHARING)
		return position ? &plans->plans.items[position - 1] : NULL;

	off_t end = lseek(file, 0, SEEK_END);
	uint64_t start = aligned((uint64_t)end), area = start + aligned(size);
	uint64_t area_size = aligned(((const struct plan *)plan.next)->trampoline_area.count);
	bool is_shared =
		end > 0 && ftruncate(file, (off_t)(area + SHARED_ALIGNMENT + area_size)) == 0 &&
		lseek(file, (off_t)start, SEEK_SET) > 0 && write_all(file, plan.next, size) == 0 &&
		ARRAY_PUSH(&plans->plans, (struct shared_plan){ start, area }) &&
		map_set(&plans->positions, (uintptr_t)plan.next, plans->plans.count);
	return is_shared ? &ARRAY_LAST(&plans->plans) : NULL;
}

void plan_file_clear(struct plan_file *plans)
{
	free(plans->plans.items);
	map_free(&plans->positions);
	*plans = (struct plan_file){ 0 };
}
