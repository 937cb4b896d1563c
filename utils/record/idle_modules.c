#include "record/idle_modules.h"

#include "record/recorder.h"

enum {
	MAX_IDLE_BYTES = 256 << 20,
	MAX_DELETED_BYTES = 32 << 20,
};

static bool has_module(const struct image *image, const struct module *module)
{
	FOR_EACH(loaded, &image->search_order)
		if (*loaded == module)
			return true;
	return false;
}

static bool is_in_use(const struct recorder *recorder, const struct module *module)
{
	const struct image *checked = NULL;

	FOR_EACH(task, &recorder->tasks.all) {
		if ((*task)->consumer.image == checked)
			continue;
		checked = (*task)->consumer.image;
		if (has_module(checked, module))
			return true;
	}
	FOR_EACH(joining, &recorder->attachment.joinings)
		if ((*joining)->image && has_module((*joining)->image, module))
			return true;
	return false;
}

/* Or replaced. */
static bool is_deleted(const struct module *module)
{
	struct stat identity;

	return stat(module->file->path, &identity) < 0 ||
	       !is_same_file(&identity, &module->file->elf->image.identity);
}

static size_t size_of_plans(const struct module *module)
{
	size_t size = 0;

	FOR_EACH(plan, &module->plans)
		size += plan->bytes.size + plan->trampoline_area.size;
	return size;
}

/* They are made anew if the module is loaded again. */
static void drop_plans(struct recorder *recorder, struct module *module)
{
	FOR_EACH(image, &recorder->tasks.images)
		FOR_EACH(load, &(*image)->loads)
			if (load->module == module)
				*load = (struct loaded_module){ module, load->bias,
					                        .serial = load->serial };
	FOR_EACH(plan, &module->plans)
		made_plan_free(plan);
	module->plans.count = 0;
	plan_file_clear(&recorder->attachment.plans);
}

/* The newest are kept. A deleted file can come back only as a copy, so fewer of those are. */
void shrink_idle_modules(struct recorder *recorder)
{
	size_t idle_bytes = 0;

	for (size_t i = recorder->planner.modules.count; i-- > 0;) {
		struct module *module = recorder->planner.modules.items[i];
		struct file_image *image = &module->file->elf->image;
		size_t size = file_image_bulk_size(image) + size_of_plans(module);

		if (!size || is_in_use(recorder, module) ||
		    (idle_bytes += size) <= MAX_DELETED_BYTES ||
		    (idle_bytes <= MAX_IDLE_BYTES && !is_deleted(module)))
			continue;
		idle_bytes -= size;
		file_image_drop_bulk(image);
		drop_plans(recorder, module);
	}
}
