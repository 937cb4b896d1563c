/* The recorder's side of inject_running.c: what it does before and during a helper's work. */
#pragma once

#include "record/service/joining.h"

/* Does everything slow, so that no thread of the process waits for it. The joining may end here. */
void prepare_joining(struct recorder *recorder, struct joining *joining);

/* Whether the process runs without the hooks of this recording, and will stay so. */
bool is_left_out(const struct recorder *recorder, pid_t pid);

/* Takes the messages that have come from its helper. */
void follow_joining(struct recorder *recorder, struct joining *joining);
