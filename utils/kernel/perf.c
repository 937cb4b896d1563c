#include "kernel/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "base/parallel.h"

enum {
	MIN_BUFFER_SIZE = 32 << 10,
	WAKE_AT = MIN_BUFFER_SIZE / 2,
	FULL_WITHIN = 256, /* bytes: most records are smaller */
	IDS_AND_TIME = 16,
};

int perf_open(struct perf_event_attr attributes, pid_t tid, int cpu, int group)
{
	attributes.size = sizeof(attributes);
	return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, group,
	                    PERF_FLAG_FD_CLOEXEC);
}

static int open_event(struct perf *perf, struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	if (!ARRAY_RESERVE(&perf->descriptors, perf->descriptors.count + 1))
		return -1;

	int descriptor = perf_open(*attributes, tid, cpu, -1);
	if (descriptor < 0)
		return -1;
	perf->descriptors.items[perf->descriptors.count++] = descriptor;
	/* A sampling event would send a signal for each sample, so it gets none. */
	if (attributes->sample_period)
		return descriptor;
	fcntl(descriptor, F_SETOWN, getpid());
	fcntl(descriptor, F_SETSIG, SIGCHLD);
	fcntl(descriptor, F_SETFL, O_ASYNC);
	return descriptor;
}

/*
 * The buffers are locked memory, of which a user may have little. So their size is halved until
 * they fit.
 */
static int map_buffer(struct perf *perf, int descriptor, int cpu)
{
	size_t page = (size_t)getpagesize(), size = MAX(page, MIN_BUFFER_SIZE);
	void *memory;

	while (2 * size <= perf->wanted_size)
		size *= 2;
	while ((memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
	                      0)) == MAP_FAILED) {
		errno = ENOMEM;
		if ((size /= 2) < MAX(page, MIN_BUFFER_SIZE))
			return -1;
	}
	if (!ARRAY_PUSH(&perf->buffers,
	                (struct perf_buffer){ descriptor, (uint32_t)cpu, perf->has_addresses,
	                                      .header = memory })) {
		munmap(memory, page + size);
		return -1;
	}
	return 0;
}

static int watch_thread(struct perf *perf, struct perf_event_attr *attributes, pid_t tid)
{
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
		int descriptor = open_event(perf, attributes, tid, cpu);

		if (descriptor < 0)
			return -1;
		if (((size_t)cpu < perf->buffers.count
		             ? ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT,
		                     perf->buffers.items[cpu].descriptor)
		             : map_buffer(perf, descriptor, cpu)) < 0)
			return -1;
	}
	return 0;
}

int perf_watch(struct perf *perf, struct perf_event_attr attributes, const pid_list *tids)
{
	attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attributes.sample_id_all = attributes.inherit = true;
	attributes.use_clockid = attributes.watermark = true;
	attributes.clockid = perf->clock;
	attributes.wakeup_watermark = WAKE_AT;
	FOR_EACH(tid, tids)
		if (watch_thread(perf, &attributes, *tid) < 0 && errno != ESRCH)
			return -1;
	return 0;
}

/* The kernel's hooks stay enabled for a second after the event is closed. */
static void *open_and_close(void *unused)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
		                              .config = PERF_COUNT_SW_DUMMY,
		                              .exclude_kernel = true,
		                              .exclude_hv = true };
	int descriptor = perf_open(attributes, 0, -1, -1);

	close_descriptor_at(&descriptor);
	return unused;
}

void perf_warm_up(void)
{
	pthread_t thread;

	if (start_errand(&thread, open_and_close, NULL))
		pthread_detach(thread);
}

void perf_close(struct perf *perf)
{
	FOR_EACH(buffer, &perf->buffers) {
		munmap(buffer->header, buffer->header->data_offset + buffer->header->data_size);
		buffer_free(&buffer->unwrapped);
	}
	FOR_EACH(descriptor, &perf->descriptors)
		close(*descriptor);
	free(perf->buffers.items);
	free(perf->descriptors.items);
	memset(&perf->buffers, 0, sizeof(perf->buffers));
	memset(&perf->descriptors, 0, sizeof(perf->descriptors));
}

