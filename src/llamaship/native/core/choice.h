#pragma once

#include "shim.h"

/* `how` is the end of a `flag` line of the rule table. */
bool host_has(const char *how);
/* 0 without SVE. */
long host_sve_bits(void);
