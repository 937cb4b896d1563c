/* What an exit shares with its entry is not stored, so the events of any body nest. */
#include "read/digest/stored.h"

#include "format/block.h"
#include "read/trace_private.h"

enum {
	KIND_BITS = 2,
	STORED_FLAGS = CALL_FLAGS | EVENT_REOPENED | EVENT_SUSPENDED | EVENT_SEAM | EVENT_SKIPPED,
};

/* What the next event is stored relative to. */
struct position {
	uint64_t time, pauses;
};

/* It tells a digest from one of other chunks with the same numbers. */
static uint32_t sum_of_checksums(const struct trace *trace, struct chunk_range range)
{
	uint32_t sum = 0;

	for (uint32_t i = range.first_chunk; i < range.end_chunk; i++)
		sum += trace->tasks.items[range.task].chunks.items[i].header.header_checksum;
	return sum;
}

static void put_event(struct buffer *body, struct position *last, const struct event *event)
{
	buffer_put_varint(body, (uint64_t)event->flags << KIND_BITS | event->kind);
	buffer_put_signed(body, (int64_t)(event->time - last->time));
	last->time = event->time;
	if (!event->depth && event->kind != EVENT_EXIT)
		buffer_put_varint(body, event->stack);
	if (event->kind == EVENT_GAP) {
		buffer_put_varint(body, event->total);
		return;
	}
	if (event->kind == EVENT_ENTRY) {
		buffer_put_varint(body, event->function);
		buffer_put_signed(body, (int64_t)(event->time - event->start));
		buffer_put_varint(body, event->total - last->pauses);
		last->pauses = event->total;
		if (event->time != event->start)
			buffer_put_varint(body, event->self);
	} else {
		buffer_put_varint(body, event->total);
		buffer_put_varint(body, event->self);
	}
	buffer_put_varint(body, event->values_size);
	buffer_put(body, event->values, event->values_size);
}

void put_digest(struct block_header *header, struct buffer *body, const struct trace *trace,
                const struct digest *digest, uint64_t shortest)
{
	const struct block_header *first = digest->first;
	struct position last = { first->first_time, 0 };

	*header = (struct block_header){
		.kind = BLOCK_DIGEST,
		.task = first->task,
		.sequence = first->sequence,
		.pid = first->pid,
		.tid = first->tid,
		.op_count = digest->range.end_chunk - digest->range.first_chunk,
	};
	buffer_put_varint(body, sum_of_checksums(trace, digest->range));
	buffer_put_varint(body, shortest);
	buffer_put_varint(body, digest->pauses);
	buffer_put_varint(body, digest->last_stack);
	buffer_put_varint(body, digest->sums.count);
	FOR_EACH(sums, &digest->sums) {
		const uint64_t fields[] = {
			sums->function, sums->function ^ sums->group,
			sums->calls,    sums->calls - sums->untimed_calls,
			sums->total,    sums->self,
			sums->longest,
		};

		for (size_t i = 0; i < COUNT_OF(fields); i++)
			buffer_put_varint(body, fields[i]);
	}
	FOR_EACH(event, &digest->events)
		put_event(body, &last, event);
}

const struct chunk *find_stored_digest(const struct trace *trace, struct chunk_range *range)
{
	const struct trace_task *task = &trace->tasks.items[range->task];
	const struct chunk *first = &task->chunks.items[range->first_chunk];
	size_t at = PARTITION_POINT(block, &task->digests,
	                            block->header.sequence < first->header.sequence);

	if (at == task->digests.count)
		return NULL;

	const struct chunk *block = &task->digests.items[at];
	uint32_t more = block->header.op_count - 1;
	if (block->header.sequence != first->header.sequence ||
	    more >= task->chunks.count - range->first_chunk ||
	    first[more].header.sequence != first->header.sequence + more)
		return NULL;
	range->end_chunk = range->first_chunk + more + 1;
	return block;
}

static bool read_sums(struct bytes *body, const struct trace *trace, struct digest *digest)
{
	for (uint64_t left = bytes_varint(body); left && !body->failed; left--) {
		struct call_sums sums = { .function = bytes_below(body, trace->functions.count) };

		sums.group = sums.function ^ bytes_below(body, MAX_FUNCTIONS);
		sums.calls = bytes_below(body, 1ULL << 32);
		sums.untimed_calls = sums.calls - bytes_below(body, (uint64_t)sums.calls + 1);
		sums.total = bytes_varint(body);
		sums.self = bytes_varint(body);
		sums.longest = bytes_varint(body);
		if (!ARRAY_PUSH(&digest->sums, sums))
			return false;
	}
	return !body->failed;
}

/* Whether the recorder took the same functions for one group as the request does. */
static bool has_same_groups(const struct digest *digest, const struct digest_request *request)
{
	struct map ours = { 0 }, theirs = { 0 };
	bool is_same = true;

	FOR_EACH(sums, &digest->sums) {
		uint64_t group = request->group_of(request->grouping, sums->function);
		uint64_t known = map_get(&ours, sums->group);

		is_same = is_same && (known ? known == group + 1
		                            : !map_get(&theirs, group) &&
		                                      map_set(&ours, sums->group, group + 1) &&
		                                      map_set(&theirs, group, true));
	}
	map_free(&ours);
	map_free(&theirs);
	return is_same;
}

