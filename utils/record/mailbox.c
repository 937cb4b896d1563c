#include "record/mailbox.h"
#include "plan/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/futex.h"
#include "consume/drain.h"
#include "consume/notes.h"
#include "plan/code_place.h"
#include "plan/frame_rules.h"
#include "process/inject_static.h"
#include "process/proc.h"
#include "process/program.h"
#include "process/target.h"
#include "record/events/events.h"
#include "record/events/prematch.h"
#include "record/idle_modules.h"
#include "record/recorder.h"
#include "record/trace_start.h"

#define MAX_REQUEST_GAP (30 * MICROSECOND)
#define MAX_SERIES (300 * MICROSECOND)

enum {
	MAX_TEXT_LENGTH = 4096
};

struct question {
	struct task *task;
	uint64_t arguments[2];
	char text[MAX_TEXT_LENGTH + 1];
};

static const struct joining *joining_of_task(const struct task *task)
{
	return task->consumer.image->is_joining
	               ? joining_of_image(&task->recorder->attachment, task->owner.image)
	               : NULL;
}

static uint64_t add_module(const struct question *question)
{
	struct task *task = question->task;
	struct error error;

	task->is_hooking = true;
	if (starts_with(question->text, "linux-vdso") ||
	    starts_with(question->text, "linux-gate")) {
		task->consumer.image->vdso = question->arguments[0];
		return 0;
	}

	/* These were found with more care than a name allows, or have been warned of. */
	const struct joining *joining = joining_of_task(task);
	if (joining) {
		FOR_EACH(load, &task->consumer.image->loads)
			if (load->bias == question->arguments[0] &&
			    (!question->arguments[1] ||
			     load->bias + load->module->file->elf->dynamic_address ==
			             question->arguments[1]))
				return (uint64_t)(load - task->consumer.image->loads.items) + 1;
		FOR_EACH(known, &joining->target.modules)
			if (known->dynamic == question->arguments[1])
				return 0;
	}

	uint64_t handle = image_add_module(task->consumer.image, &task->recorder->planner,
	                                   task->owner.tid, question->text, question->arguments[0],
	                                   question->arguments[1], &error);
	if (handle == 1)
		shrink_idle_modules(task->recorder);
	if (!handle)
		diagnostics_warn(&task->recorder->diagnostics, "a module is not traced: %s",
		                 error.text);
	return handle;
}

/* A -F or -C filters nothing until it matches. Readers drop what was written before that. */
static void settle_filter(struct recorder *recorder)
{
	struct filter *filter = recorder->planner.settings.filter;
	const struct filter before = *filter;
	uint64_t now = clock_now(&recorder->clock);
	bool has_judged_calls = recorder->consumers.news.has_judged_calls;
	char text[24];

	filter_settle(filter);
	recorder->arena.header->root = filter_root_for_runtime(filter);
	snprintf(text, sizeof(text), "%" PRIu64, now);
	if (has_judged_calls && filter->root.region != before.root.region) {
		filter->filter_since = now;
		write_info(recorder->trace, (const char *[]){ FILTER_SINCE, text }, 1);
	}
	if (has_judged_calls && filter->keeps_only_callers != before.keeps_only_callers)
		write_info(recorder->trace, (const char *[]){ CALLER_FILTER_SINCE, text }, 1);
}

static void note_load(struct task *task, const struct loaded_module *load)
{
	struct recorder *recorder = task->recorder;
	struct image *image = task->consumer.image;

	if (load == image->loads.items)
		write_image(recorder->trace, &image->record);
	write_load(recorder->trace,
	           &(struct trace_load){ image->record.id, load->module->trace_id - 1,
	                                 clock_now(&recorder->clock),
	                                 load->bias + load->module->file->elf->lowest_address });
	events_prematch_probes(recorder, load->module->first_probe, load->module->probe_count);
	settle_filter(recorder);
	events_note_module(recorder, load->module);
	repatch_note_load(task);
}

/* The module of the handle that the question starts with, or NULL. */
static struct loaded_module *planned_load(const struct question *question, bool is_new)
{
	struct recorder *recorder = question->task->recorder;
	struct image *image = question->task->consumer.image;
	uint64_t position = question->arguments[0] - 1;

