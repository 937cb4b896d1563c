/*
 * wander SEED STEPS FEATURES [LANES]: a few tiny functions call each other in a random order that
 * depends on the seed alone. Each letter of FEATURES allows one more way to come and go: see
 * `ways`. With `k` the program dies at its last step. Each lane is a thread that wanders by itself.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../transparency/switch_stack.h"

#ifdef __clang__
#define TRACED extern "C" __attribute__((noinline))
#else
#define TRACED extern "C" __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline, no_instrument_function))

enum {
	STACK_SIZE = 96 << 10,
	MAX_DEPTH = 9,
	FUNCTIONS = 12,
	MAX_LANES = 16,
	LAST_STEPS = 10000,
};

struct fiber {
	bool is_by_hand, is_done;
	ucontext_t context, caller;
	void *sp, *caller_sp;
};

/* What the running code may do. Whoever changes it puts it back. */
struct place {
	int depth;
	bool may_throw, is_in_handler, is_on_fiber;
	sigjmp_buf *landing;
	fiber *running;
};

struct lane {
	uint64_t state;
	long steps_left;
	int arrays_by_hand;
	place here;
};

static const char *program;
static char text[] = "text";
static bool has[128];
static void *volatile nothing;
static __thread lane *own_lane;

/* A fiber may come back in another thread, so the compiler must not keep this address. */
TRACED lane *current()
{
	__asm__ volatile("" ::: "memory");
	return own_lane;
}

INLINE unsigned draw(lane *self, unsigned limit)
{
	self->state = self->state * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)(self->state >> 33) % limit;
}

typedef void function(lane *);
extern function *const functions[FUNCTIONS];

INLINE void call_any(lane *self)
{
	const place before = self->here;

	self->here.depth++;
	functions[draw(self, FUNCTIONS)](self);
	self->here = before;
}

TRACED int compare(const void *, const void *)
{
	call_any(current());
	return 0;
}

TRACED void sort(lane *self)
{
	int pair[2] = { 0, 0 };

	self->here.may_throw = false;
	qsort(pair, 2, sizeof(*pair), compare);
}

TRACED void call_from_far(lane *self)
{
	volatile char room[5000];

	room[0] = 0;
	call_any(self);
	room[1] = room[0];
}

struct guard {
	lane *self;
	~guard()
	{
		self->here = place{ MAX_DEPTH, false, true };
		call_any(self);
	}
};

TRACED void guarded(lane *self)
{
	guard cleanup{ self };

	self->here.landing = NULL;
	call_any(self);
}

TRACED void catcher(lane *self)
{
	self->here.may_throw = true;
	self->here.landing = NULL;
	try {
		call_any(self);
	} catch (int) {
	}
}

TRACED void thrower(lane *self)
{
	if (self->here.may_throw)
		throw 1;
}

TRACED void lander(lane *self)
{
	sigjmp_buf landing;

	self->here.landing = &landing;
	if (!sigsetjmp(landing, 0))
		call_any(self);
}

TRACED void jumper(lane *self)
{
	if (self->here.landing)
		siglongjmp(*self->here.landing, 1);
}

/* The program also calls it as a function. */
TRACED void handler(int)
{
	call_any(current());
}

TRACED void signaller(lane *self)
{
	unsigned choice = draw(self, 8);

	if (self->here.is_in_handler)
		return;
	self->here = place{ self->here.depth, false, true, true, self->here.landing };
	if (choice > 1)
		handler(0);
	else
		raise(choice ? SIGUSR1 : SIGUSR2);
}

INLINE void use_alternate_stack(void *memory)
{
	stack_t stack = { memory, 0, STACK_SIZE };

	sigaltstack(&stack, NULL);
}

INLINE void leave_fiber(fiber *running)
{
	if (running->is_by_hand)
		switch_stack(&running->sp, running->caller_sp);
	else
		swapcontext(&running->context, &running->caller);
}

TRACED void yielder(lane *self)
{
	if (self->here.running)
		leave_fiber(self->here.running);
}

