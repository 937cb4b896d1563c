/*
 * What Graphviz and Mermaid output share: cutting the call graph to a readable size, labels and
 * colours.
 */
#pragma once

#include "export/dump.h"
#include "export/profile/call_graph.h"

/*
 * Builds the graph, and hides vertices and drops edges until it is small enough. Free it even after
 * a failure.
 */
int drawing_build(struct view *view, const struct dump_settings *settings, struct call_graph *graph,
                  struct error *error);

/* The share of the whole time, from 0 to 1. */
double share_of(const struct call_graph *graph, uint64_t time);

/*
 * Colours are 0xRRGGBB, from pale for no time to strong for all of it. Black text is legible on any
 * fill.
 */
uint32_t fill_color(double share);
uint32_t line_color(double share);
double line_width(double share);

/* A short name and the figures, as printable lines with '\n' between them. */
void put_vertex_label(struct buffer *out, const struct call_graph *graph,
                      const struct vertex *vertex);

/* Appends at most `most` bytes. The middle of a longer name becomes "...". */
void put_shortened(struct buffer *out, const char *name, size_t most);
