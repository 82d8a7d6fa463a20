/* Test vectors, exported by antinoise: a closed loop, as its Python sample loop ran it. */
{% for name, value in trial.constants.items() %}
#define {{ name }} {{ value | literal }}
{% endfor %}
{% for name, table in trial.tables.items() %}

{{ table | definition(name) }}
{% endfor %}
