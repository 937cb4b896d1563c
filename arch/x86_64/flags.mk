# What the runtime needs from the compiler on this CPU. Older clang ignores -mgeneral-regs-only here.
RUNTIME_FLAGS += -mno-sse -mno-mmx -mno-80387
