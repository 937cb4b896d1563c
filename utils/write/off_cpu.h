#pragma once

#include "format/off_cpu.h"
#include "write/writer.h"

/* A task's periods must come in order of time, and must not overlap. */
void write_off_cpu(struct trace_writer *writer, const struct task_record *task,
                   const struct off_cpu_period *periods, size_t count);
