#include "write/sample_writer.h"

#include <errno.h>

#include "base/units.h"

#define LONGEST_PERIOD (4 * MILLISECOND)
#define MAX_UNWRITTEN (2 * SECOND)
#define GOLDEN_RATIO 0x9e3779b9U /* its fraction, times 2^32 */

enum {
	SAMPLES_PER_BLOCK = 4096,
	WORTH_COMPRESSING = 32, /* samples */
	PLENTY = 1 << 15,       /* no sample need stand for less than this part of the run so far */
};

static bool is_same_run(const struct trace_sample *first, const struct trace_sample *other)
{
	return first->task == other->task && first->tid == other->tid &&
	       first->period == other->period;
}

/* Returns the end of the run. */
static const struct trace_sample *put_run(struct buffer *body, uint64_t first_time,
                                          const struct trace_sample *first,
                                          const struct trace_sample *limit)
{
	const struct trace_sample *end = first;
	uint64_t before = 0;

	while (end < limit && is_same_run(first, end))
		end++;
	PUT_NUMBERS(body, first->task, (uint32_t)first->tid, first->period,
	            (uint64_t)(end - first));
	for (const struct trace_sample *sample = first; sample < end; sample++) {
		uint64_t units = (sample->time - first_time) / SAMPLE_TIME_UNIT;

		PUT_NUMBERS(body, units - before, sample->place);
		if (sample->place >= SAMPLE_IN_MODULE)
			buffer_put_varint(body, sample->offset);
		before = units;
	}
	return end;
}

void flush_samples(struct sample_writer *samples, struct trace_writer *writer)
{
	sample_list *list = &samples->unwritten;
	AUTO_BUFFER struct buffer body = { 0 };

	if (!list->count)
		return;

	struct block_header header = { .kind = BLOCK_SAMPLES,
		                       .sequence = samples->sequence++,
		                       .first_time = list->items->time,
		                       .last_time = ARRAY_LAST(list).time };
	buffer_put_varint(&body, ARRAY_LAST(list).was_filtered ? SAMPLES_FILTERED : 0);
	ARRAY_SORT(list, by_thread_and_time);
	for (const struct trace_sample *next = list->items; next < list->items + list->count;)
		next = put_run(&body, header.first_time, next, list->items + list->count);
	header.unpacked_size = list->count >= WORTH_COMPRESSING ? (uint32_t)body.size : 0;
	write_to_calls(writer, &header, &body);
	list->count = 0;
}

/* To keep each Nth would favour some of the threads that take turns; these steps never repeat. */
static bool wins_one_in(struct sample_writer *samples, uint32_t count)
{
	samples->lottery += GOLDEN_RATIO;
	return samples->lottery <= UINT32_MAX / count;
}

void write_sample(struct sample_writer *samples, struct trace_writer *writer,
                  struct trace_sample sample)
{
	sample_list *list = &samples->unwritten;
	uint64_t wanted_period = MIN(samples->sampled_time / PLENTY, LONGEST_PERIOD);
	uint32_t stands_for = (uint32_t)MAX(wanted_period / sample.period, 1);

	samples->sampled_time += sample.period;
	if (!wins_one_in(samples, stands_for))
		return;
	sample.period *= stands_for;
	sample.time = list->count ? MAX(sample.time, ARRAY_LAST(list).time) : sample.time;
	if (!ARRAY_PUSH(list, sample))
		writer->error = ENOMEM;
	if (list->count == SAMPLES_PER_BLOCK)
		flush_samples(samples, writer);
}

void tend_samples(struct sample_writer *samples, struct trace_writer *writer, uint64_t now)
{
	if (samples->unwritten.count && now >= samples->unwritten.items->time + MAX_UNWRITTEN)
		flush_samples(samples, writer);
}
