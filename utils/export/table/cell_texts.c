#include "export/table/cell_texts.h"

#include "base/text.h"

int64_t keep_text(struct cell_texts *texts, const char *text)
{
	texts->printable.size = 0;
	put_printable(&texts->printable, text, strlen(text));

	const char *printable = buffer_text(&texts->printable);
	const char *kept = cell_text((int64_t)string_map_get(&texts->known, printable));
	if (!kept) {
		kept = pool_string(&texts->pool, printable);
		texts->size += texts->printable.size;
		texts->failed |= texts->printable.failed || !kept ||
		                 !string_map_set(&texts->known, kept, (uintptr_t)kept);
	}
	return text_cell(kept ? kept : "");
}

void cell_texts_free(struct cell_texts *texts)
{
	string_map_free(&texts->known);
	pool_free(&texts->pool);
	buffer_free(&texts->printable);
	*texts = (struct cell_texts){ 0 };
}
