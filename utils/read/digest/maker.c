/*
 * The thread may get no CPU for seconds, so the recorder must never wait for it. The two share no
 * lock, and each frees only the memory that it has allocated.
 */
#include "read/digest/maker.h"

#include <sched.h>
#include <semaphore.h>

#include "base/parallel.h"
#include "base/units.h"
#include "format/block.h"
#include "read/digest/skim.h"
#include "read/digest/stored.h"
#include "read/meta.h"
#include "read/names.h"
#include "read/native.h"

enum {
	QUEUE_LENGTH = 256,
	MAX_HELD_BYTES = 8 << 20, /* in the queue, and again in the jobs that still grow */
	MAX_JOB_BYTES = 2 << 20,
	MAX_EVENTS = 1 << 16,
	LEAST_PART = 128,         /* of the usual number of ops, for the last digest of a task */
	CHUNK_BYTES_PER_BYTE = 8, /* of a digest */
};

const struct digest_settings usual_digests = {
	.first_calls = 100000000,
	.ops_each = 1 << 23,
	.shortest = 100 * MICROSECOND,
	.ops_per_byte = 64,
	.takes_idle_time = true,
};

/* Consecutive chunks of one task. */
struct job {
	struct buffer chunks;
	uint64_t op_count;
	struct buffer functions; /* the blocks that came since the job before it in the queue */

	/* The result. The recorder gives the body its room. */
	struct block_header header;
	struct buffer body;
};

struct maker {
	struct digester base;
	struct digest_settings settings;

	/* The recorder's. */
	uint64_t call_count, latest_time;
	struct buffer functions;
	ARRAY(struct job) growing;
	struct map positions; /* in `growing`, by task, plus 1 */
	size_t growing_bytes, queued_bytes;
	bool has_thread;
	pthread_t thread;

	struct job queue[QUEUE_LENGTH];
	atomic_size_t queued, done, given; /* how many jobs have come so far */
	sem_t work;
	struct progress progress; /* is cancelled at the end */

	/* The thread's. Its trace has the functions, and one task for the job's chunks. */
	struct trace *trace;
	struct names *names;
};

/* The blocks in a buffer are not aligned. */
static const uint8_t *next_block(struct bytes *blocks, struct block_header *header)
{
	memcpy(header, bytes_take(blocks, sizeof(*header)).next, sizeof(*header));
	return bytes_take(blocks, header->size).next;
}

static bool add_functions(struct maker *maker, struct bytes blocks)
{
	AUTO_BUFFER struct buffer body = { 0 };

	if (bytes_left(&blocks)) {
		names_free(maker->names);
		maker->names = NULL;
	}
	for (struct block_header header; bytes_left(&blocks);) {
		const uint8_t *stored = next_block(&blocks, &header);
		const void *kept = block_unpack(&header, stored, &body)
		                           ? pool_copy(&maker->trace->pool, body.data, body.size)
		                           : NULL;

		if (!kept || !read_meta_block(maker->trace, header.kind, bytes_of(kept, body.size)))
			return false;
	}
	return maker->names || (maker->names = names_create(maker->trace, DEMANGLE_SIMPLE));
}

static bool list_chunks(struct trace *trace, struct bytes blocks)
{
	struct trace_task *task = trace->tasks.items;

	for (task->chunks.count = 0; bytes_left(&blocks);) {
		struct chunk chunk = { 0 };

		chunk.body = next_block(&blocks, &chunk.header);
		if (chunk.header.function_limit > trace->functions.count ||
		    !ARRAY_PUSH(&task->chunks, chunk))
			return false;
	}
	return true;
}

static uint32_t namesake_in(const void *names, uint32_t function)
{
	return namesake_of((struct names *)names, function);
}

static bool do_job(struct maker *maker, struct job *job)
{
	if (!add_functions(maker, bytes_of(job->functions.data, job->functions.size)) ||
	    !list_chunks(maker->trace, bytes_of(job->chunks.data, job->chunks.size)))
		return false;

	const struct digest_request request = { .shortest = maker->settings.shortest,
		                                .with_sums = true,
		                                .group_of = namesake_in,
		                                .grouping = maker->names };
	const struct chunk_range range = { 0, 0,
		                           (uint32_t)maker->trace->tasks.items->chunks.count };
	struct skimmer *skimmer = skimmer_create(maker->trace, &request, &maker->progress);
	AUTO_BUFFER struct buffer body = { 0 };
	struct digest digest = { 0 };
	bool is_whole = skimmer && skim(skimmer, range, MAX_EVENTS, &digest) &&
	                digest.range.end_chunk == range.end_chunk;

	FOR_EACH(chunk, &maker->trace->tasks.items->chunks)
		is_whole &= !chunk->is_damaged;
	if (is_whole)
		put_digest(&job->header, &body, maker->trace, &digest, request.shortest);
	if (!body.failed && body.size < MIN(job->body.capacity, MAX_DIGEST_SIZE))
		buffer_put(&job->body, body.data, body.size);
	digest_free(&digest);
	skimmer_free(skimmer);
	return true;
}

static void *do_jobs(void *argument)
{
	struct maker *maker = argument;
	bool is_fine = (!maker->settings.takes_idle_time ||
	                sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }) == 0) &&
	               (maker->trace = trace_create(&native_source)) &&
	               trace_task_with_id(maker->trace, 0);

	while (!maker->progress.is_cancelled) {
		if (maker->done == maker->queued) {
			sem_wait(&maker->work);
			continue;
		}
		is_fine = is_fine && do_job(maker, &maker->queue[maker->done % QUEUE_LENGTH]);
		maker->done++;
	}
	names_free(maker->names);
	trace_close(maker->trace);
	return NULL;
}

