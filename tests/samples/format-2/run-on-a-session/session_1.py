import demo, time
def timed_statement():
    return time.sleep(0.002)
