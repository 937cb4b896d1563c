# What the runtime needs from the compiler on this CPU.
RUNTIME_FLAGS += -mgeneral-regs-only
