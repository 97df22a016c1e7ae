# A suite for asv. Its benchmarks are in:
#   'costs.py'
