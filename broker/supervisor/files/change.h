/* A change to a file, as its handler describes it. */
#ifndef LANDSTRIP_FILES_CHANGE_H
#define LANDSTRIP_FILES_CHANGE_H

#include "broker/supervisor/core/found.h"

enum change_kind {
	CHANGE_OPEN,
	CHANGE_CREATE,
	CHANGE_REMOVE,
	CHANGE_LINK_SOURCE,
	CHANGE_LINK,
	CHANGE_RENAME,
	CHANGE_TRUNCATE,
	CHANGE_ATTRIBUTES,
};

struct change {
	enum change_kind kind;
	struct found *at, *from;
};

#endif
