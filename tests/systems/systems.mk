# The oldest and the newest systems. doc/systems.md tells of both goals.

SUITES = bullseye trixie
ROOTS = $(BUILD)/roots
# A compiler whose sysroot is glibc 2.28.
OLD_CC =

.PHONY: test-systems test-oldest objects
test-systems: dist
	@failed=; for suite in $(SUITES); do \
		tests/systems/run $(BUILD)/tracery-$(VERSION).tar.gz '$(ROOTS)'/$$suite $$suite || failed=yes; \
	done; [ -z "$$failed" ]

objects: $(COMMAND_OBJECTS) $(LIBRARY_OBJECTS) $(BUILD)/libmcount.so

OLDEST = $(abspath $(BUILD)/oldest)
CONDA_CC = $(OLDEST)/tools/bin/$(ARCH)-conda-linux-gnu-gcc
$(CONDA_CC):
	@command -v micromamba >/dev/null || { \
		echo 'install micromamba, or name a compiler for glibc 2.28 in OLD_CC' >&2; exit 1; }
	micromamba create -y -q -p $(OLDEST)/tools -c conda-forge \
		gcc_impl_linux-64=8 sysroot_linux-64=2.28 elfutils=0.176

# The other libraries' headers are this system's, and are searched last.
test-oldest: $(if $(OLD_CC),,$(CONDA_CC))
	+$(MAKE) --no-print-directory BUILD=$(BUILD)/oldest CC='$(or $(OLD_CC),$(CONDA_CC))' CFLAGS=-O0 \
		CPPFLAGS='-isystem $(OLDEST)/tools/include -idirafter /usr/include -idirafter /usr/include/$(shell $(CC) -print-multiarch)' \
		WERROR='-Werror -Wno-missing-field-initializers' objects
