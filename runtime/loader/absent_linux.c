/* What stands in the loader for the parts that only landstrip links. */
#include "broker/supervisor/network/proxied.h"
#include "targets/linux/plan.h"

const struct proxied_calls *const proxied_calls = NULL;
const bool routes_are_reviewed = false;
