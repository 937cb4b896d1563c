#include "process/rehook.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/units.h"
#include "protocol/hook_state.h"

enum {
	MAX_ATTEMPTS = 40,
	SITES_AT_ONCE = 4096,
	MICROSECONDS_BETWEEN_ATTEMPTS = 250,
};

struct attempt {
	struct rehook *job;
	pid_t tid;
	struct buffer resident; /* a copy of the used part of a struct resident */
	ARRAY(struct code_change) changes;
	struct mappings mappings;
	stopped_list threads;
	bool may_repeat;
	enum outcome outcome;
};

static const struct resident_header *header_of(const struct attempt *attempt)
{
	return (const struct resident_header *)attempt->resident.data;
}

static const struct resident_module *modules_of(const struct attempt *attempt)
{
	return (const struct resident_module *)(header_of(attempt) + 1);
}

static bool read_resident(struct buffer *out, const struct attempt *attempt)
{
	const struct rehook *job = attempt->job;
	struct resident_header header;

	return read_memory(attempt->tid, job->resident, &header, sizeof(header)) &&
	       header.seal == job->seal && header.module_count <= MAX_LOADED_MODULES &&
	       append_memory(out, attempt->tid, job->resident,
	                     sizeof(header) +
	                             header.module_count * sizeof(struct resident_module)) &&
	       memcmp(out->data, &header, sizeof(header)) == 0;
}

static bool prepare_changes(struct attempt *attempt)
{
	for (size_t i = 0; i < header_of(attempt)->module_count; i++) {
		struct code_change change = { .place = modules_of(attempt)[i] };
		bool is_prepared = change.place.plan && code_change_prepare(&change, attempt->tid,
		                                                            &attempt->job->change);
		bool is_needed = is_prepared && !code_change_is_empty(&change);

		if (is_needed && ARRAY_PUSH(&attempt->changes, change))
			continue;
		attempt->job->skipped_modules += change.place.plan && !is_prepared &&
		                                 mapping_at(&attempt->mappings, change.place.start);
		code_change_free(&change);
		if (is_needed)
			return false;
	}
	return true;
}

static bool nothing_has_changed(const struct attempt *attempt)
{
	AUTO_BUFFER struct buffer resident = { 0 };

	FOR_EACH(change, &attempt->changes)
		if (!code_change_is_current(change, attempt->tid))
			return false;
	return read_resident(&resident, attempt) && resident.size == attempt->resident.size &&
	       memcmp(resident.data, attempt->resident.data, resident.size) == 0;
}

static bool is_in_runtime(const struct attempt *attempt, uint64_t address)
{
	const struct resident_header *header = header_of(attempt);

	for (size_t i = 0; i < header->module_count; i++)
		if (address >= modules_of(attempt)[i].trampoline_area &&
		    address < modules_of(attempt)[i].trampoline_area_end)
			return true;
	return address >= header->code_start && address < header->code_end;
}

static uint64_t redirect(const struct attempt *attempt, uint64_t address)
{
	if (attempt->job->deactivates && is_in_runtime(attempt, address))
		return NO_SAFE_ADDRESS;
	FOR_EACH(change, &attempt->changes)
		if (address - change->place.start < change->plan->module_size)
			return code_change_redirect(change, address);
	return address;
}

/*
 * Redirects each address at which the thread will continue: its instruction pointer, and every
 * place where a signal has interrupted it. The new addresses are valid with the old code too.
 * Returns false if one of them has no safe replacement.
 */
static bool clear_the_way(const struct attempt *attempt, const struct stopped_thread *thread)
{
	const uint64_t *words = (const uint64_t *)thread->stack.data;
	size_t count = thread->stack.size / sizeof(*words);
	struct user_regs_struct regs = thread->regs;
	uint64_t now = instruction_pointer_of(&regs), next = redirect(attempt, now);

	set_instruction_pointer(&regs, next);
	if (next == NO_SAFE_ADDRESS || (next != now && !set_registers(thread->tid, &regs)))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!is_interrupted_address(words + i, count - i))
			continue;
		next = redirect(attempt, words[i]);
		if (next != words[i] &&
		    (next == NO_SAFE_ADDRESS ||
		     !write_memory(thread->tid, stack_pointer_of(&regs) + i * sizeof(next), &next,
		                   sizeof(next))))
			return false;
	}
	return true;
}

static void unsettle_some(const struct attempt *attempt, uint64_t address, size_t count,
                          struct buffer *sites)
{
	sites->size = 0;
	if (!append_memory(sites, attempt->tid, address, count * sizeof(struct site)))
		return;
	for (struct site *site = (struct site *)sites->data; count--; site++)
		if (site->kind < SITE_MCOUNT) {
			site->hook = header_of(attempt)->unsettled_hook;
			site->is_guarded = false;
		}
	write_memory(attempt->tid, address, sites->data, sites->size);
}

