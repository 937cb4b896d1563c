/* A mark is a symbol at an instruction of its own line, so that a test can put samples there. */
#define MARK(name) __asm__ volatile("mark_" #name "_%=: nop" ::: "memory")
#define INLINED static inline __attribute__((always_inline))

INLINED void inner(void)
{
	MARK(inner);
}

INLINED void outer(void)
{
	MARK(outer);
	inner(); /* calls inner */
}
