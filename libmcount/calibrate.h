/* What the hooks cost on this machine. */
#pragma once

/* Tells the recorder, unless another image has. */
void measure_hook_cost(void);
