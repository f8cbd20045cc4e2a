/* The IR as JSON, for tests to read and to compare. */
#ifndef LANDSTRIP_IR_JSON_H
#define LANDSTRIP_IR_JSON_H

#include "compiler/compiler.h"

void artifact_json(struct text *out, const struct artifact *artifact, struct strings warnings);
/* Whether the artifact's policy alone compiles to the same policy and IR. */
bool survives_storage(struct arena *arena, const struct artifact *artifact);

#endif
