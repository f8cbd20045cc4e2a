/* Under --record, announces a change to the journal before a handler makes it. */
#ifndef LANDSTRIP_FILES_RECORDING_H
#define LANDSTRIP_FILES_RECORDING_H

#include "broker/supervisor/files/recorder.h"

static inline int recording_before(struct call_request *request, enum change_kind kind,
				   struct found *at, struct found *from)
{
	const struct recorder *recorder = request->supervisor->recorder;
	return recorder ? recorder->before(request, &(struct change){ kind, at, from }) : 0;
}

#endif
