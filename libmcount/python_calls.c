#include "python_calls.h"

#include "emit.h"
#include "entry_filter.h"
#include "mailbox.h"
#include "observe.h"
#include "python_generators.h"
#include "python_values.h"

enum {
	/* The recorder takes only so many calls with one slot, so the next get one a byte lower. */
	MAX_SHARING_CALLS = 1000,

	/* From a hook to about the top of the evaluator's frame, where its slot is not known. */
	EVALUATOR_REACH = 1024,

	PYTHON_EXIT = TAG_EXIT | TAG_BY_NAME,
};

#define INLINE static inline __attribute__((always_inline))
#define RARELY static __attribute__((noinline))

__thread struct python_thread python_thread;

/* The top of a thread that is in no call. It then holds no memory, since its end goes unseen. */
static struct python_call no_calls;

/* Memory for calls that no thread is using. */
static struct spare_memory {
	struct spare_memory *next;
	size_t size;
} * spare_memory;

void python_calls_forget(void)
{
	python_functions_forget();
	generators_forget();
}

RARELY bool make_room(struct python_thread *thread)
{
	size_t depth = thread->calls ? (size_t)(thread->top - thread->calls) : 0;
	struct python_call *calls = (struct python_call *)spare_memory;

	if (!thread->calls && calls) {
		thread->size = spare_memory->size;
		spare_memory = spare_memory->next;
	} else if (!(calls = grow_memory(thread->calls, &thread->size))) {
		return false;
	}
	if (!thread->calls) {
		uintptr_t sp = (uintptr_t)__builtin_frame_address(0) + EVALUATOR_REACH;

		/* A call with this guess is sent as sharing the frame of whatever is around it. */
		*calls = (struct python_call){ .sp = sp, .sent_sp = sp };
	}
	thread->calls = calls;
	thread->top = calls + depth;
	thread->last = calls + thread->size / sizeof(*calls) - 1;
	return true;
}

RARELY void release_room(struct python_thread *thread)
{
	struct spare_memory *memory = (struct spare_memory *)thread->calls;

	if (memory) {
		*memory = (struct spare_memory){ spare_memory, thread->size };
		spare_memory = memory;
	}
	thread->calls = NULL;
	thread->size = 0;
	thread->top = thread->last = &no_calls;
}

INLINE bool has_room(struct python_thread *thread)
{
	return thread->top < thread->last || make_room(thread);
}

static bool is_library_call_sent(enum python_region region)
{
	return python_functions.has_own_code && !(python.options & PYTHON_HIDES_LIBRARY_CALLS) &&
	       (region <= IN_OWN_CODE || (python.options & PYTHON_NESTS_LIBRARY_CALLS));
}

INLINE enum python_region region_inside(enum python_region region, union python_function function)
{
	if (function.traits & IS_OWN)
		return region == IN_LIBRARY_CALL ? region : IN_OWN_CODE;
	return region == OUTSIDE_ALL_CODE || region == IN_ROOT_LIBRARY ? IN_ROOT_LIBRARY
	                                                               : IN_LIBRARY_CALL;
}

/* The id to send a call with, or 0. */
INLINE uint32_t choose_id(const struct python_callee *callee, union python_function *function,
                          enum python_region region)
{
	bool is_usual = (function->traits & IS_OWN) || is_library_call_sent(region);

	if (!is_usual && !((python.options & PYTHON_HAS_TRIGGERS) && python_functions.has_own_code))
		return 0;
	if (!(function->traits & IS_ASKED_FOR))
		*function = python_function_ask(callee, *function);
	return is_usual || (function->traits & IS_ALWAYS_WANTED) ? function->id : 0;
}

/* Returns TAG_SHARES_FRAME or 0. */
INLINE uint32_t take_slot(struct python_call *call)
{
	if (call->sp == call->sent_sp) {
		if (++call->chain < MAX_SHARING_CALLS)
			return TAG_SHARES_FRAME;
		call->sp--;
	}
	call->sent_sp = call->sp;
	call->chain = 0;
	return 0;
}

INLINE uint32_t entry_tag(struct python_call *call)
{
	return call->id << TAG_ID_SHIFT | TAG_BY_NAME | take_slot(call);
}

