#include "kernel/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

enum {
	SAMPLE_BUFFERS = 512 << 10, /* for all CPUs; the smallest buffer lasts 200 ms */
	MIN_SHARES = 4,
};

static int watch(struct cpu_sampler *sampler, const pid_list *tids, uint64_t period,
                 bool is_disabled)
{
	return perf_watch(
		&sampler->perf,
		(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
	                                  .config = PERF_COUNT_SW_CPU_CLOCK,
	                                  .sample_period = period,
	                                  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD,
	                                  .disabled = is_disabled,
	                                  .exclude_kernel = true,
	                                  .exclude_hv = true },
		tids);
}

/*
 * Changing the period would not affect the events that threads have inherited, so each rate has its
 * own events.
 */
int samples_start(struct cpu_sampler *sampler, clockid_t clock, const pid_list *tids,
                  bool may_quicken)
{
	size_t size = SAMPLE_BUFFERS / (size_t)MAX(get_nprocs_conf(), MIN_SHARES);

	sampler->perf = (struct perf){ clock, size, .has_addresses = true };

	int result = watch(sampler, tids, SLOW_SAMPLE_PERIOD, false);
	sampler->slow_count = sampler->perf.descriptors.count;
	if (result == 0 && may_quicken)
		result = watch(sampler, tids, QUICK_SAMPLE_PERIOD, true);
	if (result == 0) {
		sampler->may_quicken = may_quicken;
		return 0;
	}

	int cause = errno;
	samples_stop(sampler);
	return cause;
}

void samples_stop(struct cpu_sampler *sampler)
{
	sampler->may_quicken = false;
	perf_close(&sampler->perf);
}

void samples_quicken(struct cpu_sampler *sampler)
{
	if (!atomic_exchange(&sampler->may_quicken, false))
		return;
	for (size_t i = 0; i < sampler->perf.descriptors.count; i++)
		ioctl(sampler->perf.descriptors.items[i],
		      i < sampler->slow_count ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

uint64_t sample_period(const struct perf_record *record)
{
	struct bytes body = record->body;

	return record->type == PERF_RECORD_SAMPLE ? bytes_fixed(&body, sizeof(uint64_t)) : 0;
}