	if (recorder->phase == PHASE_STARTING)
		recorder_begin_trace(recorder, image);
	if (recorder->phase != PHASE_RECORDING || position >= image->loads.count)
		return NULL;

	struct loaded_module *load = &image->loads.items[position];
	if (is_new) {
		load->plan = image_plan(image, &recorder->planner, load->module);
		recorder->diagnostics.is_out_of_memory |= !load->plan.next;
	}
	return load;
}

/* A process that is alone, or that has just called exec, has no sibling to share with. */
static uint64_t send_shared_plan(const struct question *question)
{
	struct task *task = question->task;
	struct attachment *attachment = &task->recorder->attachment;
	const struct joining *joining = joining_of_task(task);
	struct loaded_module *load =
		joining && !joining->follows_exec && attachment->first_pids.count > 1
			? planned_load(question, true)
			: NULL;
	const struct shared_plan *shared =
		load ? share_plan(&attachment->plans, attachment->arena_file, load->plan) : NULL;

	if (!shared)
		return 0;
	note_load(task, load);
	memcpy(task->consumer.ring->mailbox.data, shared, sizeof(*shared));
	return bytes_left(&load->plan);
}

static uint64_t send_plan(const struct question *question)
{
	struct task *task = question->task;
	uint64_t offset = question->arguments[1];
	const struct loaded_module *load = planned_load(question, offset == 0);

	struct bytes part =
		load ? plan_part_from(load->module, load->plan, offset) : (struct bytes){ 0 };
	if (!bytes_left(&part))
		return 0;
	if (offset == 0)
		note_load(task, load);
	memcpy(task->consumer.ring->mailbox.data, part.next, MIN(bytes_left(&part), MAILBOX_SIZE));
	return bytes_left(&part);
}

static uint64_t name_function(const struct question *question)
{
	struct recorder *recorder = question->task->recorder;
	const struct loaded_module *load =
		image_module_at(question->task->consumer.image, question->arguments[0]);

	uint32_t id = load && recorder->trace
	                      ? planner_function_at(&recorder->planner, load->module,
	                                            question->arguments[0] - load->bias)
	                      : 0;

	if (id)
		memcpy(question->task->consumer.ring->mailbox.data,
		       &(struct plan_function){
			       .id = id,
			       .result_parts = observed_parts(&recorder->planner, id),
			       .rule = recorder->planner.functions.items[id].rule },
		       sizeof(struct plan_function));
	return id;
}

static uint64_t send_frame_rule(const struct question *question)
{
	struct task *task = question->task;
	const uint64_t address = question->arguments[0];
	const struct loaded_module *load = image_module_at(task->consumer.image, address - 1);
	const struct frame_rule rule = load && task->recorder->trace
	                                       ? frame_rule_at(&task->recorder->planner,
	                                                       load->module, address - load->bias)
	                                       : RULE_OF_FRAME_RECORD;

	memcpy(task->consumer.ring->mailbox.data, &rule, sizeof(rule));
	return 1;
}

static uint64_t name_python_function(const struct question *question)
{
	struct recorder *recorder = question->task->recorder;
	union python_question about = { .words = { question->arguments[0],
		                                   question->arguments[1] } };
	const struct python_function *function =
		recorder->phase == PHASE_RECORDING
			? python_function_for(&recorder->python, &about, question->text)
			: NULL;

	if (!function)
		return 0;
	if (function->answer.rule.actions & (ACTION_FILTER | ACTION_CALLER)) {
		drain_ring(&question->task->consumer, UINT64_MAX);
		settle_filter(recorder);
	}
	memcpy(question->task->consumer.ring->mailbox.data, &function->answer,
	       sizeof(function->answer));
	return function->id;
}

static bool is_reached(struct consumer *consumer, uint32_t tag)
{
	/* The thread may have gone on between the last drain and its question. */
	drain_ring(consumer, UINT64_MAX);
	return record_filter_reaches(&consumer->nest.record_filter, consumer->nest.stack, tag);
}

static uint64_t say_whether_reached(const struct question *question)
{
	struct consumer *consumer = &question->task->consumer;
	uint32_t tag = (uint32_t)question->arguments[0];

	return consumer->nest.space && tag_id(tag) < consumer->shared->planner->functions.count &&
	       is_reached(consumer, tag);
}

