/* Prints the output of `info`. */
#pragma once

#include "read/view.h"
#include "text/printer.h"

void print_info(struct printer *printer, const struct trace *trace);
void print_task_info(struct printer *printer, const struct trace *trace);
void print_symbols(struct printer *printer, struct view *view);
void print_unhooked(struct printer *printer, struct view *view);

/* "KEY : VALUE", after `lead`. */
void print_fact(struct printer *printer, const char *lead, const char *key, const char *value);
