/* What a system call was about, in terms that are the same for every thread and process. */
#pragma once

#include "consume/consumer.h"

/* Leaves the name empty. False if there is no object. */
bool identify_object(struct consumer *consumer, const struct call_words *words,
                     struct wait_object *object);

/* For an object that the runtime does not name. The text may be put into `name`. */
const char *name_object(struct consumer *consumer, const struct call_words *words,
                        struct buffer *name);
