#include "consume/wait_log.h"

#include "consume/wait_objects.h"
#include "old_calls.h"

static void flush(struct consumer *consumer)
{
	flush_waits(&consumer->waits.writer, consumer->shared->planner->trace, &consumer->record);
}

static void store(struct consumer *consumer, const struct open_wait *open, uint64_t end,
                  unsigned flags)
{
	struct wait_log *log = &consumer->waits;
	struct wait wait = open->wait;
	struct wait_object object;
	bool has_object = identify_object(consumer, &open->words, &object);

	wait.end = MAX(end, wait.start);
	wait.flags |= flags;
	if (has_object && log->name.size)
		object.name = buffer_text(&log->name);
	else if (has_object && !map_get(&log->writer.objects, object.identity))
		object.name = name_object(consumer, &open->words, &log->name);
	write_wait(&log->writer, &wait, has_object ? &object : NULL, open->kernel_place);
	log->name.size = 0;
	if (log->writer.count == MAX_WAITS_PER_BLOCK)
		flush(consumer);
}

void interrupt_wait(struct consumer *consumer, uint64_t time)
{
	struct wait_log *log = &consumer->waits;

	if (!log->open.wait.operation)
		return;
	store(consumer, &log->open, time, WAIT_INTERRUPTED);
	log->interrupted = log->open;
	log->interrupted.wait.start = time;
	log->open.wait.operation = OPERATION_NONE;
}

static void begin_wait(struct consumer *consumer, uint64_t sp, const struct call_words *words,
                       uint64_t time)
{
	struct open_wait *open = &consumer->waits.open;

	interrupt_wait(consumer, time);
	consumer->waits.name.size = 0;
	*open = (struct open_wait){ { time, .place = (uint32_t)(sp >> WAIT_PLACE_SHIFT),
		                      .value = words->value, .operation = words->operation },
		                    sp,
		                    .words = *words };
}

void begin_earlier_wait(struct consumer *consumer, uint64_t sp, const struct call_words *words,
                        uint64_t time)
{
	begin_wait(consumer, sp, words, time);
	consumer->waits.open.wait.flags = WAIT_BEGAN_EARLIER;
}

/* The kernel may have made an interrupted call again, from when its handler was last heard of. */
static void end_wait(struct consumer *consumer, uint64_t sp, const struct call_words *words,
                     uint64_t time)
{
	struct wait_log *log = &consumer->waits;
	struct open_wait *open = log->open.wait.operation ? &log->open : &log->interrupted;

	/* The stack pointer of a stopped thread may be a word or two off that of a hook. */
	uint64_t slack = open->wait.flags & WAIT_BEGAN_EARLIER ? 2 * sizeof(uint64_t) : 0;
	if (!open->wait.operation || open->sp - sp + slack > 2 * slack)
		return;
	if (open == &log->interrupted)
		open->wait.start = MIN(MAX(open->wait.start, log->last_end), time);
	if (words->facts.kind)
		open->words.facts = words->facts;
	if (open->wait.operation == OPERATION_POLL)
		open->wait.value = words->value;
	open->wait.result = (int64_t)words->subject;
	store(consumer, open, time, 0);
	log->last_end = time;
	open->wait.operation = OPERATION_NONE;
}

bool take_wait_note(struct consumer *consumer, struct ring_message *note)
{
	struct wait_log *log = &consumer->waits;
	size_t size = bytes_left(&note->words);
	struct call_words words = { 0 };

	consumer->nest.time = note->time;
	if (tag_id(note->tag) == NOTE_FILE_NAME) {
		log->name.size = 0;
		buffer_put(&log->name, note->words.next,
		           size ? strnlen((const char *)note->words.next, MIN(size, MAX_FILE_NAME))
		                : 0);
		return true;
	}
	if (size < offsetof(struct call_words, facts))
		return false;
	memcpy(&words, note->words.next, MIN(size, sizeof(words)));
	if (words.operation >= OPERATION_COUNT || words.object_kind >= OBJECT_KINDS ||
	    words.facts.kind >= OBJECT_KINDS)
		return false;
	(tag_id(note->tag) == NOTE_CALL_BEGINS ? begin_wait : end_wait)(consumer, note->sp, &words,
	                                                                note->time);
	return true;
}

/* Only a socket's wake-ups come from a softirq of the call's own. Others are a timer's, say. */
void join_system_call(struct consumer *consumer, const struct kernel_event *call,
                      struct buffer *name)
{
	struct open_wait *open = &consumer->waits.open;
	struct bytes arguments = bytes_of(call->data, call->data_size);
	const uint64_t first = bytes_fixed(&arguments, sizeof(first)),
		       second = bytes_fixed(&arguments, sizeof(second));
	const enum operation operation = call->number == SYS_futex
	                                         ? futex_operation(second)
	                                         : operation_of(successor_of_call(call->number));

	if (!operation || operation != open->wait.operation ||
	    (uint32_t)first != (uint32_t)open->words.subject)
		return;
	if (!expects_a_lock(&open->wait) &&
	    (!call->woke_in_softirq || open->words.facts.kind == OBJECT_NETWORK_SOCKET))
		open->wait.thread = call->woken;
	if (open->words.facts.kind == OBJECT_NETWORK_SOCKET)
		name_object(consumer, &open->words, name);
	else
		buffer_put(name, consumer->waits.name.data, consumer->waits.name.size);
}

void note_sleep(struct wait_log *log, const struct kernel_event *period)
{
	if (period->place && period->end - period->start > log->open.longest_sleep) {
		log->open.longest_sleep = period->end - period->start;
		log->open.kernel_place = period->place;
	}
}

void store_waits(struct consumer *consumer, uint64_t until)
{
	if (until && consumer->waits.open.wait.operation)
		store(consumer, &consumer->waits.open, until, WAIT_UNFINISHED);
	flush(consumer);
}

void wait_log_free(struct wait_log *log)
{
	buffer_free(&log->name);
	wait_writer_free(&log->writer);
}
