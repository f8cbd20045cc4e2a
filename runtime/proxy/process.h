/* A proxy that lasts as long as one launch. The build picks how it is kept alive. */
#ifndef LANDSTRIP_PROXY_PROCESS_H
#define LANDSTRIP_PROXY_PROCESS_H

#include "broker/proxy/client.h"
#include "broker/proxy/server.h"
#include "runtime/launch.h"

/* Returns once the proxy is confined and listening, or leaves that wait in `await_proxy`. */
bool proxy_spawn(struct arena *arena, struct launch *launch, struct proxy_address *address,
		 struct failure *failure);
/* vault_fill, with the policy bound here if the vault needs that. */
bool proxy_fetch_keys(struct arena *arena, const struct ir *ir, uint16_t port, struct vault *vault,
		      struct failure *failure);
/* Where a launch wants the proxy's traps. */
struct reporter reporter_of_launch(struct arena *arena, const struct launch *launch);

#endif
