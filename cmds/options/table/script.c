#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ "script", 'S', "FILE", RECORDERS | SCRIPT, take_text,
	  "Call the functions of a .py or .lua file for each call and event", AT(script.path) },
};
/* clang-format on */

SECTION(script, "Scripts");
