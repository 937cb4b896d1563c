/* Recording a process that is already running. inject_running.c has the side of the process. */
#pragma once

struct recorder;

/* Records the process that the settings name, until it is told to stop. */
int attach_and_record(struct recorder *recorder);
