<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="fortlift" tests="{{ entries.len() }}" failures="{{ self.count(true) }}" errors="{{ self.count(false) }}">
{%- for entry in entries %}
    <testcase classname="fortlift" name="{{ entry.name }}" time="{{ "{:.3}"|format(entry.seconds) }}">
  {%- if entry.status == Status::Failed %}
      <failure message="{{ entry.cause() }}">{{ entry.details() }}</failure>
  {%- else if entry.status != Status::Passed %}
      <error type="{{ entry.word() }}" message="{{ entry.cause() }}">{{ entry.details() }}</error>
  {%- endif %}
    </testcase>
{%- endfor %}
  </testsuite>
</testsuites>
