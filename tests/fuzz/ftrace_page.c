/* Fuzzes the reader of the kernel's trace buffer. An input is one page. */
#include "kernel/ftrace_page.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ftrace_page page = ftrace_page_open(bytes_of(data, size));

	for (struct bytes record; ftrace_page_next(&page, &record);)
		if (bytes_left(&record) &&
		    (record.next < data || record.next + bytes_left(&record) > data + size))
			abort();
	return 0;
}