TRACED void fiber_main()
{
	lane *self = current();
	fiber *running = self->here.running;

	for (int i = 0; i < 3; i++)
		call_any(self);
	running->is_done = true;
	if (running->is_by_hand)
		leave_fiber(running);
}

struct errand {
	lane *self;
	fiber *resumed;
};

TRACED void resume(lane *self, fiber *resumed)
{
	const place before = self->here;

	self->here = place{ before.depth, false, false, true, NULL, resumed };
	if (resumed->is_by_hand)
		switch_stack(&resumed->caller_sp, resumed->sp);
	else
		swapcontext(&resumed->caller, &resumed->context);
	self->here = before;
}

TRACED void *run_errand(void *argument)
{
	errand *task = (errand *)argument;

	own_lane = task->self;
	task->self->here = place{ task->self->here.depth };
	call_any(task->self);
	if (task->resumed)
		resume(task->self, task->resumed);
	call_any(task->self);
	return NULL;
}

INLINE void in_other_thread(lane *self, fiber *resumed)
{
	const place before = self->here;
	errand task = { self, resumed };
	pthread_t thread;

	pthread_create(&thread, NULL, run_errand, &task);
	pthread_join(thread, NULL);
	self->here = before;
}

TRACED void threader(lane *self)
{
	in_other_thread(self, NULL);
}

TRACED void run_fiber(lane *self, bool is_by_hand, char *stack)
{
	void **frame = (void **)(stack + STACK_SIZE) - 16 - SAVED_REGISTERS % 2;
	fiber created = { is_by_hand };

	if (is_by_hand) {
		frame[0] = (void *)fiber_main;
		frame[1] = NULL;
		created.sp = frame - SAVED_REGISTERS;
	} else {
		getcontext(&created.context);
		created.context.uc_stack = { stack, 0, STACK_SIZE };
		created.context.uc_link = &created.caller;
		makecontext(&created.context, fiber_main, 0);
	}
	self->here = place{ self->here.depth, false, false, true };
	while (!created.is_done) {
		if (has['m'] && !draw(self, 30))
			in_other_thread(self, &created);
		else
			resume(self, &created);
		call_any(self);
	}
}

/* No memory is used again once a hand-made fiber has died in it, since nothing shows that death. */
TRACED void on_heap(lane *self, bool is_by_hand)
{
	if (self->here.is_on_fiber)
		return;

	char *stack = (char *)malloc(STACK_SIZE);
	run_fiber(self, is_by_hand, stack);
	if (!is_by_hand)
		free(stack);
}

TRACED void context_on_heap(lane *self)
{
	on_heap(self, false);
}

TRACED void by_hand_on_heap(lane *self)
{
	on_heap(self, true);
}

TRACED void in_array(lane *self, bool is_by_hand)
{
	alignas(16) char stacks[3][STACK_SIZE];

	run_fiber(self, is_by_hand, stacks[is_by_hand ? 0 : 2]);
}

/* A thread times all calls after such a fiber, so these come late. */
TRACED void context_in_array(lane *self)
{
	if (!self->here.is_on_fiber && self->steps_left < LAST_STEPS)
		in_array(self, false);
}

TRACED void by_hand_in_array(lane *self)
{
	if (!self->here.is_on_fiber && self->steps_left < LAST_STEPS && !self->arrays_by_hand++)
		in_array(self, true);
}

TRACED void forker(lane *self)
{
	unsigned choice = draw(self, 3);
	pid_t child = choice ? fork() : vfork();

	if (child == 0 && choice) {
		self->here = place{ MAX_DEPTH - 3, false, true, true };
		has['f'] = has['p'] = has['k'] = false;
		for (int i = 0; i < 20; i++)
			call_any(self);
	}
	if (child == 0 && choice < 2)
		execl(program, program, "1", "100", "tl", NULL);
	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
}

