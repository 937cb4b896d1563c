# `make test-heap` checks --heap against valgrind and heaptrack, and with other allocators than libc's.

.PHONY: test-heap
test-heap: programs
	TRACERY='$(abspath $(BUILD)/tracery)' $(PYTEST) -q tests/heap/check_peers.py