static uint64_t prepare_exec(const struct question *question)
{
	struct task *task = question->task;
	struct recorder *recorder = task->recorder;
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer libraries = { 0 };
	struct program program;
	struct error error;

	if (task->owner.foreign_ids) {
		diagnostics_warn(&recorder->diagnostics,
		                 "a child is not traced: %s runs in a PID namespace that has been "
		                 "made since the attach; attach again, with --children",
		                 question->text);
		return EXEC_UNTRACED;
	}
	refresh_name(task);
	task->has_execed = true;
	put_path_as_seen_by(&path, task->owner.tid, (int)question->arguments[0], question->text);
	if (inspect_program(buffer_text(&path), question->text, &program, &error) < 0) {
		/* If it cannot be run at all, the exec will say so to the program. */
		if (access(buffer_text(&path), X_OK) == 0 &&
		    (program.is_script || !strstr(error.text, "#!")))
			diagnostics_warn(&recorder->diagnostics, "a child is not traced: %s",
			                 error.text);
		return EXEC_UNTRACED;
	}
	if (only_lists_libraries(&program, (unsigned)question->arguments[1]))
		return EXEC_UNTRACED;
	if (is_attached(recorder))
		return joining_follow_exec(recorder, task->owner.pid, task->owner.tid)
		               ? EXEC_INJECT
		               : EXEC_UNTRACED;
	if (program.is_static && seize_for_exec(task->owner.tid) < 0) {
		diagnostics_warn(
			&recorder->diagnostics,
			"a child is not traced: %s is linked statically, and ptrace failed: %s",
			question->text, strerror(errno));
		return EXEC_UNTRACED;
	}
	if (program.is_script)
		note_script(&recorder->planner.settings.patched_programs);
	recorder->diagnostics.is_out_of_memory |= !ARRAY_PUSH(
		&recorder->tasks.execs,
		(struct pending_exec){ task->owner.pid, task->owner.tid, program.is_static });
	put_preload_list(&libraries, &program, buffer_text(&recorder->runtime_path));
	snprintf(task->consumer.ring->mailbox.data, MAILBOX_SIZE, "%s", buffer_text(&libraries));
	return program.is_static ? EXEC_INJECT : EXEC_PRELOAD;
}

static uint64_t cancel_exec(const struct question *question)
{
	struct task *task = question->task;

	FOR_EACH(exec, &task->recorder->tasks.execs)
		if (exec->tid == task->owner.tid && exec->is_seized)
			release_seized(exec->tid);
	forget_exec(&task->recorder->tasks, task->owner.pid);
	task->has_execed = false;
	return 0;
}

static uint64_t send_counter_sample(const struct question *question)
{
	answer_counter_sample(question->task);
	return 1;
}

static uint64_t send_zone_toggle(const struct question *question)
{
	struct task *task = question->task;
	struct recorder *recorder = task->recorder;
	uint32_t id = task->consumer.nest.space && recorder->phase == PHASE_RECORDING
	                      ? mark_function(&recorder->consumers, question->text, TRACE_ZONE)
	                      : 0;
	uint32_t actions = id ? recorder->planner.functions.items[id].rule.actions : 0;
	enum toggle action = actions & ACTION_FINISH      ? TOGGLE_FINISH
	                     : actions & ACTION_TRACE_OFF ? TOGGLE_OFF
	                     : actions & ACTION_TRACE_ON  ? TOGGLE_ON
	                                                  : TOGGLE_NOTHING;

	if (action == TOGGLE_NOTHING)
		return 0;

	uint32_t tag = id << TAG_ID_SHIFT | ((uint32_t)question->arguments[0] & TAG_BLOCKED);
	return 1 + (is_reached(&task->consumer, tag) ? action : TOGGLE_NOTHING);
}

static bool is_arena(const struct recorder *recorder, const struct mapping *mapping)
{
	return is_attached(recorder) ? starts_with(mapping->name, "/memfd:" ARENA_FILE_NAME " ")
	                             : starts_with(mapping->name, "/SYSV") &&
	                                       mapping->inode == (uint64_t)recorder->arena.segment;
}

