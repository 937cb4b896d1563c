/* For each CPU's hooks.S: the kernel's struct rseq_cs. */
.macro DESCRIBE_SEQUENCE descriptor, start, commit, abort
	.pushsection .data.rel.ro, "aw"
	.p2align 5
\descriptor:
	.long 0, 0
	.quad \start, \commit - \start, \abort
	.popsection
.endm
