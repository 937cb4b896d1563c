/* The callsite trigger. The return address travels as one more argument, and is stored as text. */
#pragma once

#include "plan/module_file.h"
#include "plan/values/call_spec.h"

/*
 * `spec`, which may be NULL, with the call site after its arguments if one event has room for that.
 * It is kept with the file. NULL when memory runs out.
 */
const struct call_spec *spec_with_call_site(struct module_file *file, const struct call_spec *spec,
                                            uint32_t max_string);

/* "shop.c:28", or else "main+0x1c". NULL when memory runs out. */
const char *call_site_text(struct module_file *file, uint64_t return_address);