/* As a hook in assembly does, it leaves the ordered range alone unless its slot lies above that. */
INLINE void emit_call(uintptr_t sp, uint32_t tag)
{
	const struct thread *thread = this_thread();
	struct ring_event event = unstamped_event(sp, tag);

	if (thread->own.key && owns_current_ring(thread) && sp < thread->own.ring->ordered.high) {
		uint64_t head = LOAD(thread->own.ring->head_word);

		ring_event_stamp(&event, read_ticks());
		if (!(head >> 32) && ring_try(&event, 1, head))
			return;
	}
	emit(&event, 1);
}

/* Only the recorder knows the scope of a Python call. */
static bool is_reached(uint32_t tag)
{
	struct conversation talk;

	conversation_begin(&talk);

	bool is_so = ask(&talk, REQUEST_REACHES, tag, 0, NULL);
	conversation_end(&talk);
	return is_so;
}

RARELY void send_entry_in_detail(struct python_call *call, void *frame, uint32_t tag)
{
	const struct python_answer *details = python_details(call->id);
	const struct rule *rule = &details->rule;
	struct py_object *arguments[MAX_PYTHON_ARGUMENTS];

	if (!frame && python.version >= FIRST_MONITORING_PYTHON)
		frame = py_current_frame();
	if ((rule->actions & ACTION_CONDITION) &&
	    !condition_holds(&rule->condition,
	                     python_word_of(python_argument(frame, rule->condition.argument))))
		tag |= TAG_CONDITION_FAILED;
	if ((rule->actions & (tag & TAG_WHILE_OFF ? ACTION_TRACE_ON : ACTION_TRACE_OFF)) &&
	    is_reached(tag)) {
		toggle_tracing(rule->actions & ACTION_TRACE_OFF ? TOGGLE_OFF : TOGGLE_ON);
		tag = (tag & ~TAG_WHILE_OFF) | (LOAD(session.arena->is_off) ? TAG_WHILE_OFF : 0);
	}

	bool finishes = (rule->actions & ACTION_FINISH) && is_reached(tag);
	for (unsigned i = 0; i < details->argument_count; i++)
		arguments[i] = python_argument(frame, details->arguments[i]);
	observe_before_entry(details->observed_parts, call->sp);
	if (details->argument_count)
		emit_python_values(call->sp, tag, arguments, details->argument_count);
	else
		emit_one(call->sp, tag);
	observe_after_entry(details->observed_parts, call->sp);
	if (finishes)
		toggle_tracing(TOGGLE_FINISH);
}

/* What the recorder cannot know of the filters. It clears the id of a call that cannot matter. */
INLINE uint32_t filter_bits(struct python_call *call)
{
	if (!LOAD(session.arena->is_off) && !filters_on_entry())
		return 0;

	uint32_t bits = entry_filter_tag_at(call->sp);
	if ((bits & TAG_BLOCKED) || (bits && !(call->traits & IS_ALWAYS_WANTED)))
		call->id = 0;
	return bits;
}

INLINE void send_entry(struct python_call *call, void *frame, uint32_t bits)
{
	uint32_t tag = entry_tag(call) | bits;

	if (call->traits & HAS_DETAILS)
		send_entry_in_detail(call, frame, tag);
	else
		emit_call(call->sp, tag);
}

/*
 * An extension's function may end with a jump into a library, where no hook sees its
 * return. It has ended once Python code runs above it, whether or not that is sent.
 */
INLINE void end_native_calls_below(uintptr_t sp)
{
	if (this_thread()->lost_slot)
		entry_filter_end_estimates(
			&(struct entry){ .slot = (const uintptr_t *)sp, .is_unsent = true });
}

/* Fills in the call after the top one. */
INLINE struct python_call *prepare_call(struct python_thread *thread,
                                        const struct python_callee *callee,
                                        union python_function function, uintptr_t sp)
{
	struct python_call *caller = thread->top, *call = caller + 1;

	end_native_calls_below(sp);
	call->id = choose_id(callee, &function, caller->region);
	call->key = callee->code ? (const void *)callee->code : callee->method;
	call->generator = NULL;
	call->sp = sp;
	call->sent_sp = caller->sent_sp;
	call->fiber = caller->fiber;
	call->chain = caller->chain;
	call->region = region_inside(caller->region, function);
	call->traits = function.traits;
	call->flags = 0;
	return call;
}

static void switch_to_fiber(struct python_call *call, uint32_t fiber)
{
	emit_resumption(fiber, call->sp);
	call->fiber = fiber;
	call->flags |= CALL_HAS_RESUMED;
	call->sent_sp = 0;
}

