import demo, time
time.sleep(0.002)
def timed_statement():
    return time.sleep(0.002 * demo.cost())
