import sys

import demo

print(f"loading took {100 + demo.cost()} ms")
print(f"checking took {demo.cost() * 100} ms")
sys.exit(3)
