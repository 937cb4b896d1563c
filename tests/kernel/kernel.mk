# `make test-kernel` tests -K in an emulated machine, since it changes the kernel's global tracing state.

GUEST = $(BUILD)/guest/debian/root

.PHONY: test-kernel
test-kernel: programs $(GUEST)/unpacked
	TRACERY='$(abspath $(BUILD)/tracery)' TRACERY_GUEST='$(abspath $(GUEST))' $(PYTEST) -qx tests/kernel/check_functions.py

$(GUEST)/unpacked:
	tests/tools/unpack-packages amd64 '$(@D)' linux-image-cloud-amd64 tiny-initramfs busybox-static
	@touch '$@'
