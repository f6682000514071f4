/* Runs each shipped event detector on events.bin, from a 96x64 sensor, and writes NAME.flags. */
#include <stdio.h>
#include <stdlib.h>

#include "arcstar.h"
#include "evfast.h"
#include "evharris.h"
#include "silc.h"
#include "steady_events.h"

enum { COUNT = 30000 };

#define RUN(name, threshold) \
    { \
        static name##_event events[COUNT]; \
        static uint8_t flags[COUNT]; \
        void *state = malloc(name##_state_size(96, 64)); \
        FILE *in = fopen("events.bin", "rb"), *out = fopen(#name ".flags", "wb"); \
        if (fread(events, sizeof *events, COUNT, in) != COUNT || !name##_reset(state, 96, 64, -1) \
            || name##_reset(state, 96, 64, threshold) \
            || name##_process(state, events, COUNT, flags) != COUNT) \
            return 1; \
        fwrite(flags, 1, COUNT, out); \
        fclose(in), fclose(out), free(state); \
    }

int main(void)
{
    RUN(arcstar, ARCSTAR_THRESHOLD)
    RUN(evfast, EVFAST_THRESHOLD)
    RUN(evharris, EVHARRIS_THRESHOLD)
    RUN(silc, SILC_THRESHOLD)
    RUN(steady_events, STEADY_EVENTS_THRESHOLD)
    return 0;
}
