/* How the statements of a case's connections meet. */
#pragma once

#include "common/arena.h"
#include "proto/case.pb-c.h"

/* The first two are strict orders in which transactions stay open, so what met by chance in a race meets every time. */
enum timing {
    TIMING_HELD,      /* each write commits only when it had ended */
    TIMING_LINGERING, /* or only when its connection has more to do */
    TIMING_RACING,
    TIMING_IN_ORDER,
};

Case *timing_apply(const Case *base, enum timing timing, struct arena *arena);
