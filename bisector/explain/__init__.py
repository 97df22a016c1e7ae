"""What there is to try after the answer: settings that may bring the speed back, and the package's commits."""
