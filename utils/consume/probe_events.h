/* An SDT probe that has fired, and those that could not be hooked. */
#pragma once

#include "consume/consumer.h"

void put_probe_name(struct buffer *out, const struct probe *probe);

/* False if the message makes no sense. */
bool take_probe(struct consumer *consumer, struct ring_message *note);
void warn_of_probes(struct consumer_shared *shared);
