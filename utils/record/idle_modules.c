#include "record/idle_modules.h"

#include "record/recorder.h"

enum {
	MAX_IDLE_BYTES = 256 << 20
};

static bool is_in_use(const struct recorder *recorder, const struct module *module)
{
	const struct image *checked = NULL;

	FOR_EACH(task, &recorder->tasks.all) {
		if ((*task)->consumer.image == checked)
			continue;
		checked = (*task)->consumer.image;
		FOR_EACH(loaded, &checked->search_order)
			if (*loaded == module)
				return true;
	}
	return false;
}

/* The newest are kept. */
void shrink_idle_modules(const struct recorder *recorder)
{
	size_t idle_bytes = 0;

	for (size_t i = recorder->planner.modules.count; i-- > 0;) {
		const struct module *module = recorder->planner.modules.items[i];
		struct file_image *image = &module->file->elf->image;
		size_t size = file_image_bulk_size(image);

		if (size && !is_in_use(recorder, module) && (idle_bytes += size) > MAX_IDLE_BYTES)
			file_image_drop_bulk(image);
	}
}
