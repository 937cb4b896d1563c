# Traces several versions of Python, which come from conda-forge, and compares with their own tools.

# `make test` has the system's Python. Debian's is 3.11, and the next ones have another hook.
CI_PYTHONS = 3.13
ALL_PYTHONS = 3.9 3.10 3.11 3.12 3.13 3.14

PYTHON_CHECKS = tests/test_python.py tests/python/check_python.py
CHECK_PYTHONS = pythons=; for version in $(1); do \
		folder=$$(tests/tools/conda-env python$$version python=$$version) || exit; \
		pythons="$$pythons $$folder/bin/python"; \
	done; \
	TRACERY_PYTHONS="$$pythons" TRACERY='$(abspath $(BUILD)/tracery)' $(PYTEST) $(PYTEST_FLAGS)

.PHONY: test-python test-pythons
test-python: all
	$(call CHECK_PYTHONS,$(CI_PYTHONS)) $(PYTHON_CHECKS)

# It also needs the package that tests/python/packages names.
test-pythons: all
	$(call CHECK_PYTHONS,$(ALL_PYTHONS)) $(PYTHON_CHECKS) tests/python/check_suite.py
