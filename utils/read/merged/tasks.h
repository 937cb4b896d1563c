/*
 * The tasks and images of a merged trace. All runs of a program are one image. A thread keeps its
 * id unless an earlier member has that too, as on another host or in a container it may.
 */
#pragma once

#include "read/merged/members.h"

/* Once all members are there. False when memory runs out. */
bool merge_tasks(struct trace *merged);
