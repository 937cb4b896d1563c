#include "python_start.h"

#include "python_calls.h"
#include "python_folders.h"
#include "python_monitoring.h"
#include "python_profile.h"
#include "session.h"

#define FROM_LIBC __attribute__((weak, visibility("default")))
extern int pthread_create(uintptr_t *thread, const void *attributes, void *(*run)(void *),
                          void *argument) FROM_LIBC;
extern int pthread_detach(uintptr_t thread) FROM_LIBC;

static uint64_t started_seal; /* of the recording that the interpreter was last set up for */
static bool knows_interpreter, is_traced;
static const void *traced_interpreter;
static bool has_told_of_others;
static bool was_running; /* when the recorder attached */

/* A program that embeds Python may initialize it again. */
static void on_finalized(void)
{
	started_seal = 0;
	knows_interpreter = is_traced = false;
	python_monitoring_forget();
}

static void note_running_script(void)
{
	static char room[MAX_PYTHON_PATH];
	struct text path = TEXT_IN(room);
	struct py_object *module =
		py_item(PY_CALL1(struct py_object *, PySys_GetObject, "modules"), "__main__");

	python_note_start();
	if (module)
		text_add_string(&path, py_item(py_checked(PY_CALL1(struct py_object *,
		                                                   PyModule_GetDict, module)),
		                               "__file__"));
	python_note_script(&path);
	python_functions.has_own_code = true;
}

static __attribute__((noinline)) void start(void *thread_state)
{
	if (!PY_CALL0(int, Py_IsInitialized) || PY_CALL0(void *, PyErr_Occurred) ||
	    PY_MEMBER(void *, thread_state, interpreter) !=
	            PY_CALL0(void *, PyInterpreterState_Main))
		return;
	started_seal = resident.header.seal;
	traced_interpreter = PY_MEMBER(void *, thread_state, interpreter);
	has_told_of_others = false;
	python_calls_forget();
	if (!knows_interpreter && (knows_interpreter = python_functions_start()))
		PY_CALL1(int, Py_AtExit, on_finalized);
	if (was_running)
		note_running_script();
	is_traced = knows_interpreter &&
	            (python.version < FIRST_MONITORING_PYTHON || python_monitoring_start());
	if (!is_traced)
		count_loss(LOSS_PYTHON);
	else if (python.version < FIRST_MONITORING_PYTHON)
		python_profile_all();
}

void python_at_evaluator(void *thread_state, void *frame, bool is_throwing, uintptr_t slot)
{
	if (!session.active || !python.version)
		return;
	if (started_seal != resident.header.seal && !is_throwing)
		start(thread_state);
	if (is_traced && PY_MEMBER(void *, thread_state, interpreter) != traced_interpreter) {
		if (SWAP_IF(has_told_of_others, false, true))
			count_loss(LOSS_PYTHON);
		return;
	}
	if (is_traced && python.version < FIRST_MONITORING_PYTHON)
		python_profile_thread(thread_state);
	python_thread.evaluator.frame = frame;
	python_thread.evaluator.code = py_code_of(frame);
	python_thread.evaluator.slot = slot;
}

static void *start_with_gil(void *is_waiting)
{
	int state = PY_CALL0(int, PyGILState_Ensure);

	STORE(*(bool *)is_waiting, false);
	if (session.active && started_seal != resident.header.seal)
		start(PY_CALL0(void *, PyThreadState_Get));
	PY_CALL1(void, PyGILState_Release, state);
	return NULL;
}

/* A busy loop may never enter the evaluator again, but it does hand the GIL to a new thread. */
void python_attach(void)
{
	static bool is_waiting;
	uintptr_t thread;

	was_running = python.version && module_at(PY_ADDRESS(Py_IsInitialized)) &&
	              PY_CALL0(int, Py_IsInitialized);
	if (!was_running || !pthread_create || !SWAP_IF(is_waiting, false, true))
		return;

	uint64_t mask = block_signals();
	if (pthread_create(&thread, NULL, start_with_gil, &is_waiting) == 0)
		pthread_detach(thread);
	else
		is_waiting = false;
	restore_signals(mask);
}
