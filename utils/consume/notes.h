/* The events that the runtime sends through the ring: marks, watched values and counter samples. */
#pragma once

#include "consume/consumer.h"

/* False if the message makes no sense. */
bool take_message(struct consumer *consumer, struct ring_message *note);

/* The pseudo function of a zone, a mark or a counter with this name, or 0 if there is no room. */
uint32_t mark_function(struct consumer_shared *shared, const char *given, uint32_t flags);
