/* The flags under which node and java name their code and keep frame pointers. */
#pragma once

/*
 * Puts them into the environment that the program will inherit, or into its command line. Returns
 * the command line to run, which the caller frees, or NULL when memory runs out. Its words are
 * borrowed.
 */
char **add_jit_flags(char *const *argv, void (*tell)(const char *sentence));