/* Gives a generator its fiber and its record. It clears the id if there is no room for those. */
static void start_generator(struct python_call *call, const void *frame, bool is_awaited)
{
	if (!is_awaited && (call->traits & IS_OWN))
		call->region = IN_OWN_CODE;

	union generator generator = { { call->id, is_awaited ? call->fiber : 0, call->region,
		                        call->traits } };
	if (!generator_add(frame, &generator)) {
		call->id = 0;
		return;
	}
	call->generator = frame;
	if (!is_awaited)
		switch_to_fiber(call, generator.fiber);
}

static void resume_generator(struct python_call *call, const void *frame, union generator generator)
{
	call->id = generator.id;
	call->region = generator.region;
	call->traits = generator.traits;
	call->generator = frame;
	if (generator.fiber != call->fiber)
		switch_to_fiber(call, generator.fiber);
	take_slot(call);
}

RARELY void send_exit_in_detail(const struct python_call *call, uint32_t tag,
                                struct py_object *result)
{
	const struct python_answer *details = python_details(call->id);

	observe_before_exit(details->observed_parts, call->sp);
	if (details->wants_result && result)
		emit_python_values(call->sp, tag, &result, 1);
	else
		emit_one(call->sp, tag);
}

INLINE void send_exit(const struct python_call *call, enum python_exit how,
                      struct py_object *result)
{
	uint32_t tag =
		call->id << TAG_ID_SHIFT | PYTHON_EXIT | (how == PYTHON_RAISES ? TAG_NO_EXIT : 0);

	if (call->traits & HAS_DETAILS)
		send_exit_in_detail(call, tag, how == PYTHON_RAISES ? NULL : result);
	else
		emit_call(call->sp, tag);
}

RARELY void leave_generator(const struct python_call *call, enum python_exit how,
                            struct py_object *result)
{
	if (how != PYTHON_YIELDS) {
		send_exit(call, how, result);
		generator_remove(call->generator);
	}
	if (call->flags & CALL_HAS_RESUMED)
		emit_note(NOTE_YIELD, call->sp);
}

/* From 3.12 on, closing a generator that has nothing to clean up does not run its frame. */
static void abandon_generator(struct python_call call, const void *frame, union generator generator)
{
	resume_generator(&call, frame, generator);
	leave_generator(&call, PYTHON_RAISES, NULL);
}

/*
 * throw() resumes the innermost of the coroutines that await each other, and none around it. So
 * each of them must be able to switch to their fiber. It returns whether the entry is yet to be
 * sent.
 */
RARELY bool enter_generator(struct python_call *call, const void *frame, enum python_entry how,
                            uint32_t *bits)
{
	const struct python_call *caller = call - 1;
	bool is_awaited = (call->traits & IS_AWAITABLE) && (caller->flags & CALL_LENDS_FIBER);
	union generator known = generator_at(frame);
	bool resumes = known.word && how != PYTHON_STARTS;

	if (is_awaited)
		call->sp = caller->sp;
	if (known.word && !resumes)
		abandon_generator(*call, frame, known);
	if (resumes)
		resume_generator(call, frame, known);
	else if (call->id && (*bits = filter_bits(call), call->id))
		start_generator(call, frame, is_awaited);
	if ((call->traits & MAY_AWAIT) && (call->id || is_awaited))
		call->flags |= CALL_LENDS_FIBER;
	return call->id && !resumes;
}

static void enter_open_frame(struct python_thread *thread, void *frame)
{
	struct python_callee callee = { py_code_of(frame), .frame = frame };
	struct python_call *call =
		prepare_call(thread, &callee, python_function_of_code(&callee), thread->top->sp);
	uint32_t bits = 0;

	thread->top = call;
	if (call->traits & IS_GENERATOR ? enter_generator(call, frame, PYTHON_STARTS, &bits)
	                                : call->id && (bits = filter_bits(call), call->id)) {
		uint32_t tag = entry_tag(call) | bits;

		/* Its parameters may have changed since it began. */
		emit_one(call->sp, tag);
	}
}