static void job_free(struct job *job)
{
	buffer_free(&job->chunks);
	buffer_free(&job->functions);
	buffer_free(&job->body);
	*job = (struct job){ 0 };
}

/* Queues the job if it is worth it and there is room, and leaves it empty. */
static void end_job(struct maker *maker, struct job *job)
{
	size_t size = job->chunks.size;

	maker->growing_bytes -= size;
	if (job->op_count < maker->settings.ops_each / LEAST_PART || job->chunks.failed ||
	    maker->functions.failed || maker->queued - maker->given == QUEUE_LENGTH ||
	    maker->queued_bytes >= MAX_HELD_BYTES ||
	    !buffer_reserve(&job->body, job->op_count / maker->settings.ops_per_byte +
	                                        size / CHUNK_BYTES_PER_BYTE) ||
	    !(maker->has_thread ||
	      (maker->has_thread = start_thread(&maker->thread, NULL, do_jobs, maker)))) {
		job_free(job);
		return;
	}
	job->functions = maker->functions;
	maker->functions = (struct buffer){ 0 };
	maker->queue[maker->queued % QUEUE_LENGTH] = *job;
	*job = (struct job){ 0 };
	maker->queued_bytes += size;
	maker->queued++;
	sem_post(&maker->work);
}

static struct job *job_of(const struct maker *maker, uint32_t task)
{
	size_t position = map_get(&maker->positions, task);

	return position ? &maker->growing.items[position - 1] : NULL;
}

static void end_all_jobs(struct maker *maker)
{
	FOR_EACH(job, &maker->growing)
		end_job(maker, job);
	maker->growing.count = 0;
	map_free(&maker->positions);
}

static void add_chunk(struct maker *maker, const struct block_header *chunk)
{
	/* This also forgets the tasks that have ended or fallen quiet. */
	if (maker->growing_bytes + maker->growing.count * sizeof(struct job) >= MAX_HELD_BYTES)
		end_all_jobs(maker);
	if (!job_of(maker, chunk->task) &&
	    !(ARRAY_PUSH(&maker->growing, (struct job){ 0 }) &&
	      map_set(&maker->positions, chunk->task, maker->growing.count)))
		return;

	struct job *job = job_of(maker, chunk->task);
	maker->growing_bytes -= job->chunks.size;
	buffer_put(&job->chunks, chunk, block_size(chunk));
	maker->growing_bytes += job->chunks.size;
	job->op_count += chunk->op_count;
	if (job->op_count >= maker->settings.ops_each || job->chunks.size >= MAX_JOB_BYTES)
		end_job(maker, job);
}

static void take(struct digester *digester, const struct block_header *block)
{
	struct maker *maker = (struct maker *)digester;

	if (block->kind == BLOCK_FUNCTIONS)
		buffer_put(&maker->functions, block, block_size(block));
	if (block->kind == BLOCK_CHUNK) {
		maker->latest_time = MAX(maker->latest_time, block->last_time);
		if (maker->call_count >= maker->settings.first_calls)
			add_chunk(maker, block);
		maker->call_count += block->call_count;
	}
	if (block->kind == BLOCK_TASK_END && !block->unpacked_size) {
		struct bytes body = bytes_of(block + 1, block->size);
		struct job *job = job_of(maker, (uint32_t)bytes_varint(&body));

		if (job)
			end_job(maker, job);
	}
}

/* A store that cannot keep a block says that its time is missing, so a digest claims only now. */
static bool give(struct digester *digester, struct block_header *header, struct buffer *body)
{
	struct maker *maker = (struct maker *)digester;

	for (body->size = 0; !body->size && maker->given != maker->done; maker->given++) {
		struct job *job = &maker->queue[maker->given % QUEUE_LENGTH];

		*header = job->header;
		header->first_time = header->last_time = maker->latest_time;
		buffer_put(body, job->body.data, job->body.size);
		maker->queued_bytes -= job->chunks.size;
		job_free(job);
	}
	return body->size;
}

struct digester *digest_maker_create(const struct digest_settings *settings)
{
	struct maker *maker = calloc(1, sizeof(*maker));

	if (!maker)
		return NULL;
	maker->base = (struct digester){ take, give };
	maker->settings = *settings;
	sem_init(&maker->work, 0, 0);
	return &maker->base;
}

bool digest_maker_is_busy(const struct digester *digester)
{
	const struct maker *maker = (const struct maker *)digester;

	return maker->given != maker->queued;
}

void digest_maker_free(struct digester *digester)
{
	struct maker *maker = (struct maker *)digester;

	if (!maker)
		return;
	if (maker->has_thread) {
		maker->progress.is_cancelled = true;
		sem_post(&maker->work);
		/* On a busy machine this hastens its end, where the system allows it. */
		pthread_setschedparam(maker->thread, SCHED_OTHER, &(struct sched_param){ 0 });
		pthread_join(maker->thread, NULL);
	}
	FOR_EACH(job, &maker->growing)
		job_free(job);
	for (size_t i = 0; i < QUEUE_LENGTH; i++)
		job_free(&maker->queue[i]);
	free(maker->growing.items);
	map_free(&maker->positions);
	buffer_free(&maker->functions);
	sem_destroy(&maker->work);
	free(maker);
}
