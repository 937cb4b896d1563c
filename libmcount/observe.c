#include "observe.h"

#include <sys/resource.h>

#include "capture.h"
#include "emit.h"
#include "mailbox.h"
#include "peek.h"
#include "protocol/counter_sample.h"
#include "rseq.h"

enum {
	USAGE_OF_THREAD = 1 /* RUSAGE_THREAD, which libc's header keeps for _GNU_SOURCE */
};

#define CPU_NOT_IN_AREA (1U << 31)

struct watch {
	uintptr_t address; /* 0 while it is unused */
	struct plan_data_site data_site;
	uint64_t value;
	bool is_known;
};

static struct watch watches[MAX_WATCHES];
static uint32_t watches_used;

void watch_variable(uintptr_t address, const struct plan_data_site *data_site)
{
	uint32_t index = 0;

	while (index < watches_used && watches[index].address)
		index++;
	if (index == MAX_WATCHES)
		return;
	watches[index] = (struct watch){ .data_site = *data_site };
	STORE(watches[index].address, address);
	if (index == watches_used)
		STORE(watches_used, index + 1);
}

void unwatch_variables(uintptr_t start, uintptr_t end)
{
	for (uint32_t i = 0; i < watches_used; i++)
		if (watches[i].address >= start && watches[i].address < end)
			STORE(watches[i].address, 0);
}

static void emit_change(enum ring_note note, uintptr_t sp, uint64_t number, uint64_t value)
{
	struct ring_event events[1 + ring_values_slots(2)];
	uint64_t *words = ((struct ring_values *)(events + 1))->words;

	words[0] = number;
	words[1] = value;
	emit_values(events, sp, note_tag(note), words + 2);
}

/* A library may be unloaded at any time, so the kernel reads its variables. */
static void look_at_variable(struct watch *watch, uintptr_t sp, bool tells_first)
{
	uintptr_t address = LOAD(watch->address);
	uint64_t value = 0;

	if (!address || (!watch->is_known && !tells_first))
		return;
	if (watch->data_site.kind == DATA_SITE_VARIABLE)
		memcpy(&value, (const void *)address, watch->data_site.size);
	else if (read_untrusted(&value, address, watch->data_site.size) != watch->data_site.size)
		return;
	if (watch->is_known &&
	    (LOAD(watch->value) == value ||
	     __atomic_exchange_n(&watch->value, value, __ATOMIC_RELAXED) == value))
		return;
	watch->value = value;
	watch->is_known = true;
	emit_change(NOTE_VARIABLE, sp, watch->data_site.number, value);
}

/* The assembly compares `cpu_seen` with the area, and comes here only if they differ. */
static void look_at_cpu(uintptr_t sp, bool tells_first)
{
	uint32_t *seen = &this_thread()->cpu_seen;

	if (!*seen && !tells_first)
		return;

	uint32_t cpu = current_cpu();
	bool has_changed = (*seen & ~CPU_NOT_IN_AREA) != cpu + CPU_SEEN_BIAS;

	*seen = (cpu + CPU_SEEN_BIAS) | (is_cpu_in_area() ? 0 : CPU_NOT_IN_AREA);
	if (has_changed)
		emit_change(NOTE_CPU, sp, 0, cpu);
}

/* A change belongs to the code that ran before. The first value is told inside the first call. */
static void look(unsigned parts, uintptr_t sp, bool tells_first)
{
	for (uint32_t i = 0; (parts & RESULT_WATCHES) && i < LOAD(watches_used); i++) {
		if (watches[i].data_site.kind == DATA_SITE_CPU)
			look_at_cpu(sp, tells_first);
		else
			look_at_variable(&watches[i], sp, tells_first);
	}
}

static bool read_faults(struct raw_counter_sample *counter_sample)
{
	uint64_t started = read_ticks();
	struct rusage usage = { 0 };

	if (SYSCALL(SYS_getrusage, USAGE_OF_THREAD, &usage) != 0)
		return false;
	*counter_sample = (struct raw_counter_sample){
		.kinds = 1U << COUNTER_FAULTS,
		.numbers[COUNTER_FAULTS] = { (uint64_t)usage.ru_majflt, (uint64_t)usage.ru_minflt },
	};
	emit_note(NOTE_WAITED, started);
	return true;
}

/* The other kinds take descriptors, so the recorder reads them. */
static bool ask_for_counter_sample(struct raw_counter_sample *counter_sample)
{
	struct conversation talk;

	conversation_begin(&talk);

	bool is_answered = ask(&talk, REQUEST_SAMPLE, 0, 0, NULL);
	if (is_answered)
		memcpy(counter_sample, talk.mailbox->data, sizeof(*counter_sample));
	conversation_end(&talk);
	return is_answered;
}

/* The time that it takes is charged to no call. */
static void take_counter_sample(enum ring_note note, uintptr_t sp)
{
	struct ring_event events[1 + ring_values_slots(COUNTER_WORDS)];
	uint64_t *words = ((struct ring_values *)(events + 1))->words;
	struct raw_counter_sample *counter_sample = (struct raw_counter_sample *)words;

	if ((session.settings.reads_only_faults && read_faults(counter_sample)) ||
	    ask_for_counter_sample(counter_sample))
		emit_values(events, sp, note_tag(note), words + COUNTER_WORDS);
}

void observe_before_entry(unsigned parts, uintptr_t sp)
{
	look(parts, sp, false);
}

void observe_after_entry(unsigned parts, uintptr_t sp)
{
	/* The CPU was looked at a moment ago, and can have changed only in the hook. */
	if (LOAD(watches_used) != 1 || watches[0].data_site.kind != DATA_SITE_CPU ||
	    !this_thread()->cpu_seen)
		look(parts, sp, true);
	if (parts & RESULT_READS)
		take_counter_sample(NOTE_FIRST_SAMPLE, sp);
}

void observe_before_exit(unsigned parts, uintptr_t sp)
{
	look(parts, sp, false);
	if (parts & RESULT_READS)
		take_counter_sample(NOTE_LAST_SAMPLE, sp);
}
