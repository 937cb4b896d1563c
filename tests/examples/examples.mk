# The scripts that the manual ships. tests/test_scripts.py runs them.

.PHONY: lint-examples
lint: lint-examples
lint-examples:
	flake8 doc/examples
	mypy --strict --cache-dir=$(BUILD)/mypy-examples $(wildcard doc/examples/*.py)
