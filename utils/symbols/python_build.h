/* What a file's exports tell of the CPython interpreter in it. */
#pragma once

#include "symbols/elf_file.h"

#define PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

bool holds_python(const struct elf_file *elf);

/* Its minor version, if it is Python 3.9 or later and is built with the GIL. Else 0. */
unsigned python_version_in(const struct elf_file *elf);

/* Such as python3.11 or libpython3.13.so.1.0, and not a program that embeds it. */
bool is_name_of_python(const char *name);

/* Whether the interpreter runs this function of its own only on the way to a hook, or for one. */
bool serves_python_hooks(const char *name);