/* The frames that a thread is in when the recorder attaches, but for so many innermost ones. */
static void enter_open_frames(struct python_thread *thread, size_t skipped)
{
	struct py_object *frame = PY_CALL0(struct py_object *, PyEval_GetFrame);
	void **frames = NULL;
	size_t count = 0, size = 0;

	/* A frame that is running keeps its object alive. */
	while (frame) {
		void **larger =
			count < size / sizeof(*frames) ? frames : grow_memory(frames, &size);

		if (!larger)
			break;
		frames = larger;
		frames[count++] = py_frame_of(frame);

		PY_OWNED caller = PY_CALL1(struct py_object *, PyFrame_GetBack, frame);
		frame = caller;
	}
	while (count-- > skipped && has_room(thread))
		enter_open_frame(thread, frames[count]);
	if (frames)
		unmap_memory(frames, size);
}

/* At its first event in a recording. `skipped` is 1 if that event is the start of a frame. */
RARELY void begin_thread(struct python_thread *thread, size_t skipped)
{
	release_room(thread);
	thread->seal = resident.header.seal;
	if (session.is_attached)
		enter_open_frames(thread, skipped);
}

INLINE struct python_thread *current_thread(size_t skipped)
{
	if (python_thread.seal != resident.header.seal)
		begin_thread(&python_thread, skipped);
	return &python_thread;
}

/* From 3.11 on, the evaluator runs most callees itself. One word less leaves its own slot free. */
INLINE uintptr_t slot_for(struct python_thread *thread, const struct py_object *code,
                          const void *generator)
{
	bool is_evaluated = thread->evaluator.code == code &&
	                    (!generator || thread->evaluator.frame == generator);

	thread->evaluator.code = NULL;
	return is_evaluated ? thread->evaluator.slot - sizeof(uintptr_t) : thread->top->sp;
}

void python_enter(struct py_object *code, void *frame, enum python_entry how)
{
	struct python_thread *thread = current_thread(1);
	struct python_callee callee = { code, .frame = frame };
	uint32_t bits = 0;

	if (!has_room(thread))
		return;

	union python_function function = python_function_of_code(&callee);
	bool is_generator = function.traits & IS_GENERATOR;
	if (is_generator && !frame)
		frame = py_current_frame();

	struct python_call *call = prepare_call(
		thread, &callee, function, slot_for(thread, code, is_generator ? frame : NULL));
	thread->top = call;
	if (is_generator ? enter_generator(call, frame, how, &bits)
	                 : call->id && (bits = filter_bits(call), call->id))
		send_entry(call, frame, bits);
}

void python_enter_builtin(const struct python_callee *callee, unsigned flags)
{
	struct python_thread *thread = current_thread(0);
	uint32_t bits;

	if (!has_room(thread))
		return;

	struct python_call *call = prepare_call(
		thread, callee, python_function_of_builtin(callee->method), thread->top->sp);
	thread->top = call;
	call->flags = (uint8_t)flags;
	if (call->id && (bits = filter_bits(call), call->id))
		send_entry(call, NULL, bits);
}

INLINE void leave_top(struct python_thread *thread, enum python_exit how, struct py_object *result)
{
	const struct python_call *call = thread->top--;

	end_native_calls_below(call->sp);
	if (call->generator)
		leave_generator(call, how, result);
	else if (call->id)
		send_exit(call, how, result);
	if (thread->top == thread->calls)
		release_room(thread);
}

/* Calls are left without an event if the program's profile function fails, or by a greenlet. */
RARELY bool unwind_to(struct python_thread *thread, const void *key)
{
	const struct python_call *call = thread->top;

	while (call->key && call->key != key)
		call--;
	while (call->key && thread->top > call)
		leave_top(thread, PYTHON_RAISES, NULL);
	return call->key;
}

void python_leave(const struct py_object *code, enum python_exit how, struct py_object *result)
{
	struct python_thread *thread = current_thread(0);

	if (thread->top->key == code || unwind_to(thread, code))
		leave_top(thread, how, result);
}

unsigned python_leave_builtin(const struct py_method *method, enum python_exit how)
{
	struct python_thread *thread = current_thread(0);

	if (thread->top->key != method)
		return CALL_IS_PROFILED;

	unsigned flags = thread->top->flags;
	leave_top(thread, how, NULL);
	return flags;
}

bool python_hides_builtins_in(struct py_object *code)
{
	const struct python_thread *thread = &python_thread;

	if (python.options & PYTHON_HIDES_LIBRARY_CALLS)
		return true;
	return !(python.options & (PYTHON_NESTS_LIBRARY_CALLS | PYTHON_HAS_TRIGGERS)) &&
	       thread->seal == resident.header.seal && thread->top->key == code &&
	       !(thread->top->traits & IS_OWN);
}
