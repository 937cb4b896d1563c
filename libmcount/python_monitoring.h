/* From 3.12 on, the calls of all threads come from sys.monitoring. */
#pragma once

#include <stdbool.h>

/* False if the program has taken all the tools' ids. It ends by itself with the recording. */
bool python_monitoring_start(void);

/* The interpreter has been finalized. */
void python_monitoring_forget(void);
