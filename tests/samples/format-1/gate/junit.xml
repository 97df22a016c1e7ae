<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="bisector gate" time="3.5" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="demo" name="work.py">
      <failure message="regression: 3.00× (2.87 to 3.14), with a threshold of 5%">demo 1.4 is 3.00× worse (95% interval 2.91 to 3.09) than 1.3 on the CPU, but the cause is lib 1.2 → 1.3; the latest release, 1.6, is still slow.</failure>
    </testcase>
    <testcase classname="demo" name="lax">
      <system-out>no_regression: 3.00× (2.92 to 3.08), with a threshold of 500%</system-out>
    </testcase>
  </testsuite>
</testsuites>