# The names of the system calls, from the headers of the machine that is built for.
COMMAND_FLAGS += -I$(BUILD)/generated

$(BUILD)/utils/kernel/kernel.c.o tidy/utils/kernel/kernel.c: $(BUILD)/generated/system_calls.inc

$(BUILD)/generated/system_calls.inc: config.mk
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) -E -dM -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p' | sort >$@