/*
 * Resets the sites, so that the next call of each goes through the runtime's C code, which reads
 * the revised plan.
 */
static void unsettle_sites(const struct attempt *attempt)
{
	const struct resident_header *header = header_of(attempt);
	AUTO_BUFFER struct buffer sites = { 0 };
	struct plan plan;

	for (size_t i = 0; i < header->module_count; i++) {
		const struct resident_module *module = &modules_of(attempt)[i];

		if (!module->plan || !module->trampoline_area ||
		    !read_memory(attempt->tid, module->plan, &plan, sizeof(plan)) ||
		    plan.sites.count > module->plan_size / sizeof(struct plan_site))
			continue;

		for (size_t left = plan.sites.count, count; left; left -= count) {
			count = MIN(left, SITES_AT_ONCE);
			unsettle_some(attempt, module->trampoline_area - left * sizeof(struct site),
			              count, &sites);
		}
	}
	write_memory(attempt->tid,
	             attempt->job->resident + offsetof(struct resident, header.revision),
	             &(uint32_t){ header->revision + 1 }, sizeof(uint32_t));
}

static enum outcome change_stopped(struct attempt *attempt, int memory)
{
	const struct rehook *job = attempt->job;
	const struct resident_header *header = header_of(attempt);

	attempt->may_repeat = true;
	if (!nothing_has_changed(attempt))
		return OUTCOME_BUSY;
	FOR_EACH(thread, &attempt->threads) {
		copy_stack_of(thread, &attempt->mappings);
		if (!clear_the_way(attempt, thread))
			return OUTCOME_BUSY;
	}
	attempt->may_repeat = false;
	if (job->approve && !job->approve(job->change.context, &attempt->threads, header))
		return OUTCOME_BUSY;
	FOR_EACH(change, &attempt->changes)
		if (!code_change_apply(change, memory))
			return OUTCOME_REFUSED;
	if (job->change.kind == CHANGE_REVISE)
		unsettle_sites(attempt);
	if (job->deactivates) {
		write_memory(attempt->tid, header->is_active, &(bool){ false }, sizeof(bool));
		write_memory(attempt->tid, header->process_token, &(uint32_t){ 0 },
		             sizeof(uint32_t));
	}
	return OUTCOME_DONE;
}

static enum outcome try_once(struct attempt *attempt)
{
	struct rehook *job = attempt->job;
	char path[32];

	job->skipped_modules = 0;
	attempt->tid = living_thread_of(job->pids.items[0]);
	snprintf(path, sizeof(path), "/proc/%d/mem", attempt->tid);

	AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		return attempt->tid && is_living(attempt->tid) ? OUTCOME_REFUSED : OUTCOME_GONE;
	if (!mappings_read(&attempt->mappings, attempt->tid) ||
	    !read_resident(&attempt->resident, attempt))
		return attempt->resident.size ? OUTCOME_BUSY : OUTCOME_GONE;
	if (!prepare_changes(attempt))
		return OUTCOME_BUSY;
	/*
	 * A module that could not be read may just have been unloaded, or the process may have
	 * ended.
	 */
	if (job->skipped_modules && !nothing_has_changed(attempt)) {
		attempt->may_repeat = true;
		return OUTCOME_BUSY;
	}
	if (!attempt->changes.count && !job->deactivates && !job->approve &&
	    !job->has_new_repatch_state)
		return OUTCOME_DONE;

	if (job->held && !ARRAY_PUSH(&attempt->threads, *job->held))
		return OUTCOME_BUSY;
	job->held = NULL;

	uint64_t start = monotonic_time();
	enum outcome outcome =
		stop_all(&attempt->threads, &job->pids, header_of(attempt)->finisher);
	if (outcome == OUTCOME_DONE)
		outcome = change_stopped(attempt, memory);
	resume_all(&attempt->threads);
	job->longest_stop = MAX(job->longest_stop, monotonic_time() - start);
	return outcome;
}

static void *run_attempt(void *context)
{
	struct attempt *attempt = context;

	/*
	 * With the default timer slack, each short sleep would keep the program stopped for 50
	 * microseconds more.
	 */
	prctl(PR_SET_TIMERSLACK, 1L);
	attempt->outcome = try_once(attempt);
	FOR_EACH(change, &attempt->changes)
		code_change_free(change);
	free(attempt->changes.items);
	buffer_free(&attempt->resident);
	mappings_free(&attempt->mappings);
	return NULL;
}

enum outcome rehook(struct rehook *job)
{
	for (int count = 1;; count++) {
		struct attempt attempt = { job, .outcome = OUTCOME_BUSY };

		if (job->held) {
			run_attempt(&attempt);
			return attempt.outcome;
		}
		run_as_tracer(run_attempt, &attempt, &job->pids);
		if (!attempt.may_repeat || count == MAX_ATTEMPTS)
			return attempt.outcome;
		usleep(MICROSECONDS_BETWEEN_ATTEMPTS);
	}
}
