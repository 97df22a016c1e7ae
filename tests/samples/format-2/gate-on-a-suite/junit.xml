<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="bisector gate" time="4.9" tests="3" failures="1" errors="0" skipped="0">
    <testcase classname="demo" name="costs.track_cost">
      <failure message="regression: 3.00× (2.87 to 3.14), with a threshold of 5%">regression: 3.00× (2.87 to 3.14), with a threshold of 5%</failure>
    </testcase>
    <testcase classname="demo" name="costs.track_steady">
      <system-out>no_regression: 1.000× (0.971 to 1.030), with a threshold of 5%</system-out>
    </testcase>
    <testcase classname="demo" name="costs.track_level">
      <system-out>no_regression: 1.000× (0.971 to 1.030), with a threshold of 5%</system-out>
    </testcase>
  </testsuite>
</testsuites>