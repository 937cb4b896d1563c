/* The counter samples of the read= action, as they come back through a thread's ring. */
#pragma once

#include "consume/consumer.h"

/* False if the message makes no sense. */
bool take_counter_sample(struct consumer *consumer, struct ring_message *note);
