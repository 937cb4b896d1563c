/* Finding the file that a module's symbols and debug information were moved to. */
#pragma once

#include "symbols/supplement.h"

/*
 * Looks in `directory` (which may be NULL), then by build id and debug link in the places where
 * distributions put debug files, then asks debuginfod, and last unpacks MiniDebugInfo. Returns NULL
 * if no file belongs to exactly this build.
 */
struct elf_file *find_debug_file(const struct elf_file *file, const char *path,
                                 const char *directory);

/* Looks only in `directory`, for a module that need not be on this machine. The id may be "". */
struct elf_file *find_debug_file_by_id(const char *build_id, const char *path,
                                       const char *directory);

/* Gets the debug file from debuginfod. */
struct elf_file *fetch_debug_file(const char *build_id, const char *path);

/*
 * Looks where the link of `debug` points, in `directory` (which may be NULL), where distributions
 * put debug files, and last asks debuginfod.
 */
struct elf_file *find_supplement(const struct elf_file *debug, const struct supplement_link *link,
                                 const char *directory);

bool is_same_build(const char *left, const char *right);
