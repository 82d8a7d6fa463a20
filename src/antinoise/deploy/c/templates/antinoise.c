/* An active noise controller, exported by antinoise. See antinoise.md.
 *
 * In order: constants, primitives, the controller, its first state, the calls, and tables. The controller is
 * translated from Python: `limiter_listen` is the function `listen` in limiter.py.
 */
#include "antinoise.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* ---- Constants ---- */

{% for name, value in program.macros | dictsort %}
#define {{ name }} {{ "(%s)" % value if value.startswith("-") else value }}
{% endfor %}

{{ state.typedefs | join("\n") }}

/* ---- Primitives ---- */

{{ primitives }}

/* ---- The controller ---- */

{{ program.functions.values() | join("\n\n") }}

/* ---- Its first state ---- */

{{ state.tables | map("declaration") | join("\n") }}

static void set_up(antinoise_state *s)
{
    {{ state.setup | join("\n    ") }}
}

{{ calls }}
/* ---- Tables ---- */

{{ state.tables | join("\n\n") }}
