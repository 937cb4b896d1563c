# `make test-aarch64` cross-builds, and tests under qemu-user. `make test-aarch64-system` does it on
# Debian's kernel in an emulated machine. AARCH64_TESTS passes options to pytest.

AARCH64 = $(BUILD)/aarch64
AARCH64_LIBRARIES = libc6-dev libstdc++6 libelf-dev libdw-dev libcapstone-dev libzstd-dev zlib1g-dev \
	liblzma-dev libiberty-dev busybox-static dash libunwind8 libunwind-14
AARCH64_TESTS =
CROSS_MAKE = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u EXTRA_FLAGS -u BUILD -u CC \
	-u CFLAGS -u CPPFLAGS -u LDFLAGS
CROSS_TEST = TRACERY='$(abspath $(BUILD)/tracery)' TRACERY_AARCH64='$(abspath $(AARCH64))' \
	$(PYTEST) $(PYTEST_FLAGS) -o python_files='check_*.py' tests/aarch64 $(AARCH64_TESTS)

.PHONY: test-aarch64 test-aarch64-system aarch64-programs
test-aarch64: programs aarch64-programs
	TRACERY_EMULATOR=user $(CROSS_TEST)
test-aarch64-system: programs aarch64-programs $(AARCH64)/debian/kernel/unpacked
	TRACERY_EMULATOR=system $(CROSS_TEST)

$(AARCH64)/debian/root/unpacked:
	tests/tools/unpack-packages arm64 '$(@D)' $(AARCH64_LIBRARIES)
	@touch '$@'

$(AARCH64)/debian/kernel/unpacked:
	tests/tools/unpack-packages arm64 '$(@D)' linux-image-arm64 tiny-initramfs
	@touch '$@'

# A tree of links has a config.mk of its own. The sysroot is relative, so its path may have spaces.
$(AARCH64)/source/config.mk: $(AARCH64)/debian/root/unpacked configure
	@mkdir -p '$(@D)'
	ln -sfr Makefile configure arch cmds doc libmcount tests utils include '$(@D)'
	$(CROSS_MAKE) '$(@D)/configure' --cross-compile=aarch64-linux-gnu- --without-ncursesw \
		--without-python --without-luajit CFLAGS='-O1 --sysroot=../debian/root'

aarch64-programs: $(AARCH64)/source/config.mk
	$(CROSS_MAKE) make --no-print-directory -C '$(AARCH64)/source' WERROR=-Werror programs
