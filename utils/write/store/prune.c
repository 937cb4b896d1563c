#include "base/bytes.h"
#include "write/store/kinds.h"

enum fate {
	UNKNOWN, /* its first block is not among these, so the others must stay */
	UNDECIDED,
	KEPT,
	PRUNED,
};

struct pruning {
	struct map tasks, images; /* from an id to its fate */
	struct map renamed_at;    /* by task: the last time before `dropped_until` */
	const struct map *tasks_held;
	uint64_t dropped_until;
	bool has_failed;
};

/* The body is empty if it is compressed; such a block is rare, and stays. */
static struct bytes next_block(struct bytes *blocks, struct block_header *header)
{
	struct bytes stored = bytes_take(blocks, sizeof(*header));

	*header = (struct block_header){ 0 };
	if (!blocks->failed)
		memcpy(header, stored.next, sizeof(*header));

	struct bytes body = bytes_take(blocks, header->size);
	if (header->unpacked_size || blocks->failed)
		header->kind = 0;
	return body;
}

static uint64_t number_at(struct bytes body, unsigned position)
{
	while (position--)
		bytes_varint(&body);
	return bytes_varint(&body);
}

static void decide(struct pruning *pruning, struct map *fates, uint64_t id, enum fate fate)
{
	pruning->has_failed |= !map_set(fates, id, fate);
}

static void judge_task(struct pruning *pruning, uint32_t kind, struct bytes body)
{
	enum {
		END_TIME = 1,
		CHUNK_COUNT = 3
	};
	uint64_t id = number_at(body, 0);

	if (kind == BLOCK_IMAGE)
		decide(pruning, &pruning->images, id, UNDECIDED);
	if (kind == BLOCK_TASK)
		decide(pruning, &pruning->tasks, id, KEPT);
	if (kind == BLOCK_RENAME && number_at(body, 1) < pruning->dropped_until)
		pruning->has_failed |= !map_set(&pruning->renamed_at, id, number_at(body, 1));
	if (kind == BLOCK_TASK_END && map_get(&pruning->tasks, id) &&
	    !map_get(pruning->tasks_held, id) &&
	    (number_at(body, END_TIME) <= pruning->dropped_until || !number_at(body, CHUNK_COUNT)))
		decide(pruning, &pruning->tasks, id, PRUNED);
}

static void judge_image(struct pruning *pruning, uint32_t kind, struct bytes body)
{
	enum {
		IMAGE = 4
	};
	uint64_t image = number_at(body, IMAGE), fate = map_get(&pruning->images, image);

	if (kind == BLOCK_TASK && (fate == UNDECIDED || fate == PRUNED))
		decide(pruning, &pruning->images, image,
		       (enum fate)map_get(&pruning->tasks, number_at(body, 0)));
}

static bool is_pruned(const struct pruning *pruning, uint32_t kind, struct bytes body)
{
	switch (kind) {
	case BLOCK_TASK:
	case BLOCK_TASK_END:
		return map_get(&pruning->tasks, number_at(body, 0)) == PRUNED;
	case BLOCK_RENAME:
		return map_get(&pruning->tasks, number_at(body, 0)) == PRUNED ||
		       map_get(&pruning->renamed_at, number_at(body, 0)) > number_at(body, 1);
	case BLOCK_IMAGE:
	case BLOCK_LOAD:
		return map_get(&pruning->images, number_at(body, 0)) == PRUNED;
	case BLOCK_DROPPED:
		return number_at(body, 1) < pruning->dropped_until;
	default:
		return false;
	}
}

static void judge_all(struct pruning *pruning, struct bytes blocks,
                      void (*judge)(struct pruning *pruning, uint32_t kind, struct bytes body))
{
	while (bytes_left(&blocks)) {
		struct block_header header;
		struct bytes body = next_block(&blocks, &header);

		judge(pruning, header.kind, body);
	}
}

void prune_meta(struct buffer *blocks, const struct map *tasks_held, uint64_t dropped_until)
{
	struct pruning pruning = { .tasks_held = tasks_held, .dropped_until = dropped_until };
	struct bytes rest = bytes_of(blocks->data, blocks->size);

	judge_all(&pruning, rest, judge_task);
	judge_all(&pruning, rest, judge_image);
	for (blocks->size = 0; bytes_left(&rest);) {
		const uint8_t *start = rest.next;
		struct block_header header;
		struct bytes body = next_block(&rest, &header);

		if (!pruning.has_failed && is_pruned(&pruning, header.kind, body))
			continue;
		memmove(blocks->data + blocks->size, start, (size_t)(rest.next - start));
		blocks->size += (size_t)(rest.next - start);
	}
	map_free(&pruning.tasks);
	map_free(&pruning.images);
	map_free(&pruning.renamed_at);
}