/* Decodes the record at the tail into `next`. False if there is none. */
static bool peek(struct perf_buffer *buffer)
{
	const uint8_t *data = (const uint8_t *)buffer->header + buffer->header->data_offset;
	size_t size = buffer->header->data_size, at = buffer->tail & (size - 1);
	const struct perf_event_header *header = (const void *)(data + at);

	if (buffer->tail >= buffer->head)
		return false;

	struct bytes body = bytes_of(header, header->size);
	if (at + header->size > size) {
		buffer->unwrapped.size = 0;
		buffer_put(&buffer->unwrapped, header, size - at);
		buffer_put(&buffer->unwrapped, data, at + header->size - size);
		body = bytes_of(buffer->unwrapped.data, buffer->unwrapped.size);
	}
	bytes_take(&body, sizeof(*header));

	bool is_sample = header->type == PERF_RECORD_SAMPLE;
	uint64_t address =
		is_sample && buffer->has_addresses ? bytes_fixed(&body, sizeof(uint64_t)) : 0;

	/* The ids and the time come next in a sample, and last in the other records. */
	struct bytes first =
		bytes_take(&body, is_sample ? IDS_AND_TIME : bytes_left(&body) - IDS_AND_TIME);
	struct bytes *ids = is_sample ? &first : &body;
	buffer->next = (struct perf_record){ header->type, header->misc, buffer->cpu,
		                             .address = address, .body = is_sample ? body : first };
	buffer->next_size = header->size;
	buffer->next.pid = (int32_t)bytes_fixed(ids, sizeof(int32_t));
	buffer->next.tid = (int32_t)bytes_fixed(ids, sizeof(int32_t));
	buffer->next.time = bytes_fixed(ids, sizeof(uint64_t));
	return true;
}

static void advance(struct perf_buffer *buffer)
{
	buffer->tail += buffer->next_size;
}

/*
 * The kernel reports a loss only together with the next record that fits, and there may be none. So
 * a full buffer counts as a loss.
 */
static void note_overflow(struct perf *perf, struct perf_buffer *buffer, uint64_t now)
{
	uint64_t tail = buffer->tail;

	for (; peek(buffer); advance(buffer))
		continue;
	buffer->tail = tail;
	perf->lost_from = perf->lost_until == now ? MIN(perf->lost_from, buffer->next.time)
	                                          : buffer->next.time;
	perf->lost_until = now;
}

void perf_collect(struct perf *perf, uint64_t now,
                  void (*take)(void *context, const struct perf_record *record), void *context)
{
	struct perf_buffer *busy[perf->buffers.count + 1];
	size_t count = 0;

	FOR_EACH(buffer, &perf->buffers) {
		buffer->head = __atomic_load_n(&buffer->header->data_head, __ATOMIC_ACQUIRE);
		if (buffer->head - buffer->tail > buffer->header->data_size - FULL_WITHIN)
			note_overflow(perf, buffer, now);
		if (peek(buffer) && buffer->next.time <= now)
			busy[count++] = buffer;
	}
	while (count) {
		size_t oldest = 0;

		for (size_t i = 1; i < count; i++)
			if (busy[i]->next.time < busy[oldest]->next.time)
				oldest = i;

		struct perf_buffer *buffer = busy[oldest];
		if (buffer->next.type == PERF_RECORD_LOST) {
			struct bytes body = buffer->next.body;

			bytes_take(&body, sizeof(uint64_t));
			perf->lost_count += bytes_fixed(&body, sizeof(uint64_t));
		} else {
			take(context, &buffer->next);
		}
		advance(buffer);
		if (peek(buffer) && buffer->next.time <= now)
			continue;
		__atomic_store_n(&buffer->header->data_tail, buffer->tail, __ATOMIC_RELEASE);
		busy[oldest] = busy[--count];
	}
}

void put_perf_refusal(struct buffer *out, int cause, int level)
{
	if (cause == EACCES || cause == EPERM)
		buffer_printf(
			out,
			"perf_event is not permitted; run 'sysctl kernel.perf_event_paranoid=%d' "
			"as root, or give a container CAP_PERFMON",
			level);
	else if (cause == ENOMEM)
		buffer_put_text(out, "perf_event has no locked memory left; raise ulimit -l");
	else if (cause == EMFILE)
		buffer_put_text(out, "perf_event needs a descriptor for each thread and CPU; raise "
		                     "ulimit -n");
	else
		buffer_printf(out, "the kernel's perf_event does not have it (%s)",
		              strerror(cause));
}
