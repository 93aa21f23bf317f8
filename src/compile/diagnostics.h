/* The compiler's log, turned into an error or into the warnings that a user can act on. */
#pragma once

#include "base/text.h"
#include "compile/installation.h"

void diagnostics_fail(const char *log, Error *error);
/* NVRTC takes a generic lambda for host code, even inside a kernel. */
bool diagnostics_blame_generic_lambda(const char *log);
void diagnostics_add_warnings(const char *log, const Installation *installation, Text *warnings);
