/* The sample-rate half of an active noise controller, exported by antinoise. See antinoise.md.
 *
 * In order: settings, vector loops, the guard, the state, the two messages, the control law, tables.
 */
#include "antinoise.h"

#include <stdint.h>

/* ---- Settings ---- */

#define J ANTINOISE_REFERENCES
#define K ANTINOISE_SPEAKERS
#define M ANTINOISE_MICROPHONES
#define L ANTINOISE_TAPS
{% for name, value in constants.items() %}
#define {{ name }} {{ value | literal }}
{% endfor %}

typedef struct {
{% for name, value in guard.items() %}
    {{ "double" if value is float else "long" }} {{ name }};
{% endfor %}
} Guard;

static const Guard GUARD_AT_START = {
{% for name, value in guard.items() %}
    .{{ name }} = {{ value | literal }},
{% endfor %}
};

{% for name, table in tables.items() %}
static const float {{ name }}[{{ table.size }}];
{% endfor %}

{% for part in ("vectors", "guard", "state", "messages", "law") %}
{% include "runtime/" ~ part ~ ".c" %}

{% endfor %}
/* ---- Tables: time last, output before input ---- */
{% for name, table in tables.items() %}

{{ table | definition(name) }}
{% endfor %}
