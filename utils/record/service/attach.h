/* Recording processes that are already running: which to attach to, and for how long. */
#pragma once

struct recorder;

/* Records the processes that the settings name, until they end or it is told to stop. */
int attach_and_record(struct recorder *recorder);
