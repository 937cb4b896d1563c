/* A snapshot makes the trace whole, with everything up to now. */
#pragma once

struct recorder;

void take_snapshot(struct recorder *recorder);
