/*
 * What the program's descriptors stand for. The runtime asks the kernel at the first use of each,
 * and remembers the answer until the descriptor is closed. The recorder would often come too late.
 */
#pragma once

#include <stddef.h>

#include "protocol/wait.h"

/* The kind is OBJECT_UNKNOWN if it is not open. */
void describe_descriptor(int descriptor, struct descriptor_facts *facts);

/* The same, but it asks only whether this is a pipe, unless it knows already. */
void describe_before_closing(int descriptor, struct descriptor_facts *facts);

/* For a socket that is connecting to this address, which the kernel does not tell yet. */
void describe_connection(int descriptor, const void *peer, size_t size,
                         struct descriptor_facts *facts);
void describe_socket_pair(const int descriptors[2]);

void forget_descriptors(uint32_t first, uint32_t last);

/* An epoll instance reports a descriptor by the data that the program has given with it. */
void note_epoll_data(int epoll, int descriptor, uint64_t data);
int descriptor_with_epoll_data(int epoll, uint64_t data); /* or -1 */

/* Whether so many ticks have passed since this was last true for the descriptor. */
bool is_name_due(int descriptor, uint64_t interval);

/* Writes the path of a file or a local socket without a terminator, and returns its length. */
size_t name_descriptor(int descriptor, char name[MAX_FILE_NAME]);
