import time

import demo

N = 1
last = 0


def workload():
    global last
    time.sleep(0.02 if time.time() - last < 0.09 else 0.002 * N)
    last = time.time()
