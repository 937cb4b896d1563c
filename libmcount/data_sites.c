#include "data_sites.h"

#include "../include/tracery.h"
#include "callers.h"
#include "capture.h"
#include "emit.h"
#include "entry_filter.h"
#include "mailbox.h"
#include "observe.h"

enum {
	PLAIN_NAMES_KNOWN = 4096
};

static bool zones_may_toggle; /* some trigger has trace_on, trace_off or finish */

static uint64_t hash_name(const char *name)
{
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	while (*name)
		hash = (hash ^ (uint8_t)*name++) * 0x100000001b3;
	return hash;
}

/*
 * Only the recorder can match patterns. Names without such an action are remembered, each in one of
 * two places.
 */
static enum toggle toggle_of_zone(const char *name, uintptr_t sp)
{
	static uint64_t plain_names[PLAIN_NAMES_KNOWN];
	uint64_t hash = hash_name(name), *known = &plain_names[hash % PLAIN_NAMES_KNOWN];
	uint64_t *other = &plain_names[(hash >> 32) % PLAIN_NAMES_KNOWN];
	struct conversation talk;

	if (LOAD(*known) == hash || LOAD(*other) == hash)
		return TOGGLE_NOTHING;

	uint32_t tag = entry_filter_tag_at(sp);
	conversation_begin(&talk);

	uint64_t answer = ask(&talk, REQUEST_ZONE_TOGGLE, tag, 0, name);
	conversation_end(&talk);
	if (answer)
		return (enum toggle)(answer - 1);
	if (talk.mailbox)
		STORE(*(LOAD(*known) ? other : known), hash);
	return TOGGLE_NOTHING;
}

/* A mark's words are the value, the place in the code, and the name. */
static void emit_mark(enum ring_note note, uintptr_t sp, uintptr_t site, const char *name,
                      long value)
{
	struct ring_event events[1 + ring_values_slots(2 + MAX_MARK_NAME_LENGTH / 8 + 1)];
	uint64_t *words = ((struct ring_values *)(events + 1))->words;
	char *text = (char *)(words + 2);
	size_t length = 0;

	for (; name && length < MAX_MARK_NAME_LENGTH && name[length]; length++)
		text[length] = name[length];
	text[length] = '\0';
	words[0] = (uint64_t)value;
	words[1] = site;

	enum toggle action = note == NOTE_ZONE_BEGIN && zones_may_toggle ? toggle_of_zone(text, sp)
	                                                                 : TOGGLE_NOTHING;
	if (action == TOGGLE_ON || action == TOGGLE_OFF)
		toggle_tracing(action);

	uint32_t hidden = entry_filter_tag_at(sp);
	unsigned watched =
		!hidden && (note == NOTE_ZONE_BEGIN || note == NOTE_ZONE_END) ? RESULT_WATCHES : 0;
	observe_before_entry(watched, sp);
	emit_values(events, sp, caller_at(site).kind | hidden | note_tag(note),
	            words + 3 + length / 8);
	if (note == NOTE_ZONE_BEGIN)
		observe_after_entry(watched, sp);
	if (action == TOGGLE_FINISH)
		toggle_tracing(action);
}

static void on_mark(int what, const char *name, long value)
{
	uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();

	if (!session.active)
		return;
	if (what == TRACERY_ON_ || what == TRACERY_OFF_) {
		toggle_tracing(what == TRACERY_ON_ ? TOGGLE_ON : TOGGLE_OFF);
	} else if (what == TRACERY_SNAPSHOT_) {
		emit_note(NOTE_SNAPSHOT, sp);
		wake_recorder();
	} else if (what >= TRACERY_BEGIN_ && what <= TRACERY_COUNTER_) {
		emit_mark(NOTE_ZONE_BEGIN + (what - TRACERY_BEGIN_), sp,
		          (uintptr_t)__builtin_return_address(0), name, value);
	}
}

/* Calls that the assembly handles alone would not look at the switch. */
static void heed_switch(void)
{
	if (session.settings.filters_on_entry)
		return;
	STORE(session.settings.filters_on_entry, true);
	modules_unsettle();
}

void data_sites_connect(const struct module *module)
{
	const struct plan_data_site *data_site =
		PLAN_TABLE(module->plan, data_sites, struct plan_data_site);

	for (uint32_t i = 0; i < module->plan->data_sites.count; i++, data_site++) {
		void *place = (void *)(module->start + data_site->offset);

		if (data_site->kind == DATA_SITE_TOGGLE_HOOK)
			heed_switch();
		if (data_site->kind == DATA_SITE_MARK_HOOK ||
		    data_site->kind == DATA_SITE_TOGGLE_HOOK) {
			zones_may_toggle = data_site->number;
			STORE(*(uintptr_t *)place, (uintptr_t)on_mark);
		} else if (data_site->kind == DATA_SITE_SEMAPHORE) {
			__atomic_add_fetch((uint16_t *)place, 1, __ATOMIC_SEQ_CST);
		} else {
			watch_variable((uintptr_t)place, data_site);
		}
	}
}
