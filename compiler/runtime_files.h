/* Where a file that was written for the Anthropic Sandbox Runtime means less here. */
#ifndef LANDSTRIP_COMPILER_RUNTIME_FILES_H
#define LANDSTRIP_COMPILER_RUNTIME_FILES_H

#include "compiler/layers.h"

/* Notes the document in the layers if it has all the lists that the runtime insists on. */
void runtime_file_note(struct layers *layers, const struct node *root);
/* Warns of each difference that the other layers have not made up for. */
void runtime_file_warn(const struct layers *layers, const struct report *report);

#endif
