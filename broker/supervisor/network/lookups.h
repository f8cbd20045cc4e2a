/* Without a proxy, a refused look-up would name only the resolver, which tells a person nothing. */
#ifndef LANDSTRIP_SUPERVISOR_LOOKUPS_H
#define LANDSTRIP_SUPERVISOR_LOOKUPS_H

#include "broker/supervisor/core/request.h"

/* Reports a final denial, with the host if it is of a look-up. Gives -EACCES or REPLY_SENT. */
long lookups_report(struct call_request *request);

#endif
