/* What the hooks have cost each call, for `info`, for the report's remark and for --compensate. */
#pragma once

struct recorder;

void write_hook_cost(struct recorder *recorder);
