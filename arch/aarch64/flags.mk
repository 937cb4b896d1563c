# What the runtime needs from the compiler on this CPU. Outlined atomics would call into libgcc.
# A compiler that lacks one of the last two options also lacks what it turns off.
if_known = $(shell $(CC) -Werror $(1) -E -x c /dev/null >/dev/null 2>&1 && echo $(1))
DEFAULTS_OFF := $(call if_known,-mno-outline-atomics) $(call if_known,-mbranch-protection=none)
RUNTIME_FLAGS += -mgeneral-regs-only $(DEFAULTS_OFF)
