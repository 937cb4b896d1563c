# Compares the counts of record --lines with those of gcov and callgrind. It unpacks Debian's source of Lua.

.PHONY: test-counts
test-counts: programs
	TRACERY='$(abspath $(BUILD)/tracery)' $(PYTEST) $(PYTEST_FLAGS) tests/counts/check_peers.py
