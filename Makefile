# `make help` lists the targets. Everything is built under $(BUILD); ./tr is a link into it.

BUILD = build
.DEFAULT_GOAL = all
.DELETE_ON_ERROR:

# A -j on the command line overrides this.
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

ifneq ($(filter deps,$(MAKECMDGOALS)),)
# The packages must be there before ./configure runs, so the other goals go to a second make.
LATER = $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(LATER)
deps:
	@sh tests/tools/install-deps $(LATER)
	$(if $(LATER),+@$(MAKE) --no-print-directory $(LATER))
$(LATER): deps
	@:
else

ifneq ($(filter-out clean distclean help dist,$(or $(MAKECMDGOALS),all)),)
-include config.mk
endif

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
COMMON_FLAGS = -std=gnu11 -fno-common -Iutils -Iarch/$(ARCH) $(WARNINGS)
COMMAND_FLAGS = $(COMMON_FLAGS) -D_GNU_SOURCE -DTRACERY_ARCH='"$(ARCH)"' -pthread $(OPTIONAL_FLAGS)
LIBRARIES = -ldw -lelf -lzstd -lz -llzma -liberty -lm -ldl $(OPTIONAL_LIBRARIES)

# The runtime uses no libc and no vector register, so it takes none of the user's flags.
RUNTIME_FLAGS = $(COMMON_FLAGS) -O2 -g -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector \
	-U_FORTIFY_SOURCE -fno-strict-aliasing -fasynchronous-unwind-tables \
	-include libmcount/hidden.h
-include arch/$(ARCH)/flags.mk
RUNTIME_LINK_FLAGS = -shared -nostdlib -Wl,--build-id,-z,now,-z,initfirst,-z,noexecstack,--eh-frame-hdr,-e,static_entry

LIBRARY_SOURCES = $(wildcard utils/*/*.c utils/*/*/*.c arch/$(ARCH)/*.c)
TUI_SOURCES = $(if $(filter -DHAVE_NCURSESW,$(OPTIONAL_FLAGS)),$(wildcard cmds/tui/*.c),cmds/tui/tui.c)
COMMAND_SOURCES = $(wildcard cmds/*.c cmds/options/*.c cmds/options/table/*.c) $(TUI_SOURCES)
RUNTIME_SOURCES = $(wildcard libmcount/*.c arch/$(ARCH)/*.S)
LIBRARY_OBJECTS = $(LIBRARY_SOURCES:%=$(BUILD)/%.o)
COMMAND_OBJECTS = $(COMMAND_SOURCES:%=$(BUILD)/%.o)
RUNTIME_OBJECTS = $(RUNTIME_SOURCES:%=$(BUILD)/%.o)

QUIET = $(if $(V),,@echo '  $(notdir $(firstword $(CC)))  $@';)

.PHONY: all programs demo clean distclean help
all: programs tr man
programs: $(BUILD)/tracery $(BUILD)/libmcount.so

config.mk: configure
	./configure $(CONFIGURED_WITH)

tr: | $(BUILD)/tracery
	ln -sf $(BUILD)/tracery $@

$(BUILD)/tracery: $(COMMAND_OBJECTS) $(LIBRARY_OBJECTS)
	$(QUIET) $(CC) $(CFLAGS) $(EXTRA_FLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBRARIES)

$(BUILD)/libmcount.so: $(RUNTIME_OBJECTS)
	$(QUIET) $(CC) $(RUNTIME_LINK_FLAGS) -o $@ $^

$(RUNTIME_OBJECTS): $(BUILD)/%.o: % config.mk Makefile
	@mkdir -p $(@D)
	$(QUIET) $(CC) $(RUNTIME_FLAGS) $(WERROR) -MMD -MP -c -o $@ $<

$(BUILD)/%.c.o: %.c config.mk Makefile
	@mkdir -p $(@D)
	$(QUIET) $(CC) $(COMMAND_FLAGS) $(CPPFLAGS) $(CFLAGS) $(EXTRA_FLAGS) $(WERROR) -MMD -MP -c -o $@ $<

demo: all
	$(CC) -pg -g -o $(BUILD)/shop doc/examples/shop.c
	./tr record -d $(BUILD)/shop.data -F main -A order@arg1/s,arg2 -R order@retval $(BUILD)/shop
	./tr replay -d $(BUILD)/shop.data --no-pager
	./tr report -d $(BUILD)/shop.data --no-pager

clean:
	rm -rf $(BUILD) tr

distclean: clean
	rm -f config.mk

define GOALS
all                  build ./tr and the manual pages (the default); V=1 shows the commands
deps GOAL...         first install the packages that these goals need, with apt, dnf or pacman
demo                 trace a small example
install, uninstall   under the prefix of ./configure, and DESTDIR
dist, deb            pack the sources, or a Debian package, in $(BUILD)
test                 run the tests
test-sanitized       the same under ASan and UBSan; test-sanitized-quick leaves out the slowest
test-races           the tests of several threads, under ThreadSanitizer
test-python          trace a second version of Python; test-pythons traces all six, and CPython's own tests
test-runtimes        attach to node and to a loaded PostgreSQL, which is too slow for test
test-kernel          trace the kernel's functions in an emulated machine
test-viewers         load each export in its real viewer
test-counts          compare the counts of lines with gcov's and callgrind's
test-heap            check --heap against valgrind and heaptrack, and with other allocators
test-duckdb          check DuckDB's answers from the Parquet tables against report
test-spark           the same on a Spark cluster of two workers on 127.0.0.1
test-aarch64         cross-build, and test under qemu-user
test-aarch64-system  the same on an emulated kernel
test-systems         as root: build and test in fresh systems under ROOTS: $(SUITES)
test-oldest          compile with gcc 8, against the headers of glibc 2.28 and elfutils 0.176
test-package         test the tarball, the Debian package, the manual pages and the completions
lint                 check formatting, warnings and scripts; tidy/FILE runs clang-tidy on one file
format               mend the formatting
fuzz                 fuzz each parser for FUZZ_SECONDS
fuzz-quick           a short, seeded pass of that
bench                run the benchmarks, or those that BENCH names: $(BENCHMARKS)
clean                remove what was built
distclean            and forget the configuration
endef

help:
	@:$(info $(GOALS))

include $(wildcard packaging/*.mk utils/*/*.mk utils/*/*/*.mk tests/*/*.mk) tests/checks.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
endif
