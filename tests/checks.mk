# The tests, the linters, the fuzzers and the benchmarks. The Makefile includes this.

# Debian's, since one earlier in PATH may not see the plugins that `make deps` installs.
PYTEST = /usr/bin/python3 -m pytest
PYTEST_FLAGS = -n 2 -q
TESTS = tests
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_SECONDS = 60
QUICK_FUZZ_RUNS = 20000

# Everything but main().
TESTED_OBJECTS = $(LIBRARY_OBJECTS) $(filter-out %/main.c.o,$(COMMAND_OBJECTS))
UNIT_SOURCES = $(wildcard tests/unit/*.c)
UNIT_PROGRAMS = $(UNIT_SOURCES:%.c=$(BUILD)/%)
FUZZ_SOURCES = $(wildcard tests/fuzz/*.c)
FUZZ_PROGRAMS = $(FUZZ_SOURCES:%.c=$(BUILD)/%)

FORMATTED = $(shell find arch cmds doc include libmcount packaging tests utils -name '*.[ch]' -o -name '*.[ch]pp')
SCRIPTS = $(shell grep -rlE '^.!/bin/(ba)?sh' configure .ci cmds packaging tests) packaging/completion/tracery.bash
PYTHON = $(shell grep -rlE '^.!/usr/bin/env python3' tests)

# $(call variant,NAME) builds in a directory of its own, with other flags.
variant = $(MAKE) --no-print-directory BUILD=$(BUILD)/$(1)

# What test-sanitized-quick leaves out: slow, and mostly about the runtime, the build or sheer size.
SLOW_TESTS = transparency transparency_options random_programs attach_hazards differential scale \
	large_traces docs install runtimes ordered_calls

# What test-races runs: the tests in which the recorder or a reader has several threads.
THREADED_TESTS = pool large_traces tui slow_calls uftrace_data page waits tables

.PHONY: test test-races test-runtimes test-units test-programs test-sanitized test-sanitized-quick test-objects
test: all test-programs
test-programs: programs man test-units
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u EXTRA_FLAGS -u BUILD \
		TRACERY='$(abspath $(BUILD)/tracery)' $(PYTEST) $(PYTEST_FLAGS) $(TESTS)
test-runtimes: programs
	TRACERY_TEST_ALL=1 TRACERY='$(abspath $(BUILD)/tracery)' $(PYTEST) -q tests/test_runtimes.py \
		tests/test_postgresql.py tests/test_scale.py tests/test_waits.py -k 'attaching or past_the_limit or qmutex'
test-units: $(UNIT_PROGRAMS)
	@for program in $^; do $$program || exit; done
test-sanitized:
	+$(call variant,sanitized) EXTRA_FLAGS='-O1 $(SANITIZE)' test-programs
test-sanitized-quick:
	+$(MAKE) --no-print-directory test-sanitized \
		PYTEST_FLAGS='$(PYTEST_FLAGS) $(SLOW_TESTS:%=--ignore=tests/test_%.py)'
# The recorder forks a process that starts a thread, which ThreadSanitizer refuses by default.
test-races:
	+TSAN_OPTIONS=halt_on_error=1:die_after_fork=0 $(call variant,races) CC=clang CFLAGS='-O1 -g' EXTRA_FLAGS=-fsanitize=thread \
		UNIT_SOURCES= TESTS='$(THREADED_TESTS:%=tests/test_%.py)' test-programs
test-objects: $(patsubst %,$(BUILD)/%.o,$(UNIT_SOURCES) $(FUZZ_SOURCES) $(wildcard tests/tools/*.c))

$(UNIT_PROGRAMS): %: %.c.o $(LIBRARY_OBJECTS)
	$(QUIET) $(CC) $(CFLAGS) $(EXTRA_FLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBRARIES) -lcmocka

TIDY_FLAGS = -fno-caret-diagnostics -Xclang -analyzer-config -Xclang mode=shallow
TIDY_COMMAND = $(addprefix tidy/,$(LIBRARY_SOURCES) $(COMMAND_SOURCES) packaging/make_page.c)
TIDY_RUNTIME = $(addprefix tidy/,$(filter %.c,$(RUNTIME_SOURCES)))
.PHONY: lint lint-format lint-scripts lint-warnings lint-tidy format $(TIDY_COMMAND) $(TIDY_RUNTIME)
lint: lint-format lint-scripts lint-warnings lint-tidy
lint-format:
	@clang-format --dry-run -Werror $(FORMATTED)
lint-scripts:
	shellcheck $(SCRIPTS)
	flake8 tests $(PYTHON)
# The warnings that only an optimiser finds come from CI's own build, with WERROR=-Werror.
lint-warnings:
	+$(call variant,lint-gcc) CC=gcc CFLAGS=-O0 WERROR=-Werror programs man test-objects
	+$(call variant,lint-clang) CC=clang CFLAGS=-O0 WERROR=-Werror programs man test-objects
lint-tidy: $(TIDY_COMMAND) $(TIDY_RUNTIME)
$(TIDY_COMMAND): tidy/%:
	@clang-tidy --quiet $* -- $(COMMAND_FLAGS) $(TIDY_FLAGS)
$(TIDY_RUNTIME): tidy/%:
	@clang-tidy --quiet $* -- $(RUNTIME_FLAGS) $(TIDY_FLAGS)
# Twice, since clang-format indents a string that it has just split otherwise than one that it finds.
format:
	@clang-format -i $(FORMATTED) && clang-format -i $(FORMATTED)

FUZZ_BUILD = $(call variant,fuzz) CC=clang CFLAGS='-O1 -g' EXTRA_FLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'
FUZZERS = $(notdir $(FUZZ_PROGRAMS))
QUICK_FUZZERS = $(addprefix fuzz-quick/,$(FUZZERS))
.PHONY: fuzz fuzz-quick fuzzers fuzz-programs $(QUICK_FUZZERS)
fuzz: fuzzers
	@for name in $(FUZZERS); do tests/fuzz/run $(BUILD)/fuzz $$name -max_total_time=$(FUZZ_SECONDS) || exit; done
fuzz-quick: $(QUICK_FUZZERS)
fuzz-quick/digest fuzz-quick/planner fuzz-quick/ring: QUICK_FUZZ_RUNS = 3000
$(QUICK_FUZZERS): fuzz-quick/%: fuzzers
	@rm -rf $(BUILD)/fuzz/$*/corpus && tests/fuzz/run $(BUILD)/fuzz $* -seed=1 -runs=$(QUICK_FUZZ_RUNS)
fuzzers:
	+$(FUZZ_BUILD) fuzz-programs
fuzz-programs: $(FUZZ_PROGRAMS) $(BUILD)/tests/tools/unpack-trace

$(BUILD)/tests/fuzz/options: WRAPPED = -Wl,--wrap=read_option_file,--wrap=regcomp
$(FUZZ_PROGRAMS): %: %.c.o $(TESTED_OBJECTS)
	$(QUIET) $(CC) $(EXTRA_FLAGS) -fsanitize=fuzzer $(LDFLAGS) $(WRAPPED) -pthread -o $@ $^ $(LIBRARIES)
$(BUILD)/tests/tools/unpack-trace: %: %.c.o $(LIBRARY_OBJECTS)
	$(QUIET) $(CC) $(EXTRA_FLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBRARIES)

# One at a time, and all of them even if one misses its target.
BENCHMARKS = compare $(filter-out compare,$(notdir $(sort $(filter tests/bench/%,$(PYTHON)))))
BENCH = $(BENCHMARKS)
.PHONY: bench
bench: all $(if $(filter bench,$(MAKECMDGOALS)),$(if $(filter page,$(BENCH)),$(NODE_TOOLS)))
	@missed=; for name in $(BENCH); do \
		echo "== $$name"; groups=; case $$name in compare | wide) groups='$(BENCH_GROUPS)' ;; esac; \
		/usr/bin/python3 tests/bench/$$name --tracer "$$PWD/tr" $$groups || missed="$$missed $$name"; \
	done; [ -z "$$missed" ] || { echo "failed, or missed a target:$$missed" >&2; exit 1; }
