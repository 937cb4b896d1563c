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
