/* One run of one program, with the modules that it and its forked children have loaded. */
#pragma once

#include "plan/planner.h"

struct loaded_module {
	struct module *module;
	uint64_t bias;
	uint64_t serial;          /* higher if it was loaded later */
	struct bytes plan;        /* once it has been asked for */
	uint64_t trampoline_area; /* its address, once the runtime has told it; else 0 */
};

struct image {
	struct trace_image record;
	char *path; /* of its executable, whose module may stand for several copies */
	ARRAY(struct loaded_module) loads; /* a handle is a position here, plus 1 */
	ARRAY(struct module *) search_order;
	size_t planned_count; /* of those */
	uint64_t load_count;
	uint64_t vdso;                       /* its address, if the loader lists it */
	bool is_decided, is_patched_unasked; /* see programs.h */
	/* It is being attached to. Its events wait until the calls that are open are known. */
	bool is_joining;
};

void image_free(struct image *image);

/* Opens the module that process `pid` knows by `name`. Returns its handle, or 0. */
uint64_t image_add_module(struct image *image, struct planner *planner, pid_t pid, const char *name,
                          uint64_t bias, uint64_t dynamic, struct error *error);

/* Adds the module of a file that the caller has found. `path` is the name to show. */
uint64_t image_add_file(struct image *image, struct planner *planner, const char *path,
                        const char *reachable_path, uint64_t bias, uint64_t dynamic,
                        struct error *error);

/* The module that was last loaded at an address, or NULL. */
const struct loaded_module *image_module_at(const struct image *image, uint64_t address);

/* The name of the function or variable that starts at an address, or NULL. */
const char *image_symbol_at(const struct image *image, uint64_t address);

/* Call it once the program's libraries are known: the first call decides whether to patch them. */
struct neighbours image_neighbours(struct image *image, struct planner *planner);

/* As planner_plan(). The other modules that are new in the image are planned along with it. */
struct bytes image_plan(struct image *image, struct planner *planner, struct module *module);

/* A path by which the recorder reaches what is `path` to that process, from its `directory`
 * descriptor. */
void put_path_as_seen_by(struct buffer *out, pid_t pid, int directory, const char *path);

/* "queue+0x28" for an address inside a variable, else NULL. */
const char *member_name_at(const struct image *image, uint64_t address);
