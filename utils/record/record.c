#include "record/record.h"

#include "record/jit/jit.h"
#include "record/kept_pid.h"
#include "record/recorder.h"
#include "record/service/attach.h"
#include "record/supervise.h"

static int check_for_attaching(const struct record_settings *settings, struct error *error)
{
	if (settings->keeps_pid)
		return fail(error, "--keep-pid is for a program that tracery starts; leave it out");
	if (settings->names_jit_code)
		return fail(error,
		            "--jit gives flags to a program that tracery starts; leave it out, "
		            "and start node with --perf-basic-prof "
		            "--interpreted-frames-native-stack");
	for (int number = 0; number <= MAX_SIGNAL; number++)
		if (settings->signal_actions[number])
			return fail(error, "--signal would leave a handler in the process that -p "
			                   "names; use 'tracery live -p PID --trace on|off'");
	return 0;
}

static void recorder_free(struct recorder *recorder)
{
	worker_pool_free(&recorder->draining.pool);
	attachment_free(&recorder->attachment);
	control_close(&recorder->control);
	free(recorder->repatch_state.budget.samples.items);
	free(recorder->repatch_state.descents.counted.items);
	task_table_free(&recorder->tasks);
	arena_destroy(&recorder->arena);
	free(recorder->samples.unwritten.items);
	jit_free(recorder);
	edge_counts_free(&recorder->edge_counts);
	kernel_free(&recorder->kernel);
	consumer_shared_free(&recorder->consumers);
	python_functions_free(&recorder->python);
	planner_free(&recorder->planner);
	trace_writer_free(recorder->trace);
	close_descriptor_at(&recorder->end_mark);
	buffer_free(&recorder->runtime_path);
	diagnostics_free(&recorder->diagnostics);
}

int record_program(const struct record_settings *settings, struct record_result *result,
                   struct error *error)
{
	struct recorder recorder = {
		.settings = settings,
		.result = result,
		.error = error,
		.end_mark = -1,
		.diagnostics = { .tell = settings->tell },
		.kernel = { .clock = &recorder.clock, .diagnostics = &recorder.diagnostics },
		.consumers = { .planner = &recorder.planner,
		               .kernel = &recorder.kernel,
		               .clock = &recorder.clock,
		               .diagnostics = &recorder.diagnostics,
		               .discards_calls = settings->discards_calls,
		               .is_attached = settings->pids.count,
		               .functions.planner = &recorder.planner },
		.attachment = { .arena_file = -1 },
		.control = { .client = -1, .caller = -1 },
		.python = { .planner = &recorder.planner },
		.planner = { .settings = settings->plan,
		             .arguments = { .max_string = settings->max_string,
		                            .store.types.follows_pointers =
		                                    settings->follows_pointers } },
	};

	*result = (struct record_result){ 0 };
	descent_start(&recorder);
	await_pending_end(settings->store.directory);
	clock_start(&recorder.clock, settings->clock, !settings->avoids_cycle_counter);
	if (check_registers(settings->plan.filter, error) < 0 ||
	    store_check(&settings->store, error) < 0 ||
	    (is_attached(&recorder) && check_for_attaching(settings, error) < 0))
		return -1;
	if (is_attached(&recorder))
		recorder_raise_priority(settings);
	draining_init(&recorder);

	int status =
		is_attached(&recorder) ? attach_and_record(&recorder) : start_and_record(&recorder);
	recorder_free(&recorder);
	return status;
}