static bool keeps_wanted_calls(const struct trace *trace, const struct digest *digest,
                               const struct digest_request *request)
{
	FOR_EACH(sums, &digest->sums)
		if (sums->calls && (is_always_kept(&trace->functions.items[sums->function]) ||
		                    (request->is_wanted && request->is_wanted[sums->function])))
			return false;
	return true;
}

static bool has_sound_flags(const struct event *event)
{
	static const unsigned allowed[] = {
		[EVENT_ENTRY] = CALL_FLAGS | EVENT_REOPENED | EVENT_SEAM,
		[EVENT_EXIT] = CALL_FLAGS | EVENT_SUSPENDED | EVENT_SEAM,
		[EVENT_GAP] = EVENT_SKIPPED,
	};

	return event->kind <= EVENT_GAP && !(event->flags & ~allowed[event->kind]) &&
	       (event->depth || !(event->flags & EVENT_SKIPPED));
}

/* `open` has the entries of the open calls. */
static bool read_event(struct bytes *body, const struct trace *trace, struct position *last,
                       event_list *open, struct event *event)
{
	uint32_t head = bytes_below(body, (STORED_FLAGS + 1) << KIND_BITS);

	event->kind = head % (1 << KIND_BITS);
	event->flags = (uint16_t)(head >> KIND_BITS);
	event->start = event->time = last->time += (uint64_t)bytes_signed(body);
	event->depth = (uint32_t)open->count;
	if (!has_sound_flags(event) || (event->kind == EVENT_EXIT && !open->count))
		return false;
	event->stack = open->count ? open->items[0].stack : bytes_below(body, 1ULL << 32);
	if (event->kind == EVENT_GAP) {
		event->total = bytes_varint(body);
		return true;
	}
	if (event->kind == EVENT_ENTRY) {
		event->function = bytes_below(body, trace->functions.count);
		event->start -= (uint64_t)bytes_signed(body);
		event->total = last->pauses += bytes_varint(body);
		event->self = event->time != event->start ? bytes_varint(body) : 0;
	} else {
		event->depth = (uint32_t)--open->count;
		event->function = open->items[event->depth].function;
		event->start = open->items[event->depth].start;
		event->total = bytes_varint(body);
		event->self = bytes_varint(body);
	}

	struct bytes values = bytes_take(body, bytes_below(body, MAX_VALUES_SIZE));
	event->values_size = (uint32_t)bytes_left(&values);
	event->values = event->values_size ? values.next : NULL;
	return event->kind == EVENT_EXIT || ARRAY_PUSH(open, *event);
}

/* The seams must be at the two ends. */
static bool count_seam(struct digest *digest, const struct event *event)
{
	if (!(event->flags & EVENT_SEAM))
		return !digest->closing_count;
	if (event->kind == EVENT_ENTRY)
		return digest->opening_count++ == digest->events.count;
	digest->closing_count++;
	return true;
}

static bool read_events(struct bytes *body, const struct trace *trace, struct digest *digest)
{
	struct position last = { digest->first->first_time, 0 };
	event_list open = { 0 };
	bool is_sound = true;

	while (is_sound && bytes_left(body)) {
		struct event event = { .task = digest->range.task };

		is_sound = read_event(body, trace, &last, &open, &event) &&
		           count_seam(digest, &event) && ARRAY_PUSH(&digest->events, event);
	}
	free(open.items);
	return is_sound && !body->failed && !open.count;
}

bool load_digest(const struct trace *trace, const struct chunk *block, struct chunk_range range,
                 const struct digest_request *request, struct digest *digest)
{
	const struct chunk *chunks = trace->tasks.items[range.task].chunks.items;
	AUTO_BUFFER struct buffer unpacked = { 0 };

	if (MAX(block->header.size, block->header.unpacked_size) > MAX_DIGEST_SIZE ||
	    !block_unpack_body(trace->files.items[block->file].descriptor, block->offset,
	                       &block->header, &unpacked))
		return false;

	const void *kept = pool_copy(&digest->values, unpacked.data, unpacked.size);
	struct bytes body = bytes_of(kept, kept ? unpacked.size : 0);
	if (bytes_varint(&body) != sum_of_checksums(trace, range) ||
	    bytes_varint(&body) > request->shortest)
		return false;
	digest->range = range;
	digest->first = &chunks[range.first_chunk].header;
	digest->last = &chunks[range.end_chunk - 1].header;
	digest->end_time = digest->last->last_time;
	digest->pauses = bytes_varint(&body);
	digest->last_stack = bytes_below(&body, 1ULL << 32);
	return read_sums(&body, trace, digest) && keeps_wanted_calls(trace, digest, request) &&
	       (!request->group_of || has_same_groups(digest, request)) &&
	       read_events(&body, trace, digest);
}
