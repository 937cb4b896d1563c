/* Fuzzes our own parsers of symbols. libiberty's is not under test. */
#include "symbols/bare_name.h"
#include "symbols/symbol_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = strndup((const char *)data, size);
	AUTO_BUFFER struct buffer bare = { 0 };

	if (put_bare_name(&bare, name) != (bare.size != 0) ||
	    source_name_length(name) > strlen(name))
		abort();
	is_glue(name);
	is_cold_part(name);
	return 0;
}
