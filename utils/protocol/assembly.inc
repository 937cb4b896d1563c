/* For the assembly of every CPU. */
.macro FUNCTION name
	.globl \name
	.hidden \name
	.type \name, %function
	.p2align 6
\name:
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

/* Another name for a hook, which the program can call. */
.macro EXPORT name, hook
	.globl \name
	.type \name, %function
	.set \name, \hook
.endm

/* Expands `define` for each variant, and lists the functions NAME_VARIANT in the table NAMEs. */
.macro DEFINE_VARIANTS define, name, variants:vararg
	.irp variant, \variants
	\define \variant
	.endr
	.pushsection .data.rel.ro, "aw"
	.p2align 3
	.globl \name\()s
	.hidden \name\()s
\name\()s:
	.irp variant, \variants
	LIST_VARIANT \name, \variant
	.endr
	.popsection
.endm

.macro LIST_VARIANT name, variant
	.quad \name\()_\variant
.endm

.macro CPU_ENTRY_HOOK variant
	CPU_HOOK entry_hook_\variant
.endm

.macro CPU_EXIT_HOOK variant
	CPU_HOOK exit_hook_\variant
.endm

#define EXIT_VARIANTS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define ENTRY_VARIANTS EXIT_VARIANTS, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

/* From a CPU's macros ENTRY_HOOK, EXIT_HOOK and CPU_HOOK. */
.macro DEFINE_EVENT_HOOKS
DEFINE_VARIANTS ENTRY_HOOK, entry_hook, ENTRY_VARIANTS
DEFINE_VARIANTS EXIT_HOOK, exit_hook, EXIT_VARIANTS
DEFINE_VARIANTS CPU_ENTRY_HOOK, cpu_entry_hook, ENTRY_VARIANTS
DEFINE_VARIANTS CPU_EXIT_HOOK, cpu_exit_hook, EXIT_VARIANTS
.endm

/* The kernel's struct rseq_cs. */
.macro DESCRIBE_SEQUENCE descriptor, start, commit, abort
	.pushsection .data.rel.ro, "aw"
	.p2align 5
\descriptor:
	.long 0, 0
	.quad \start, \commit - \start, \abort
	.popsection
.endm

/* The table of struct thread_access. An entry comes just after the instruction that it is about. */
.macro LABEL_THREAD_ACCESSES name
	.pushsection .rodata.thread_accesses, "a"
	.p2align 2
	.globl \name
	.hidden \name
\name:
	.popsection
.endm

.macro NOTE_THREAD_ACCESS field
.Laccess\@:
	.pushsection .rodata.thread_accesses, "a"
	.long .Laccess\@ - 4 - ., \field
	.popsection
.endm
