/* A fuzz target is one function over bytes. libFuzzer drives it, or replay.c with kept inputs. */
#ifndef FBW_FUZZ_H
#define FBW_FUZZ_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The bytes up to any NUL, as a string for the caller. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return fbw_allocated(strndup((const char *)data, size));
}

#endif
