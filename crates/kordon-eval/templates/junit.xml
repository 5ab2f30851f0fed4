<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="kordon eval">
{%- for (name, cases) in suites %}
  <testsuite name="{{ name }}" tests="{{ cases.len() }}" failures="{{ Self::count(cases, "failure") }}" errors="{{ Self::count(cases, "error") }}" skipped="{{ Self::count(cases, "skipped") }}">
  {%- for case in cases %}
    <testcase classname="{{ case.class }}" name="{{ case.name }}">
    {%- if let Some((kind, message)) = case.mark %}<{{ kind }} message="{{ message }}"/>{% endif -%}
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
