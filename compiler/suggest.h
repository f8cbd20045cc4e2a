#ifndef LANDSTRIP_COMPILER_SUGGEST_H
#define LANDSTRIP_COMPILER_SUGGEST_H

/*
 * The full name of the key that was probably meant, or NULL if none is near. `section` is where the
 * name was found, and is NULL for the top level.
 */
const char *suggest_key(const char *section, const char *typed);

#endif
