/* The tracer's memory must not count against the program's limit on locked memory. */
#pragma once

/* Does as mlockall(), and returns its result. */
long lock_all_memory(int flags);
