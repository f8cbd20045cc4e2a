#include "broker/supervisor/network/proxied.h"

const struct proxied_calls *const proxied_calls = NULL;
