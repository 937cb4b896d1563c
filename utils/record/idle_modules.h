/* A build or a test suite runs thousands of programs, whose files must not all stay in memory. */
#pragma once

struct recorder;

void shrink_idle_modules(struct recorder *recorder);
