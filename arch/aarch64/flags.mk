# What the runtime needs from the compiler on this CPU. Outlined atomics would call into libgcc.
RUNTIME_FLAGS += -mgeneral-regs-only -mno-outline-atomics -mbranch-protection=none
