import demo, time
def workload():
    time.sleep(0.001 * demo.cost())
