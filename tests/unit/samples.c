/* The rate of the samples, and how many of them a long recording keeps. */
#include "read/samples.h"

#include "format/directory.h"
#include "kernel/sampler.h"
#include "read/open.h"
#include "unit.h"
#include "write/sample_writer.h"

static void note_period(void *period, const struct perf_record *record)
{
	*(uint64_t *)period = sample_period(record);
}

static uint64_t next_period(struct cpu_sampler *sampler)
{
	uint64_t period = 0;

	perf_collect(&sampler->perf, UINT64_MAX, note_period, &period);
	for (period = 0; !period;)
		perf_collect(&sampler->perf, UINT64_MAX, note_period, &period);
	return period;
}

TEST(the_rate_rises_only_if_it_may)
{
	for (int may_quicken = 0; may_quicken <= 1; may_quicken++) {
		struct cpu_sampler sampler = { 0 };
		pid_t self = getpid();

		if (samples_start(&sampler, CLOCK_MONOTONIC, &(pid_list){ &self, 1, 1 },
		                  may_quicken))
			skip();
		assert_int_equal(next_period(&sampler), SLOW_SAMPLE_PERIOD);
		samples_quicken(&sampler);
		for (int i = 0; i < 20; i++)
			assert_int_equal(next_period(&sampler),
			                 may_quicken ? QUICK_SAMPLE_PERIOD : SLOW_SAMPLE_PERIOD);
		samples_stop(&sampler);
	}
}

/* Two threads take turns, each in a module of its own. */
static void record_samples(const char *path, uint32_t count)
{
	struct error error;
	struct trace_writer *writer =
		trace_writer_open(&(struct store_settings){ .directory = path }, &error);
	struct sample_writer samples = { 0 };

	assert_non_null(writer);
	for (uint32_t i = 0; i < count; i++)
		write_sample(&samples, writer,
		             (struct trace_sample){ .time = i * (QUICK_SAMPLE_PERIOD / 2),
		                                    .period = QUICK_SAMPLE_PERIOD,
		                                    .tid = (int32_t)(i % 2),
		                                    .place = SAMPLE_IN_MODULE + i % 2,
		                                    .offset = 1000 + i % 2 });
	flush_samples(&samples, writer);
	assert_null(trace_writer_finish(writer));
	trace_writer_free(writer);
	free(samples.unwritten.items);
}

TEST(a_long_recording_keeps_fewer_samples_and_the_same_times)
{
	const uint32_t count = 1200 * SECOND / QUICK_SAMPLE_PERIOD;
	char path[] = "/tmp/tracery-unit-XXXXXX";
	uint64_t times[2] = { 0 };
	sample_list samples = { 0 };
	struct error error;

	assert_non_null(mkdtemp(path));
	record_samples(path, count);

	struct trace *trace = trace_open(path, NULL, NULL, &error);
	assert_non_null(trace);
	assert_true(read_samples(trace, &samples));
	/* 250 a second, and more at first. */
	assert_in_range(samples.count, 1200 * 250, 1200 * 350);
	FOR_EACH(sample, &samples) {
		assert_int_equal(sample->place, SAMPLE_IN_MODULE + sample->tid);
		assert_int_equal(sample->offset, 1000 + sample->tid);
		times[sample->tid != 0] += sample->period;
	}
	for (size_t i = 0; i < 2; i++)
		assert_in_range(times[i] / SECOND, 597, 603);
	free(samples.items);
	trace_close(trace);
	directory_remove(path);
}

RUN_TESTS(cmocka_unit_test(the_rate_rises_only_if_it_may),
          cmocka_unit_test(a_long_recording_keeps_fewer_samples_and_the_same_times))
