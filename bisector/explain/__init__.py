"""What there is to try after the answer: a small script, settings that may help, and the package's commits."""
