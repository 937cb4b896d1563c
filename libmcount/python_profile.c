#include "python_profile.h"

#include "python_calls.h"
#include "session.h"

enum profile_event {
	PROFILE_CALL = 0,
	PROFILE_RETURN = 3,
	PROFILE_C_CALL = 4,
	PROFILE_C_EXCEPTION = 5,
	PROFILE_C_RETURN = 6,
};

typedef int (*profile_function)(struct py_object *object, struct py_object *frame, int event,
                                struct py_object *argument);

/* An audit hook may refuse a new one, so it counts only once its object is in place. */
static __thread struct profilers {
	struct profiler {
		profile_function function;
		const struct py_object *object;
	} present, next;
	bool is_changing;
} programs __attribute__((tls_model("initial-exec")));

/* Whose calls the program's function has seen: see hide_early_builtins(). */
static __thread int open_builtins __attribute__((tls_model("initial-exec")));

static profile_function programs_function(const struct py_object *object)
{
	if (programs.is_changing && programs.next.object == object)
		programs = (struct profilers){ .present = programs.next };
	return programs.present.object == object ? programs.present.function : NULL;
}

/* For any frame but a generator's the answer means nothing, and does not matter. */
static bool has_yielded(const void *frame)
{
	enum {
		FRAME_SUSPENDED = -1
	};

	return python.version == 9 ? PY_MEMBER(void *, frame, state) != NULL
	                           : PY_MEMBER(int8_t, frame, state) == FRAME_SUSPENDED;
}

static void leave_frame(const void *frame, struct py_object *result)
{
	python_leave(py_code_of(frame),
	             !result              ? PYTHON_RAISES
	             : has_yielded(frame) ? PYTHON_YIELDS
	                                  : PYTHON_RETURNS,
	             result);
}

/* If the program's function fails at the start of a call, that call is not made. */
static int on_event(struct py_object *object, struct py_object *frame, int event,
                    struct py_object *argument)
{
	const struct py_builtin *builtin = (const struct py_builtin *)argument;
	profile_function other = programs_function(object);
	bool is_entry = event == PROFILE_CALL || event == PROFILE_C_CALL;

	if (other && is_entry && other(object, frame, event, argument) != 0)
		return -1;
	if (!session.active) {
		void *thread_state = PY_CALL0(void *, PyThreadState_Get);
		profile_function *place =
			&PY_MEMBER(profile_function, thread_state, profile_function);

		if (*place == on_event)
			*place = programs_function(
				PY_MEMBER(struct py_object *, thread_state, profile_object));
	} else if (event == PROFILE_CALL) {
		python_enter(py_code_of(py_frame_of(frame)), py_frame_of(frame),
		             PYTHON_STARTS_OR_RESUMES);
	} else if (event == PROFILE_RETURN) {
		leave_frame(py_frame_of(frame), argument);
	} else if (event == PROFILE_C_CALL) {
		python_enter_builtin(&(struct python_callee){ .method = builtin->method,
		                                              builtin->self,
		                                              builtin->module },
		                     other ? CALL_IS_PROFILED : 0);
	} else if (!(python_leave_builtin(builtin->method, event == PROFILE_C_RETURN
	                                                           ? PYTHON_RETURNS
	                                                           : PYTHON_RAISES) &
	             CALL_IS_PROFILED)) {
		return 0;
	}
	return other && !is_entry ? other(object, frame, event, argument) : 0;
}

/* The interpreter sets the flag anew when a thread leaves a trace or profile function. */
static void install(void *thread_state)
{
	PY_MEMBER(profile_function, thread_state, profile_function) = on_event;
	if (PY_MEMBER(int, thread_state, is_in_tracer))
		return;
	if (python.version == 11)
		PY_MEMBER(uint8_t, py_c_frame_of(thread_state), use_tracing) = UINT8_MAX;
	else
		PY_MEMBER(int, py_c_frame_of(thread_state), use_tracing) = 1;
}

void python_profile_thread(void *thread_state)
{
	profile_function present = PY_MEMBER(profile_function, thread_state, profile_function);

	if (present == on_event)
		return;
	programs = (struct profilers){
		.present = { present, PY_MEMBER(struct py_object *, thread_state, profile_object) }
	};
	install(thread_state);
}

void python_profile_all(void)
{
	void *interpreter = PY_CALL0(void *, PyInterpreterState_Main);

	for (void *state = PY_CALL1(void *, PyInterpreterState_ThreadHead, interpreter); state;
	     state = PY_CALL1(void *, PyThreadState_Next, state))
		if (!PY_MEMBER(profile_function, state, profile_function))
			install(state);
}

/*
 * From 3.12 on, the interpreter tells of the return of each builtin whose call any tool has seen.
 * Untraced, a new profile function would not hear of those that are open, as sys.setprofile() is.
 */
static int hide_early_builtins(struct py_object *object, struct py_object *frame, int event,
                               struct py_object *argument)
{
	profile_function other = programs_function(object);
	bool is_exit = event == PROFILE_C_RETURN || event == PROFILE_C_EXCEPTION;

	if (!other || (is_exit && !open_builtins))
		return 0;
	open_builtins += (event == PROFILE_C_CALL) - is_exit;
	return other(object, frame, event, argument);
}

uintptr_t python_profile_replace(void *thread_state, uintptr_t function, struct py_object *object)
{
	profile_function present = PY_MEMBER(profile_function, thread_state, profile_function);
	profile_function ours =
		python.version < FIRST_MONITORING_PYTHON ? on_event : hide_early_builtins;

	if (thread_state != PY_CALL0(void *, PyThreadState_Get) || function == (uintptr_t)ours ||
	    (ours == on_event ? present != ours : !function || (present && present != ours)))
		return function;
	if (!present)
		open_builtins = 0;
	programs_function(PY_MEMBER(struct py_object *, thread_state, profile_object));
	programs.next = (struct profiler){ (profile_function)function, object };
	programs.is_changing = true;
	return (uintptr_t)ours;
}
