/*
 * A static program with a setjmp and a longjmp of its own, which scramble as glibc does from 2.44:
 * with a guard that is a variable, and a rotation of ROTATION bits.
 */
#define TEXT(number) #number
#define BITS(number) "$" TEXT(number)
#define SCRAMBLE "xor guard(%rip), %rax; rol " BITS(ROTATION) ", %rax;"
#define UNSCRAMBLE "ror " BITS(ROTATION) ", %rax; xor guard(%rip), %rax;"
#define BEGIN(name) ".globl " name "; .type " name ", @function; " name ": .cfi_startproc;"
#define END(name) ".cfi_endproc; .size " name ", . - " name ";"

unsigned long guard = 0x9e3779b97f4a7c15, buffer[25];

/* clang-format off */
__asm__(".text;"
	BEGIN("__sigsetjmp")
	"mov %rbp, 8(%rdi);"
	"lea 8(%rsp), %rax;" SCRAMBLE "mov %rax, 48(%rdi);"
	"mov (%rsp), %rax;" SCRAMBLE "mov %rax, 56(%rdi);"
	"xor %eax, %eax; ret;"
	END("__sigsetjmp")
	BEGIN("_longjmp")
	"mov 8(%rdi), %rbp;"
	"mov 48(%rdi), %rax;" UNSCRAMBLE "mov %rax, %rsp;"
	"mov 56(%rdi), %rax;" UNSCRAMBLE "mov %rax, %rdx;"
	"mov $1, %eax; jmp *%rdx;"
	END("_longjmp"));
/* clang-format on */

int set(void *, int) __asm__("__sigsetjmp") __attribute__((returns_twice));
void jump(void *) __asm__("_longjmp") __attribute__((noreturn));

void inner(void)
{
	jump(buffer);
}

void outer(void)
{
	inner();
}

void after(void)
{
}

/* Its frame is so large that the stack pointer alone would put after() inside inner(). */
void unhooked(void)
{
	volatile char room[4096] = { 0 };

	after();
}

int main(void)
{
	if (!set(buffer, 0))
		outer();
	unhooked();
	return 0;
}
