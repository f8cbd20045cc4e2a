/* connect, bind and listen, performed on our copies so that neither can be swapped. */
#ifndef LANDSTRIP_SUPERVISOR_SOCKETS_H
#define LANDSTRIP_SUPERVISOR_SOCKETS_H

#include "broker/supervisor/core/request.h"

call_handler handle_connect, handle_bind, handle_listen;

#endif
