#include "data_sites.h"

#include "../include/tracery.h"
#include "callers.h"
#include "emit.h"
#include "entry_filter.h"
#include "mailbox.h"
#include "names.h"
#include "observe.h"
#include "python_api.h"

enum {
	PLAIN_NAMES_KNOWN = 4096
};

static bool zones_may_toggle; /* some trigger has trace_on, trace_off or finish */

/*
 * Only the recorder can match patterns. Names without such an action are remembered, each in one of
 * two places.
 */
static enum toggle toggle_of_zone(const struct name *name, uintptr_t sp)
{
	static uint64_t plain_names[PLAIN_NAMES_KNOWN];
	uint64_t hash =
		name->hash + resident.header.seal; /* the next recorder has other triggers */
	uint64_t *known = &plain_names[(hash >> 48) % PLAIN_NAMES_KNOWN];
	uint64_t *other = &plain_names[(hash >> 32) % PLAIN_NAMES_KNOWN];
	struct conversation talk;

	if (LOAD(*known) == hash || LOAD(*other) == hash)
		return TOGGLE_NOTHING;

	uint32_t tag = entry_filter_tag_at(sp);
	conversation_begin(&talk);

	uint64_t answer = ask(&talk, REQUEST_ZONE_TOGGLE, tag, 0, name->sent.text);
	conversation_end(&talk);
	if (answer)
		return (enum toggle)(answer - 1);
	if (talk.mailbox)
		STORE(*(LOAD(*known) ? other : known), hash);
	return TOGGLE_NOTHING;
}

/*
 * In C++20 each zone has a serial number, below the address of its file's counter. A key need only
 * tell a zone from the few others that are open in the same function, so some bits of that suffice.
 */
static uint32_t zone_key(long value)
{
	uint64_t key = (uint64_t)value;

	if (key < FIRST_SERIAL_KEY)
		return (uint32_t)key;
	return FIRST_SERIAL_KEY +
	       (key + (key >> 32) * 0x9e3779b1) % (ZONE_KEY_LIMIT - FIRST_SERIAL_KEY);
}

static void begin_zone(uintptr_t sp, uintptr_t site, const char *text, uint32_t key)
{
	struct name name;

	name.sent.site = key ? site : 0;
	name.sent.key = key < FIRST_SERIAL_KEY ? key : 0;
	name.sent.kind = NAME_OF_ZONE;
	name_set_text(&name, text);

	enum toggle action = zones_may_toggle ? toggle_of_zone(&name, sp) : TOGGLE_NOTHING;
	if (action == TOGGLE_ON || action == TOGGLE_OFF)
		toggle_tracing(action);

	uint32_t hidden = entry_filter_tag_at(sp);
	observe_before_entry(hidden ? 0 : RESULT_WATCHES, sp);
	emit_named(&name, sp, caller_at(site).kind | hidden, key - name.sent.key);
	observe_after_entry(hidden ? 0 : RESULT_WATCHES, sp);
	if (action == TOGGLE_FINISH)
		toggle_tracing(action);
}

static void end_zone(uintptr_t sp, uintptr_t site, uint32_t key)
{
	uint32_t hidden = entry_filter_tag_at(sp);

	observe_before_exit(hidden ? 0 : RESULT_WATCHES, sp);
	emit_one(sp, note_tag(NOTE_ZONE_END + key) | caller_at(site).kind | hidden);
}

static void emit_instant(enum name_kind kind, uintptr_t sp, uintptr_t site, const char *text,
                         uint64_t value)
{
	struct name name;

	name.sent.site = name.sent.key = 0;
	name.sent.kind = kind;
	name_set_text(&name, text);
	emit_named(&name, sp, caller_at(site).kind | entry_filter_tag_at(sp), value);
}

static void on_mark(int what, const char *name, long value)
{
	uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
	uintptr_t site = (uintptr_t)__builtin_return_address(0);

	if (!session.active)
		return;
	if (what == TRACERY_ON_ || what == TRACERY_OFF_) {
		toggle_tracing(what == TRACERY_ON_ ? TOGGLE_ON : TOGGLE_OFF);
	} else if (what == TRACERY_SNAPSHOT_) {
		emit_note(NOTE_SNAPSHOT, sp);
		/* A full ring has dropped the note. */
		if (session.active && owns_current_ring(this_thread()) &&
		    this_thread()->own.ring->gap.event_count)
			STORE(session.arena->wants_snapshot, true);
		call_recorder();
	} else if (what == TRACERY_BEGIN_) {
		begin_zone(sp, site, name, zone_key(value));
	} else if (what == TRACERY_END_) {
		end_zone(sp, site, zone_key(value));
	} else if (what == TRACERY_MARK_ || what == TRACERY_COUNTER_) {
		emit_instant(what == TRACERY_MARK_ ? NAME_OF_MARK : NAME_OF_COUNTER, sp, site, name,
		             (uint64_t)value);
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
			map_names();
			STORE(*(uintptr_t *)place, (uintptr_t)on_mark);
		} else if (data_site->kind == DATA_SITE_SEMAPHORE) {
			__atomic_add_fetch((uint16_t *)place, 1, __ATOMIC_SEQ_CST);
		} else if (data_site->kind == DATA_SITE_PYTHON ||
		           data_site->kind == DATA_SITE_PYTHON_SYMBOL) {
			python_connect(module, data_site);
		} else {
			watch_variable((uintptr_t)place, data_site);
		}
	}
}
