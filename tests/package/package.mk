# The files are named check_*.py, so that `make test` does not collect them. They share one build.

.PHONY: test-package aarch64-install
test-package: all
	TRACERY='$(abspath $(BUILD)/tracery)' $(PYTEST) $(PYTEST_FLAGS) --dist loadfile $(wildcard tests/package/check_*.py)

# A cross build cannot run its own command, and must install the same manual all the same.
test-aarch64: aarch64-install
aarch64-install: aarch64-programs man
	@ln -sfr packaging '$(AARCH64)/source' && rm -rf '$(AARCH64)/installed'
	$(CROSS_MAKE) make --no-print-directory -C '$(AARCH64)/source' install DESTDIR=../installed prefix=
	diff -r -x 'make-page*' $(BUILD)/man '$(AARCH64)/installed/share/man/man1'