/* One step in `rarity` goes this way. */
static const struct way {
	char feature;
	unsigned rarity;
	function *take;
} ways[] = {
	{ 'c', 100, sort },
	{ 'b', 100, call_from_far },
	{ 'x', 200, catcher },
	{ 'x', 100, guarded },
	{ 'x', 10, thrower },
	{ 'j', 100, lander },
	{ 'j', 10, jumper },
	{ 's', 100, signaller },
	{ 'u', 1000, context_on_heap },
	{ 'U', 1000, context_in_array },
	{ 'h', 1000, by_hand_on_heap },
	{ 'H', 1000, by_hand_in_array },
	{ 'y', 10, yielder },
	{ 'p', 10000, threader },
	{ 'f', 20000, forker },
};

TRACED void take_a_way(lane *self, const way *chosen)
{
	const place before = self->here;

	self->here.depth++;
	chosen->take(self);
	self->here = before;
}

INLINE void step(lane *self, function *next)
{
	const way *chosen = &ways[draw(self, sizeof(ways) / sizeof(*ways))];

	if (!--self->steps_left && has['k'])
		__builtin_trap();
	if (self->here.depth >= MAX_DEPTH)
		return;
	if (has[(int)chosen->feature] && draw(self, chosen->rarity) < 10)
		take_a_way(self, chosen);
	for (unsigned calls = draw(self, 5) / 2; calls; calls--)
		call_any(self);
	if (!--self->steps_left && has['k'])
		__builtin_trap();

	unsigned ending = draw(self, 16);
	if (ending == 0 && has['t'])
		return next(self);
	if (ending == 1 && has['t'])
		return functions[draw(self, FUNCTIONS)](self);
	if (ending == 2 && has['l'])
		self->state += strlen(text);
	if (ending == 3 && has['l'])
		return free(nothing);
}

/* With no tail call of its own. */
INLINE void plain_step(lane *self)
{
	if (self->here.depth < MAX_DEPTH && draw(self, 2))
		call_any(self);
	self->state++;
}

/* clang-format off */
TRACED void f0(lane *self) { plain_step(self); }
TRACED void f1(lane *self) { self->state += 2; }
TRACED void f2(lane *self) { step(self, f0); }
TRACED void f3(lane *self) { step(self, f1); }
TRACED void f4(lane *self) { step(self, f2); }
TRACED void f5(lane *self) { step(self, f4); }
TRACED void f6(lane *self) { step(self, f5); }
TRACED void f7(lane *self) { self->state += 3; f6(self); }
TRACED void f8(lane *self) { step(self, f7); }
TRACED void f9(lane *self) { step(self, f3); }
TRACED void f10(lane *self) { step(self, f9); }
TRACED void f11(lane *self) { step(self, f10); }
/* clang-format on */

function *const functions[FUNCTIONS] = { f0, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11 };

TRACED void *wander(void *argument)
{
	char local_stack[STACK_SIZE];

	own_lane = (lane *)argument;
	use_alternate_stack(has['S'] ? local_stack : malloc(STACK_SIZE));
	while (own_lane->steps_left > 0)
		call_any(own_lane);
	return NULL;
}

int main(int argc, char **argv)
{
	static lane lanes[MAX_LANES];
	pthread_t threads[MAX_LANES];
	int lane_count = argc > 4 ? atoi(argv[4]) : 1;
	struct sigaction action = {};

	program = argv[0];
	for (const char *letter = argv[3]; *letter; letter++)
		has[(int)*letter] = true;
	action.sa_handler = handler;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGUSR1, &action, NULL);
	action.sa_flags |= SA_ONSTACK;
	sigaction(SIGUSR2, &action, NULL);
	for (int i = 0; i < lane_count; i++)
		lanes[i] = lane{ strtoull(argv[1], NULL, 10) * MAX_LANES + i, atol(argv[2]) };
	for (int i = 1; i < lane_count; i++)
		pthread_create(&threads[i], NULL, wander, &lanes[i]);
	wander(&lanes[0]);
	for (int i = 1; i < lane_count; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < lane_count; i++)
		printf("%llx\n", (unsigned long long)lanes[i].state);
}
