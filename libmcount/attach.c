/*
 * Joining a recording in the middle of a run. The recorder borrows one thread to call this, and
 * changes the code itself once all threads are stopped.
 */
#include "calibrate.h"
#include "hooks.h"
#include "modules.h"
#include "peek.h"
#include "python_start.h"
#include "rseq.h"
#include "sharing.h"

static bool join(const struct attach_request *request)
{
	modules_leave(request->is_left_alone);
	if (request->is_left_alone)
		session_release();
	if (!request->loader && !session.is_injected) {
		threads_start(SPARE_TCB_OFFSET);
		rseq_start_unknown(request->thread_storage_size, request->rseq_feature_size);
		rseq_settle();
	}
	/* An area of ours would outlast the patches that make it give way. */
	rseq_register_no_more();
	session.is_injected = !request->loader;
	session.is_attached = true;
	peek_expect_threads();
	threads_forget_process();
	resident.header.has_hooks = false;
	return session_join_descriptor(request);
}

EXPORTED int tracery_attach(void *unused, size_t unused_size, const struct attach_request *request);

int tracery_attach(void *unused, size_t unused_size, const struct attach_request *request)
{
	const struct r_debug *loader = (const struct r_debug *)request->loader;

	(void)unused;
	(void)unused_size;
	/* First, since the arena's descriptor is closed before another thread is borrowed. */
	if (request->arena >= 0 && !join(request))
		return ATTACH_FAILED;
	if (loader && loader->r_state != RT_CONSISTENT)
		return ATTACH_LOADER_IS_BUSY;
	sharing_use_file(request->arena);
	modules_start_running(loader, request->program_bias);
	sharing_use_file(-1);
	measure_hook_cost();
	python_attach();
	return ATTACH_DONE;
}
