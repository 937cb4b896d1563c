/*
 * What the programs of test_random_programs.py are made of. They keep their own account of their
 * calls, on each stack, and print it at the end. Functions whose names start with x_ are not in it.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "../transparency/switch_stack.h"

#ifdef __clang__
#define TRACED extern "C" __attribute__((noinline))
#else
#define TRACED extern "C" __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline, no_instrument_function))

enum {
	STACK_SIZE = 128 << 10
};

struct account {
	char text[8192];
	int length, depth;
	bool is_tail_call[128];
};

static account accounts[256];
static int account_count;
static account *volatile current;
static volatile bool next_is_tail_call;

INLINE account *new_account()
{
	return &accounts[account_count++];
}

INLINE void put(char letter)
{
	current->text[current->length++] = letter;
}

INLINE void enter(const char *name)
{
	for (; *name; name++)
		put(*name);
	put('(');
	current->is_tail_call[current->depth++] = next_is_tail_call;
	next_is_tail_call = false;
}

INLINE void leave()
{
	do
		put(')');
	while (current->is_tail_call[--current->depth]);
}

INLINE void unwind_to(int depth)
{
	for (; current->depth > depth; current->depth--)
		put('!');
}

INLINE void print_accounts()
{
	for (int i = 0; i < account_count; i++)
		puts(accounts[i].text);
}

INLINE void handle(int number, void (*handler)(int), int flags)
{
	struct sigaction action = {};

	action.sa_handler = handler;
	action.sa_flags = flags | SA_NODEFER;
	sigaction(number, &action, NULL);
}

INLINE void use_alternate_stack(void *memory)
{
	stack_t stack = { memory, 0, STACK_SIZE };

	sigaltstack(&stack, NULL);
}

/* It must not be inlined into the function that has the __builtin_setjmp. */
TRACED void x_builtin_longjmp(void **buffer)
{
	__builtin_longjmp(buffer, 1);
}

struct fiber {
	ucontext_t context, caller;
	jmp_buf own_place, caller_place;
	void *sp, *caller_sp;
	account *own, *caller_account;
	bool has_started, is_done;
};

#ifdef __aarch64__
#define CALL_FIFTH_REGISTER "blr x23\n"
#else
#define CALL_FIFTH_REGISTER "pop %rax; call *%rbx\n"
#endif

#define START_CONTEXT(self, function, stack)                                                       \
	self.own = new_account();                                                                  \
	getcontext(&self.context);                                                                 \
	self.context.uc_stack = { stack, 0, STACK_SIZE };                                          \
	self.context.uc_link = &self.caller;                                                       \
	makecontext(&self.context, function, 0)

INLINE void start_by_hand(fiber *self, void (*function)(), void *stack)
{
	void **frame = (void **)((char *)stack + STACK_SIZE) - 16 - SAVED_REGISTERS % 2;

	self->own = new_account();
	frame[0] = (void *)function;
	frame[1] = NULL;
	frame[-1] = frame;
	self->sp = frame - SAVED_REGISTERS;
}

#define START_HAND(self, function, stack) start_by_hand(&self, function, stack)
#define RESUME(self, how)                                                                          \
	if (!self.is_done) {                                                                       \
		self.caller_account = current;                                                     \
		current = self.own;                                                                \
		how;                                                                               \
		current = self.caller_account;                                                     \
	}
#define RESUME_CONTEXT(self) RESUME(self, swapcontext(&self.caller, &self.context))
#define RESUME_HAND(self) RESUME(self, switch_stack(&self.caller_sp, self.sp))
#define YIELD_CONTEXT(self) swapcontext(&self.context, &self.caller)
#define YIELD_HAND(self) switch_stack(&self.sp, self.caller_sp)

/* As QEMU does: a context starts it, and from then on jumps switch. */
#define START_JUMPING START_CONTEXT
#define RESUME_JUMPING(self) RESUME(self, x_jump_in(&self))
#define YIELD_JUMPING(self) x_jump_out(&self)

TRACED void x_jump_in(fiber *self)
{
	if (_setjmp(self->caller_place))
		return;
	if (self->has_started)
		_longjmp(self->own_place, 1);
	self->has_started = true;
	setcontext(&self->context);
}

TRACED void x_jump_out(fiber *self)
{
	if (!_setjmp(self->own_place))
		_longjmp(self->caller_place, 1);
}

/* As most fiber libraries do: code in assembly calls its first function. */
extern "C" void x_trampoline();
__asm__(".pushsection .text\n"
        ".globl x_trampoline\n"
        "x_trampoline:\n" CALL_FIFTH_REGISTER ".popsection");

#define START_CALLED(self, function, stack)                                                        \
	start_by_hand(&self, x_trampoline, stack);                                                 \
	((void **)self.sp)[4] = (void *)function
#define RESUME_CALLED RESUME_HAND
#define YIELD_CALLED YIELD_HAND