static uint64_t send_mappings(const struct question *question)
{
	const struct task *task = question->task;
	struct address_range *ranges = (void *)task->consumer.ring->mailbox.data;
	struct mappings mappings = { 0 };
	size_t count = 0;

	if (!task->owner.foreign_ids)
		mappings_read(&mappings, task->owner.tid);
	FOR_EACH(mapping, &mappings.list)
		if (!is_arena(task->recorder, mapping) && count++ < MAX_RANGES)
			ranges[count - 1] = (struct address_range){ mapping->start, mapping->end };
	mappings_free(&mappings);
	return count;
}

static uint64_t take_trampoline_places(const struct question *question)
{
	const struct consumer *consumer = &question->task->consumer;
	const struct trampoline_place *places = (const void *)consumer->ring->mailbox.data;

	for (size_t i = 1; i <= MIN(question->arguments[0], MAX_TRAMPOLINE_PLACES); i++)
		place_trampoline_area(consumer->image, places[i]);
	question->task->is_hooking = false;
	/* A change that came while a large module was being hooked has missed it. */
	repatch_note_load(question->task);
	return 0;
}

/* An exec would end the task before the calls that were open are known. */
static bool is_getting_hooks(const struct task *task)
{
	const struct joining *joining = joining_of_task(task);

	return joining && joining->stage == JOINING_GETS_HOOKS;
}

/* Returns which request it was. */
static uint32_t answer_one_request(struct task *task)
{
	static uint64_t (*const answers[])(const struct question *) = {
		[REQUEST_MODULE] = add_module,
		[REQUEST_PLAN] = send_plan,
		[REQUEST_SHARED_PLAN] = send_shared_plan,
		[REQUEST_FUNCTION] = name_function,
		[REQUEST_EXEC] = prepare_exec,
		[REQUEST_EXEC_FAILED] = cancel_exec,
		[REQUEST_SAMPLE] = send_counter_sample,
		[REQUEST_ZONE_TOGGLE] = send_zone_toggle,
		[REQUEST_MAPPINGS] = send_mappings,
		[REQUEST_TRAMPOLINES] = take_trampoline_places,
		[REQUEST_FRAME] = send_frame_rule,
		[REQUEST_PYTHON_FUNCTION] = name_python_function,
		[REQUEST_REACHES] = say_whether_reached,
	};
	struct mailbox *mailbox = &task->consumer.ring->mailbox;
	uint32_t request = __atomic_load_n(&mailbox->request, __ATOMIC_ACQUIRE);

	if (request == REQUEST_NONE || task->recorder->phase == PHASE_REFUSED ||
	    is_getting_hooks(task) ||
	    !__sync_bool_compare_and_swap(&mailbox->request, request, REQUEST_TAKEN))
		return REQUEST_NONE;

	struct question question = { task, { mailbox->arguments[0], mailbox->arguments[1] }, "" };
	memccpy(question.text, mailbox->data, '\0', MAX_TEXT_LENGTH);
	mailbox->result = request < COUNT_OF(answers) ? answers[request](&question) : 0;
	/* A program that is refused is not woken, so that the reason comes before its end. */
	if (task->recorder->phase == PHASE_REFUSED)
		__atomic_store_n(&mailbox->request, REQUEST_REFUSED, __ATOMIC_RELEASE);
	else
		release_waiters(&mailbox->request);
	return request;
}

static bool asks_again_soon(const struct task *task, uint32_t same, uint64_t deadline)
{
	const uint32_t *request = &task->consumer.ring->mailbox.request;
	uint64_t now = monotonic_time(), end = MIN(now + MAX_REQUEST_GAP, deadline);

	for (; now < end; now = monotonic_time())
		if (__atomic_load_n(request, __ATOMIC_ACQUIRE) != REQUEST_NONE)
			return __atomic_load_n(request, __ATOMIC_ACQUIRE) == same;
	return false;
}

/*
 * Counters, unwind rules and the parts of a plan are asked for in series. A sleep between two would
 * cost ten times the answer.
 */
void answer_request(struct task *task)
{
	uint32_t request = answer_one_request(task);

	if ((request != REQUEST_SAMPLE && request != REQUEST_PLAN && request != REQUEST_FRAME) ||
	    !task->recorder->arena.settings.has_spare_cpu)
		return;

	uint64_t deadline = monotonic_time() + MAX_SERIES;
	while (asks_again_soon(task, request, deadline))
		answer_one_request(task);
}
